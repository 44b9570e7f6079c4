//! Pictures of the whole model, for the sections on its levels and on its far levels.

use std::fmt::Write;

use anyhow::Result;
use wsg_runtime::Sphere;
use wsg_runtime::prelude::*;

use super::pictures::{CLOSE_UP_RADIUS_PX, Screenshot, Shown, Studio};
use super::size;

/// Every part at one level or at its coarsest, or a proxy in their place. Errors are the largest of any, in the scene's units.
#[derive(Clone, Copy, Default)]
pub struct ModelLevel {
    pub triangles: u64,
    pub error: f32,
    pub switch_error: f32,
}

/// A model that is alone in its scene.
pub struct WholeModel<'a> {
    studio: &'a mut Studio,
    pub scene: &'a mut Scene,
    pub entity: Entity,
    bounds: Sphere,
    /// Its close-up. Level 0 is slow to draw, so its small pictures are filtered from this one.
    level_zero: Screenshot,
}

impl WholeModel<'_> {
    /// Spawns `model` for as long as `describe` runs, which it does not if the model shows nothing.
    pub fn spawned(
        studio: &mut Studio,
        scene: &mut Scene,
        model: ModelId,
        describe: impl FnOnce(&mut WholeModel) -> Result<()>,
    ) -> Result<()> {
        let entity = scene.spawn_model(model, Affine3A::IDENTITY)?;
        if let Some(bounds) = scene.bounds() {
            let level_zero = studio.at_size(scene, bounds, Shown::Level(0), CLOSE_UP_RADIUS_PX)?;
            describe(&mut WholeModel { studio, scene, entity, bounds, level_zero })?;
        }
        Ok(scene.remove(entity)?)
    }

    /// The model's radius on the screen where `level` comes in.
    pub fn radius_px(&self, level: &ModelLevel) -> f32 {
        self.bounds.radius / level.switch_error * self.studio.pixel_error
    }

    /// Each of `levels` beside level 0, at the size at which it comes in.
    pub fn switches<'l>(
        &mut self,
        page: &mut String,
        levels: impl Iterator<Item = (Shown, &'l ModelLevel)>,
    ) -> Result<()> {
        *page += "<div class=\"levels\">\n";
        for (shown, level) in levels {
            let diameter_px = (2.0 * self.radius_px(level)).round().max(1.0);
            let mut draw = |shown| self.studio.at_size(self.scene, self.bounds, shown, diameter_px / 2.0);
            let source = match diameter_px <= CLOSE_UP_RADIUS_PX {
                true => self.level_zero.shrunk(diameter_px / 2.0),
                false => draw(Shown::Level(0))?,
            };
            writeln!(
                page,
                "<figure class=\"pair\"><figcaption><b>Level 0 and {shown}</b> {} triangles, at {}{}</figcaption>\n\
                 <img alt=\"level 0 at the size where {shown} switches in\" src=\"{}\">\n\
                 <img alt=\"the model as {shown} switches in\" src=\"{}\">\n</figure>",
                level.triangles,
                size(diameter_px / 2.0),
                source.note(),
                source.data_url()?,
                draw(shown)?.data_url()?,
            )?;
        }
        *page += "</div>\n";
        Ok(())
    }

    /// Each of `levels` filling a picture, under its caption in HTML.
    pub fn close_ups(
        &mut self,
        page: &mut String,
        levels: impl Iterator<Item = (Shown, String)>,
    ) -> Result<()> {
        *page += "<div class=\"levels\">\n";
        for (shown, caption) in levels {
            let source = match shown {
                Shown::Level(0) => self.level_zero.lossy_data_url()?,
                _ => self
                    .studio
                    .at_size(self.scene, self.bounds, shown, CLOSE_UP_RADIUS_PX)?
                    .lossy_data_url()?,
            };
            writeln!(
                page,
                "<figure><figcaption>{caption}</figcaption>\n<img alt=\"the model at {shown}\" src=\"{source}\">\n</figure>",
            )?;
        }
        *page += "</div>\n";
        Ok(())
    }
}
