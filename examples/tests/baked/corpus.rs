//! Other people's models.

use std::path::PathBuf;

use wsg_runtime::prelude::*;

use crate::{Studio, bake, covered, difference};

pub fn corpus() -> PathBuf {
    std::env::var_os("WSG_CORPUS").expect("WSG_CORPUS").into()
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn every_model_that_bakes_renders_its_scenes_triangles() {
    let mut studio = Studio::new();
    let index = std::fs::read_to_string(corpus().join("index.tsv")).unwrap();
    let mut failures = Vec::new();
    for line in index.lines().skip(1) {
        let [path, triangles, in_scene, ..] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let refused =
            triangles == "0" || path.contains("Compatibility_04") || path.contains("Compatibility_05");
        let small = |it: &mut wsg_bake::Settings| it.max_texture_size = "256".parse().ok();
        let blob = match bake(&corpus().join(path), small) {
            Ok(blob) => blob,
            Err(_) if refused => continue,
            Err(error) => panic!("{error}"),
        };
        // From two sides, since a flat model may face away from one.
        let mut shown = 0;
        for direction in [Vec3::new(-0.4, -0.3, -0.85), Vec3::new(0.4, 0.3, 0.85)] {
            let (mut scene, entity) = studio.scene(&blob, direction);
            scene.set_forced_level(entity, Some(0)).unwrap();
            shown += covered(&studio.render(&mut scene));
        }
        let drawn = studio.renderer.stats().drawn().triangles.to_string();
        if !refused && (shown < 200 || drawn != in_scene) {
            failures.push(format!("{path}: {shown} pixels, {drawn} triangles of {in_scene}"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn a_draco_models_picture_matches_its_plain_twins() {
    let mut studio = Studio::new();
    for name in ["Box", "CesiumMilkTruck"] {
        let [plain, draco] =
            [format!("glTF-Binary/{name}.glb"), format!("glTF-Draco/{name}.gltf")].map(|file| {
                // Coarse levels count in the bounds, and so in the framing.
                let one_level = |it: &mut wsg_bake::Settings| it.levels = Some(wsg_bake::Levels::Count(1));
                studio.picture(&bake(&corpus().join("khronos").join(name).join(file), one_level).unwrap(), 0)
            });
        assert!(
            covered(&plain) > 2000 && difference(&plain, &draco) < 0.02,
            "{name}: {}",
            difference(&plain, &draco)
        );
    }
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn animated_models_move_and_their_levels_move_with_them() {
    let mut studio = Studio::new();
    let index = std::fs::read_to_string(corpus().join("index.tsv")).unwrap();
    for name in ["CesiumMan", "Fox", "RiggedFigure", "AnimatedMorphSphere", "InterpolationTest", "SimpleSkin"]
    {
        let path = index.split(['\t', '\n']).find(|it| it.starts_with(&format!("khronos/{name}/"))).unwrap();
        let blob = bake(&corpus().join(path), |it| it.max_texture_size = "256".parse().ok()).unwrap();
        assert!(!blob.clips().is_empty(), "{name}");
        let (mut scene, entity) = studio.scene(&blob, Vec3::new(-0.4, -0.3, -0.85));
        for (clip, record) in blob.clips().iter().enumerate() {
            let mut at = |share: f32, level| {
                let mut playback = Playback::new(clip);
                playback.time = record.duration * share;
                scene.set_playback(entity, Some(playback)).unwrap();
                scene.set_forced_level(entity, Some(level)).unwrap();
                studio.render(&mut scene)
            };
            let (start, later, coarser) = (at(0.0, 0), at(0.3, 0), at(0.3, 1));
            assert!(start != later && at(0.0, 1) != coarser, "{name}, clip {clip}");
            // Half of a cube's twelve triangles make no cube.
            if name == "InterpolationTest" {
                continue;
            }
            let share = covered(&coarser) as f32 / covered(&later) as f32;
            assert!((0.8..1.2).contains(&share), "{name}, clip {clip}: {share}");
        }
    }
}
