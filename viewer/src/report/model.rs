//! The report's opening: the whole model at each level, beside level 0.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use wsg_runtime::formats::Blob;

use super::pictures::Shown;
use super::whole::{ModelLevel, WholeModel};
use super::{length, rest};

/// The proxy that a level of the whole model shows, and the nodes that it replaces.
fn substitute(blob: &Blob<Vec<u8>>, model_level: usize) -> Option<(ModelLevel, BTreeSet<usize>)> {
    let record = blob.far_substitutes().iter().find(|it| it.model_level as usize == model_level)?;
    let (far, group) = (blob.far()?, record.group as usize);
    let level = &far.levels_of(&far.meshes()[far.nodes()[group].mesh.get()?])[record.far_level as usize];
    let proxy = ModelLevel {
        triangles: far.triangle_count(level),
        error: level.error,
        switch_error: level.switch_error,
    };
    Some((proxy, far.members_of(group, blob.far_members()).collect()))
}

fn model_levels(blob: &Blob<Vec<u8>>) -> Vec<ModelLevel> {
    let instances = rest::instances(blob);
    let levels_of = |instance: &rest::Instance| blob.levels_of(&blob.meshes()[instance.mesh]);
    let total = |number: usize| {
        let (mut total, replaced) = substitute(blob, number).unwrap_or_default();
        for instance in instances.iter().filter(|it| it.node.is_none_or(|node| !replaced.contains(&node))) {
            let (levels, scale) = (levels_of(instance), instance.scale());
            let level = &levels[number.min(levels.len() - 1)];
            total.triangles += blob.triangle_count(level);
            total.error = total.error.max(level.error * scale);
            total.switch_error = total.switch_error.max(level.switch_error * scale);
        }
        total
    };
    let with_proxies = blob.far_substitutes().iter().map(|it| it.model_level as usize + 1);
    let count = instances.iter().map(|it| levels_of(it).len()).chain(with_proxies).max();
    (0..count.unwrap_or(0)).map(total).collect()
}

pub fn describe(page: &mut String, whole: &mut WholeModel, blob: &Blob<Vec<u8>>) -> Result<()> {
    let levels = model_levels(blob);
    tabulate(page, whole, &levels)?;
    whole.switches(page, (0..).map(Shown::Level).zip(&levels).skip(1))?;
    // A lone mesh's close-ups follow in its own section.
    if whole.part_count > 1 {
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
        <table>\n<tr><th>level<th>triangles<th>share<th>error<th>switch error<th>comes in at\n";
    for (number, level) in levels.iter().enumerate() {
        let share = 100.0 * level.triangles as f64 / levels[0].triangles as f64;
        let [error, switch_error] = [level.error, level.switch_error].map(length);
        let size = if number == 0 { String::new() } else { whole.switch_size(level) };
        writeln!(
            page,
            "<tr><td>{number}<td>{}<td>{share:.1}%<td>{error}<td>{switch_error}<td>{size}",
            level.triangles
        )?;
    }
    *page += "</table>\n";
    Ok(())
}

#[test]
fn the_totals_are_those_that_the_baker_reports() {
    let release = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/frozen/0.1.1");
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(release.join("json/bake.json")).unwrap()).unwrap();
    for file in [0, 1, 2].map(|index| &report["files"][index]) {
        let blob = crate::files::read_blob(&release.join(file["output"].as_str().unwrap())).unwrap();
        let agrees =
            |own: f32, baked: &serde_json::Value| (baked.as_f64().unwrap() as f32 - own).abs() <= own * 1e-6;
        let (levels, baked) = (model_levels(&blob), file["model"]["levels"].as_array().unwrap());
        assert!(agrees(rest::diameter(&blob), &file["model"]["diameter"]) && levels.len() == baked.len());
        for (own, baked) in levels.iter().zip(baked) {
            assert_eq!(baked["triangles"], own.triangles);
            assert!(
                agrees(own.error, &baked["error"]) && agrees(own.switch_error, &baked["switch_error"]),
                "{baked}"
            );
        }
    }
}
