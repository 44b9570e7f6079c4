//! The report's opening: the whole model at each level, beside level 0.

use std::fmt::Write;

use anyhow::Result;
use wsg_runtime::Sphere;
use wsg_runtime::formats::Blob;
use wsg_runtime::prelude::*;

use super::far::substitute;
use super::pictures::{Screenshot, Shown, Studio};
use super::{length, size};

/// Every part at one level or at its coarsest, or a proxy in their place. Errors are the largest of any, in the scene's units.
#[derive(Clone, Copy, Default)]
pub struct ModelLevel {
    pub triangles: u64,
    pub error: f32,
    pub switch_error: f32,
}

fn model_levels(scene: &Scene, entity: Entity, blob: &Blob<Vec<u8>>) -> Result<Vec<ModelLevel>> {
    let mut parts = Vec::new();
    for part in scene.parts(entity) {
        let scale = Sphere { center: Vec3::ZERO, radius: 1.0 }.transformed(&scene.transform(part)?).radius;
        parts.extend(
            scene.mesh_of(part)?.map(|mesh| scene.mesh(mesh)).transpose()?.map(|it| (&it.levels, scale)),
        );
    }
    let counts = blob.far_substitutes().iter().map(|it| it.model_level as usize + 1);
    let mut totals =
        vec![ModelLevel::default(); parts.iter().map(|part| part.0.len()).chain(counts).max().unwrap_or(0)];
    for (number, total) in totals.iter_mut().enumerate() {
        let (proxy, replaced) = substitute(blob, number).unwrap_or_default();
        *total = proxy;
        for ((levels, scale), _) in parts.iter().zip(0..).filter(|(_, part)| !replaced.contains(part)) {
            let level = &levels[number.min(levels.len() - 1)];
            total.triangles += level.triangle_count();
            total.error = total.error.max(level.error * scale);
            total.switch_error = total.switch_error.max(level.switch_error * scale);
        }
    }
    Ok(totals)
}

pub fn describe(
    page: &mut String,
    studio: &mut Studio,
    scene: &mut Scene,
    model: ModelId,
    blob: &Blob<Vec<u8>>,
) -> Result<()> {
    let entity = scene.spawn_model(model, Affine3A::IDENTITY)?;
    if let Some(bounds) = scene.bounds() {
        let levels = model_levels(scene, entity, blob)?;
        let radius_px = |level: &ModelLevel| bounds.radius / level.switch_error * studio.pixel_error;
        let radii_px: Vec<_> = levels.iter().map(radius_px).collect();
        tabulate(page, &levels, &radii_px)?;
        let shown = (0..).map(Shown::Level).zip(levels.iter().map(|level| level.triangles));
        switches(page, studio, scene, bounds, shown.zip(radii_px).skip(1))?;
        // A lone mesh's close-ups follow in its own section.
        if scene.parts(entity).nth(1).is_some() {
            close_ups(page, studio, scene, &levels)?;
        }
        *page += "</section>\n";
    }
    Ok(scene.remove(entity)?)
}

/// Opens the section.
fn tabulate(page: &mut String, levels: &[ModelLevel], radii_px: &[f32]) -> Result<()> {
    *page += "<section>\n<h2>The whole model</h2>\n\
        <p>Level K has every mesh at level K, or at its coarsest, unless a proxy stands in for them. Errors are in the scene's units.</p>\n\
        <table>\n<tr><th>level<th>triangles<th>share<th>error<th>switch error<th>switches in at\n";
    for (number, (level, &radius_px)) in levels.iter().zip(radii_px).enumerate() {
        let share = 100.0 * level.triangles as f64 / levels[0].triangles as f64;
        let [error, switch_error] = [level.error, level.switch_error].map(length);
        let size = if number == 0 { String::new() } else { size(radius_px) };
        writeln!(
            page,
            "<tr><td>{number}<td>{}<td>{share:.1}%<td>{error}<td>{switch_error}<td>{size}",
            level.triangles
        )?;
    }
    *page += "</table>\n";
    Ok(())
}

/// Each of `levels` with its triangles beside level 0, at the radius in pixels at which it comes in.
pub fn switches(
    page: &mut String,
    studio: &mut Studio,
    scene: &mut Scene,
    bounds: Sphere,
    levels: impl Iterator<Item = ((Shown, u64), f32)>,
) -> Result<()> {
    *page += "<div class=\"levels\">\n";
    let mut level_zero: Option<Screenshot> = None;
    for ((shown, triangles), radius_px) in levels {
        let radius_px = (2.0 * radius_px).round().max(1.0) / 2.0;
        let source = match &level_zero {
            Some(drawn) if drawn.radius_px == radius_px => drawn.clone(),
            Some(drawn) if !drawn.is_cropped() => drawn.shrunk_to(radius_px),
            _ => level_zero.insert(studio.at_size(scene, bounds, Shown::Level(0), radius_px)?).clone(),
        };
        writeln!(
            page,
            "<figure class=\"pair\"><figcaption><b>Level 0 and {shown}</b> {triangles} triangles, at {}{}</figcaption>\n\
             <img alt=\"level 0 at the size where {shown} switches in\" src=\"{}\">\n\
             <img alt=\"the model as {shown} switches in\" src=\"{}\">\n</figure>",
            size(radius_px),
            source.note(),
            source.data_url()?,
            studio.at_size(scene, bounds, shown, radius_px)?.data_url()?,
        )?;
    }
    *page += "</div>\n";
    Ok(())
}

fn close_ups(page: &mut String, studio: &mut Studio, scene: &mut Scene, levels: &[ModelLevel]) -> Result<()> {
    *page += "<div class=\"levels\">\n";
    for (number, level) in (0..).zip(levels) {
        writeln!(
            page,
            "<figure><figcaption><b>Level {number}</b> {} triangles</figcaption>\n\
             <img alt=\"the model at level {number}\" src=\"{}\">\n</figure>",
            level.triangles,
            studio.close_up(scene, Shown::Level(number), false)?,
        )?;
    }
    *page += "</div>\n";
    Ok(())
}
