//! Which meshes get clusters, and what the other settings do to them.

use serde_json::json;
use wsg_geometry::{Geometry, shapes};
use wsg_testdata::Gltf;

use crate::support::*;

/// Of `2 * segments²` triangles.
fn hills(segments: u32) -> Geometry {
    let mut ground = shapes::plane(1.0, segments);
    ground.positions.iter_mut().for_each(|[x, y, z]| *y = 0.05 * (*x * 9.0).sin() * (*z * 7.0).cos());
    ground
}

fn scratch_with(gltf: &Gltf) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.glb", gltf.glb());
    scratch
}

fn baked(scratch: &Scratch, flags: &str) -> Owned {
    scratch.run(&format!("a.glb --far off {flags}")).exits(0);
    scratch.blob("a.wsg")
}

#[test]
fn large_meshes_get_clusters_under_automatic_levels() {
    let has_clusters =
        |scratch, flags| !baked(scratch, &format!("--looks=false {flags}")).cluster_groups(0).is_empty();
    let [large, small] = [253, 40].map(|segments| scratch_with(&Gltf::of(&hills(segments))));
    assert!(has_clusters(&large, ""));
    let with = large.read("a.wsg").len();
    assert!(!has_clusters(&large, "--clusters off"));
    assert!(with as f64 <= 1.6 * large.read("a.wsg").len() as f64);
    assert!(!has_clusters(&large, "--levels 1"));

    assert!(!has_clusters(&small, ""));
    assert!(has_clusters(&small, "--clusters on --levels 1 --quantize"));
    small.write("wsg.toml", "clusters = \"on\"");
    assert!(has_clusters(&small, ""));
    small.run("a.glb --clusters always").exits(2);
}

#[test]
fn level_zero_keeps_its_triangles_and_the_bias_scales_the_switch_errors() {
    let scratch = scratch_with(&Gltf::of(&hills(60)));
    let [off, on, biased] =
        ["--clusters off", "--clusters on", "--clusters on --lod-bias 2"].map(|flags| baked(&scratch, flags));
    assert!(shape(&on, 0, 0) == shape(&off, 0, 0));
    let switch_errors = |blob: &Owned, factor: f32| -> Vec<f32> {
        blob.cluster_groups(0).iter().map(|group| group.switch_error * factor).collect()
    };
    assert!(switch_errors(&on, 1.0)[0] > 0.0);
    assert_eq!(switch_errors(&on, 2.0), switch_errors(&biased, 1.0));
}

#[test]
fn a_note_says_why_a_mesh_cannot_have_clusters() {
    let (mut gltf, ground) = (Gltf::default(), hills(20));
    let glass = gltf.push("materials", json!({ "alphaMode": "BLEND" }));
    for (name, primitive) in
        [("plain", (&ground, None)), ("glass", (&ground, Some(glass))), ("soft", (&ground, None))]
    {
        let mesh = gltf.mesh(name, &[primitive]);
        gltf.root(json!({ "mesh": mesh, "translation": [0, mesh, 0] }));
    }
    let offsets = gltf.floats(&ground.positions);
    gltf.json["meshes"][2]["primitives"][0]["targets"] = json!([{ "POSITION": offsets }]);
    let scratch = scratch_with(&gltf);
    (scratch.run("a.glb --clusters on --far off --strict").exits(0))
        .complains("a mesh with a blended material gets no clusters (mesh \"glass\")")
        .complains("a mesh that deforms gets no clusters (mesh \"soft\")");
    let blob = scratch.blob("a.wsg");
    assert_eq!([0, 1, 2].map(|mesh| blob.cluster_groups(mesh).is_empty()), [false, true, true]);
    scratch.run("a.glb --clusters on --far off -o b.glb").exits(0).complains("a .glb has no clusters");
}
