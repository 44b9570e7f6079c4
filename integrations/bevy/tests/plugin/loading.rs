//! Blobs in every way that they are stored, changed on disk, and damaged.

use std::time::{Duration, Instant};

use bevy::math::Affine2;
use bevy::prelude::*;
use serde_json::json;

use crate::stage::*;

fn with_vase(mut stage: Stage, flags: &str) -> (Stage, Entity) {
    let bounds = stage.bake("models/vase.obj", "vase.wsg", flags).meshes()[0].bounds;
    stage.change_settings(|settings| settings.pixel_error = 0.0);
    stage.look(bounds.center.into(), 3.0 * bounds.radius);
    let vase = stage.spawn("vase.wsg");
    (stage, vase)
}

#[test]
fn compressed_blobs_and_shared_textures_give_the_same_picture_and_one_image() {
    let (mut stage, mut model) = with_vase(Stage::new(), "");
    let plain = stage.picture();
    assert!(plain.covered() > 3000, "{}", plain.covered());
    let mut images = Vec::new();
    for (name, flags, differences) in [
        ("bare.wsg", "--textures none", 0.1..10.0),
        ("rgba.wsg", "--textures rgba", 0.0..0.02),
        ("small.wsg", "--quantize --compress --shared-textures", 0.0..0.02),
        ("other.wsg", "--compress --shared-textures --levels 2", 0.0..0.02),
    ] {
        stage.bake("models/vase.obj", name, flags);
        stage.world().despawn(model);
        model = stage.spawn(name);
        let difference = plain.difference(&stage.picture());
        assert!(differences.contains(&difference), "{difference} with {flags}");
        let world = stage.world();
        let materials: Vec<_> = world.query::<&MeshMaterial3d<StandardMaterial>>().iter(world).collect();
        let assets = world.resource::<Assets<StandardMaterial>>();
        images.push(materials.iter().find_map(|it| assets.get(*it).unwrap().base_color_texture.clone()));
    }
    assert!(images[2].is_some() && images[2] == images[3] && images[1] != images[2]);
}

#[test]
fn a_blob_that_is_baked_again_is_reloaded() {
    let (mut stage, _) = with_vase(Stage::with_watcher(true), "--levels 2");
    stage.change_settings(|settings| settings.pixel_error = 1e6);
    let wait_for = |stage: &mut Stage, level: usize| {
        let start = Instant::now();
        while !(stage.picture().covered() > 3000 && stage.shown().iter().all(|it| it.0 == level)) {
            assert!(start.elapsed() < Duration::from_secs(120), "{:?}", stage.shown());
        }
    };
    wait_for(&mut stage, 1);
    stage.bake("models/vase.obj", "vase.wsg", "--levels 3");
    wait_for(&mut stage, 2);
}

#[test]
fn a_damaged_blob_and_a_missing_or_wrong_texture_are_errors_that_name_the_file() {
    let mut stage = Stage::new();
    let folder = stage.folder.path().to_owned();
    let mut bytes = stage.bake("models/gear.stl", "gear.wsg", "").bytes().to_vec();
    *bytes.iter_mut().nth_back(100).unwrap() ^= 1;
    std::fs::write(folder.join("damaged.wsg"), bytes).unwrap();
    let [missing, wrong] = [("models/vase.obj", "vase.wsg"), ("models/fern.glb", "fern.wsg")]
        .map(|(source, name)| stage.bake(source, name, "--shared-textures").texture_file(0).unwrap());
    std::fs::rename(folder.join(&missing), folder.join(&wrong)).unwrap();
    for (name, cause) in [("damaged.wsg", "damaged.wsg"), ("vase.wsg", &missing), ("fern.wsg", &wrong)] {
        let error = stage.bevy.load(name.as_ref()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_mesh_whose_only_level_is_an_impostor_shows_nothing() {
    let mut stage = Stage::new();
    let blob = stage.bake("models/fern.glb", "fern.wsg", "--far impostor");
    let far = blob.far().unwrap();
    assert!(far.levels_of(&far.meshes()[0]).iter().all(|level| far.impostor_of(level).is_some()));
    std::fs::write(stage.folder.path().join("far.wsg"), far.bytes()).unwrap();
    stage.spawn("far.wsg");
    stage.find(far.name(far.nodes()[0].name));
    assert_eq!(stage.shown(), []);
}

#[test]
fn a_material_whose_only_texture_is_its_clearcoats_takes_that_uv_transform() {
    let mut stage = Stage::new();
    stage.bake_edited(
        "models/showpiece.glb",
        "coated.wsg",
        "--levels 1 --far off --textures rgba",
        |document| {
            let texture =
                json!({ "index": 0, "extensions": { "KHR_texture_transform": { "scale": [2, 3] } } });
            let coat = json!({ "clearcoatFactor": 0.5, "clearcoatTexture": texture });
            document["materials"][0] = json!({ "extensions": { "KHR_materials_clearcoat": coat } });
        },
    );
    let _model = stage.bevy.load("coated.wsg".as_ref()).unwrap();
    let materials = stage.world().resource::<Assets<StandardMaterial>>();
    let (_, coated) = materials.iter().find(|(_, material)| material.clearcoat == 0.5).unwrap();
    assert_eq!(coated.uv_transform, Affine2::from_scale(Vec2::new(2.0, 3.0)));
}
