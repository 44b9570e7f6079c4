//! Pictures of the whole model, for the sections on its levels and on its far levels.

use std::fmt::Write;

use anyhow::Result;
use wsg_runtime::Sphere;
use wsg_runtime::formats::Blob;
use wsg_runtime::prelude::*;

use super::pictures::{CLOSE_UP_RADIUS_PX, Illustrator, Picture, Shown};
use super::{rest, size};

/// Every part at one level or at its coarsest, or a proxy in their place. Errors are the largest of any, in the scene's units.
#[derive(Clone, Copy, Default)]
pub struct ModelLevel {
    pub triangles: u64,
    pub error: f32,
    pub switch_error: f32,
}

/// A model that is alone in its scene.
pub struct WholeModel<'a> {
    illustrator: &'a mut Illustrator,
    scene: &'a mut Scene,
    pub part_count: usize,
    /// What the pictures frame.
    bounds: Sphere,
    /// What the sizes on the screen refer to, in the scene's units.
    rest_diameter: f32,
    /// Its close-up. Level 0 is slow to draw, so its small pictures are filtered from this one.
    level_zero: Picture,
}

impl WholeModel<'_> {
    /// Spawns `model` for as long as `describe` runs, which it does not if the model shows nothing.
    pub fn spawned(
        illustrator: &mut Illustrator,
        scene: &mut Scene,
        (model, blob): (ModelId, &Blob<Vec<u8>>),
        describe: impl FnOnce(&mut WholeModel) -> Result<()>,
    ) -> Result<()> {
        let entity = scene.spawn_model(model, Affine3A::IDENTITY)?;
        if let Some(bounds) = scene.bounds() {
            let level_zero = illustrator.at_size(scene, bounds, Shown::Level(0), CLOSE_UP_RADIUS_PX)?;
            let (part_count, rest_diameter) = (scene.parts(entity).count(), rest::diameter(blob));
            describe(&mut WholeModel { illustrator, scene, part_count, bounds, rest_diameter, level_zero })?;
        }
        Ok(scene.remove(entity)?)
    }

    /// The model's size on the screen where `level` comes in, in words.
    pub fn switch_size(&self, level: &ModelLevel) -> String {
        size(self.illustrator.switch_diameter_px(self.rest_diameter, level.switch_error))
    }

    /// Each of `levels` beside level 0, at the size at which it comes in.
    pub fn switches<'l>(
        &mut self,
        page: &mut String,
        levels: impl Iterator<Item = (Shown, &'l ModelLevel)>,
    ) -> Result<()> {
        *page += "<div class=\"levels\">\n";
        for (shown, level) in levels {
            let (size, radius_px) =
                (self.switch_size(level), self.illustrator.switch_radius_px(self.bounds, level.switch_error));
            let mut draw = |shown| self.illustrator.at_size(self.scene, self.bounds, shown, radius_px);
            let source = match radius_px <= CLOSE_UP_RADIUS_PX / 2.0 {
                true => self.level_zero.shrunk(radius_px),
                false => draw(Shown::Level(0))?,
            };
            writeln!(
                page,
                "<figure class=\"pair\"><figcaption><b>Level 0 and {shown}</b> {} triangles, at {size}{}</figcaption>\n\
                 <img alt=\"level 0 at the size where {shown} comes in\" src=\"{}\">\n\
                 <img alt=\"the model as {shown} comes in\" src=\"{}\">\n</figure>",
                level.triangles,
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
                    .illustrator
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
