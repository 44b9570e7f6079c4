//! The report's opening: the whole model at each level, beside level 0.

use std::fmt::Write;

use anyhow::Result;
use wsg_runtime::Sphere;
use wsg_runtime::formats::Blob;
use wsg_runtime::prelude::*;

use super::far::substitute;
use super::pictures::Shown;
use super::whole::{ModelLevel, WholeModel};
use super::{length, size};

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

pub fn describe(page: &mut String, whole: &mut WholeModel, blob: &Blob<Vec<u8>>) -> Result<()> {
    let levels = model_levels(whole.scene, whole.entity, blob)?;
    tabulate(page, whole, &levels)?;
    whole.switches(page, (0..).map(Shown::Level).zip(&levels).skip(1))?;
    // A lone mesh's close-ups follow in its own section.
    if whole.scene.parts(whole.entity).nth(1).is_some() {
        let caption = |(number, level): (u32, &ModelLevel)| {
            (Shown::Level(number), format!("<b>Level {number}</b> {} triangles", level.triangles))
        };
        whole.close_ups(page, (0..).zip(&levels).map(caption))?;
    }
    *page += "</section>\n";
    Ok(())
}

/// Opens the section.
fn tabulate(page: &mut String, whole: &WholeModel, levels: &[ModelLevel]) -> Result<()> {
    *page += "<section>\n<h2>The whole model</h2>\n\
        <p>Level K has every mesh at level K, or at its coarsest, unless a proxy stands in for them. Errors are in the scene's units.</p>\n\
        <table>\n<tr><th>level<th>triangles<th>share<th>error<th>switch error<th>switches in at\n";
    for (number, level) in levels.iter().enumerate() {
        let share = 100.0 * level.triangles as f64 / levels[0].triangles as f64;
        let [error, switch_error] = [level.error, level.switch_error].map(length);
        let size = if number == 0 { String::new() } else { size(whole.radius_px(level)) };
        writeln!(
            page,
            "<tr><td>{number}<td>{}<td>{share:.1}%<td>{error}<td>{switch_error}<td>{size}",
            level.triangles
        )?;
    }
    *page += "</table>\n";
    Ok(())
}
