//! Seeded damage: each mutant is refused or handled, and none panics.

use std::fs;

use rayon::prelude::*;
use wsg_testdata::{mutated, read_everything, resealed};

use crate::support::*;

/// Whether each mutant was accepted. A panic names its seed.
fn survivors(name: &str, bytes: &[u8], count: u32, accepts: impl Fn(Vec<u8>) -> bool + Sync) -> usize {
    let attempt = |&seed: &u32| {
        let run = std::panic::AssertUnwindSafe(|| accepts(mutated(bytes, seed)));
        std::panic::catch_unwind(run).unwrap_or_else(|_| panic!("{name}, seed {seed}"))
    };
    (0..count).into_par_iter().filter(attempt).count()
}

#[test]
fn damaged_blobs_are_refused_or_readable() {
    for name in ["fern.glb", "arm.glb", "vase.obj"] {
        let blob = bake_file(&testdata("models").join(name), &levels(2));
        assert!(resealed(blob.bytes()) == blob.bytes());
        assert_eq!(
            survivors(name, blob.bytes(), 1000, |bytes| bytes != blob.bytes()
                && read_everything(&bytes).is_ok()),
            0
        );
        let resealed_survivors =
            survivors(name, blob.bytes(), 3000, |bytes| read_everything(&resealed(&bytes)).is_ok());
        assert!((300..2700).contains(&resealed_survivors), "{resealed_survivors}");
    }
}

#[test]
fn damaged_blobs_are_refused_or_exported() {
    for name in ["fern.glb", "arm.glb"] {
        let blob = bake_file(&testdata("models").join(name), &levels(2));
        let exported = survivors(name, blob.bytes(), 300, |bytes| {
            let scratch = Scratch::new();
            wsg_bake::export(&scratch.write("a.wsg", resealed(&bytes)), 1, &scratch.path("a.glb")).is_ok()
        });
        assert!((30..270).contains(&exported), "{exported}");
    }
}

#[test]
fn damaged_models_are_refused_or_bake_to_sound_blobs() {
    let models = ["fern.glb", "arm.glb", "vase.obj", "gear.stl", "pebble.ply"]
        .map(|name| (format!("models/{name}"), 150));
    let cases = [
        "ok.gltf",
        "sparse_noview.gltf",
        "meshopt_ext.glb",
        "tex_pct.gltf",
        "obj_mixed.obj",
        "obj_concave.obj",
        "ply_crlf.ply",
        "stl_multi.stl",
    ];
    for (name, count) in models.into_iter().chain(cases.map(|name| (format!("cases/{name}"), 1000))) {
        let path = testdata(&name);
        let baked = survivors(&name, &fs::read(&path).unwrap(), count, |bytes| {
            match wsg_bake::bake_bytes(&path, bytes, &levels(2)) {
                Ok(baked) => read_everything(&baked.to_bytes().unwrap()).map(|()| true).unwrap(),
                Err(_) => false,
            }
        });
        assert!(baked > 0 && baked < count as usize, "{name}: {baked}");
    }
}

#[test]
fn damaged_models_are_refused_or_get_their_levels_as_glb() {
    for name in ["fern.glb", "arm.glb"] {
        let written = survivors(name, &fs::read(testdata("models").join(name)).unwrap(), 150, |bytes| {
            let scratch = Scratch::new();
            let mut batch = wsg_bake::Batch::new([scratch.write("a.glb", bytes)]);
            batch.options = levels(2);
            let result = batch.bake(Some(&scratch.path("out.glb"))).unwrap().remove(0).result;
            result.inspect_err(|error| assert_ne!(error.kind(), wsg_bake::ErrorKind::Internal)).is_ok()
        });
        assert!(written > 0);
    }
}

#[test]
fn a_model_cut_at_any_length_is_refused() {
    for name in ["models/fern.glb", "models/pebble.ply", "cases/stl_bin_solid10.stl", "cases/ok.gltf"] {
        let bytes = fs::read(testdata(name)).unwrap();
        assert!(
            (0..bytes.len()).all(|length| try_bake(name, &bytes[..length], &levels(1)).is_err()),
            "{name}"
        );
    }
}
