//! glTF output before the Khronos validator, which runs on Node.js.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wsg_bake::Batch;

use crate::support::*;

pub fn assert_valid(files: &[PathBuf]) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/validator/validate.cjs");
    let run = Run::from(
        Command::new("node").arg(script).args(files).output().expect("the validator needs Node.js"),
    );
    assert!(!run.err.contains("Cannot find module"), "run `npm install --prefix cli/tests/validator`");
    assert!(run.code == 0, "{}{}", run.out, run.err);
}

/// Bakes `source` in three levels, exports each, and writes it with its chain.
pub fn outputs(
    source: &Path,
    scratch: &Scratch,
    name: &str,
    quantize: bool,
) -> Result<(Owned, Vec<PathBuf>), wsg_bake::Error> {
    let path = |suffix: &str| scratch.path(&format!("{name}.{suffix}"));
    let mut batch = Batch::new([source]);
    batch.options = levels(3);
    (batch.options.settings.max_texture_size, batch.options.settings.quantize) =
        ("32".parse().ok(), Some(quantize));
    batch.bake(Some(&path("wsg")))?.remove(0).result?;
    let blob = verified(fs::read(path("wsg")).unwrap());
    let mut files = Vec::new();
    // The million-triangle models would take minutes, and hold nothing that the others lack.
    let is_small = blob.index_bytes().len() < 3_000_000;
    for level in if is_small { 0..3 } else { 2..3 } {
        files.push(path(&format!("{level}.glb")));
        wsg_bake::export(&path("wsg"), level, &files[files.len() - 1])?;
    }
    if is_small {
        batch.options.settings.lod_style = if quantize { "nodes" } else { "msft" }.parse().ok();
        // The `gltf` crate reads no quantized file. Those have tests of their own.
        batch.options.settings.quantize = None;
        files.push(path("lod.glb"));
        batch.bake(Some(&path("lod.glb")))?.remove(0).result?;
    }
    Ok((blob, files))
}

#[test]
#[ignore = "needs the glTF validator"]
fn the_exports_of_the_test_models_are_valid() {
    let (scratch, mut files) = (Scratch::new(), Vec::new());
    for (name, quantize) in MODELS.iter().flat_map(|name| [(name, false), (name, true)]) {
        let source = testdata("models").join(name);
        files.extend(outputs(&source, &scratch, &format!("{quantize}/{name}"), quantize).unwrap().1);
    }
    assert_eq!(files.len(), 8 * MODELS.len());
    assert_valid(&files);
}

#[test]
#[ignore = "needs the glTF validator"]
fn proxies_are_valid() {
    let scratch = Scratch::with_models(".", &["showpiece.glb", "gear.stl"]);
    for command in [
        "showpiece.glb --far proxy --max-texture-size 256",
        "export showpiece.wsg --proxy 0 -o a.glb",
        "showpiece.glb --far proxy -o b.glb",
        "b.glb --far proxy --lod-style nodes -o c.glb",
        "gear.stl --far proxy -o d.glb",
    ] {
        scratch.run(command).exits(0);
    }
    assert_valid(&["a.glb", "b.glb", "c.glb", "d.glb"].map(|name| scratch.path(name)));
}

#[test]
#[ignore = "needs the glTF validator"]
fn sources_with_extra_attributes_and_extensions_stay_valid_with_their_levels() {
    let (scratch, mut files) = (Scratch::new(), Vec::new());
    let cases =
        ["uv2", "outline", "hidden_light", "pointer_move", "pointer_weights", "morph_flat", "normal_turned"];
    let sources = cases.map(|name| format!("formats/{name}.gltf"));
    for (name, quantize) in sources.iter().flat_map(|name| [(name, false), (name, true)]) {
        files.extend(outputs(&testdata(name), &scratch, &format!("{quantize}/{name}"), quantize).unwrap().1);
    }
    let coated = scratch.write("coated.glb", crate::shading::lit_and_coated().glb());
    // Only the blob's exports: this source lacks the tangents that glTF asks of it, and passes through as it is.
    files.extend(outputs(&coated, &scratch, "coated", false).unwrap().1.into_iter().take(3));
    files.extend(outputs(&testdata("looks/feature-ids.glb"), &scratch, "ids", false).unwrap().1);
    assert_valid(&files);
}
