//! Times the program on a folder of 1,000 small models: `cargo bench -p wsg-bake`.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use glam::{dvec3, dvec4};
use serde_json::json;
use wsg_testdata::{Gltf, noise, png, surface};

const MODELS: usize = 1000;
const MODELS_PER_TEXTURE: usize = 10;
const MODELS_PER_FOLDER: usize = 100;
const RUNS: usize = 3;

type Fallible<T> = Result<T, Box<dyn Error>>;

fn main() -> Fallible<()> {
    let scratch = tempfile::tempdir()?;
    let root = scratch.path();
    let triangles = (0..MODELS).map(|number| write_model(root, number)).sum::<Fallible<usize>>()?;
    (0..MODELS / MODELS_PER_TEXTURE).try_for_each(|number| write_texture(root, number, 0))?;
    println!("{MODELS} models, {triangles} triangles, default settings, two threads; seconds for each run");

    measure(root, "from nothing", MODELS, |_| {
        let baked = root.join("baked");
        Ok(if baked.exists() { fs::remove_dir_all(baked) } else { Ok(()) }?)
    })?;
    measure(root, "nothing changed", 0, |_| Ok(()))?;
    measure(root, "one texture changed", MODELS_PER_TEXTURE, |run| write_texture(root, 0, run + 1))
}

/// Each run must bake exactly `expected` models.
fn measure(
    root: &Path,
    name: &str,
    expected: usize,
    prepare: impl Fn(usize) -> Fallible<()>,
) -> Fallible<()> {
    print!("{name:<20} {expected:>4} baked");
    for run in 0..RUNS {
        prepare(run)?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_wsg-bake"));
        command.current_dir(root).args([
            "assets",
            "-o",
            "baked",
            "--jobs",
            "2",
            "--no-config",
            "--no-texture-cache",
        ]);
        let start = Instant::now();
        let output = command.output()?;
        print!(" {:>7.3}", start.elapsed().as_secs_f64());
        let tally = format!("{expected} baked, {} up to date", MODELS - expected);
        assert_eq!(String::from_utf8(output.stdout)?.lines().last(), Some(&*tally));
    }
    println!();
    Ok(())
}

/// A textured patch of hills unlike any other, of 128 to 968 triangles, as a `.gltf` and a `.bin`.
fn write_model(root: &Path, number: usize) -> Fallible<usize> {
    let (quads, shift) = (8 + (number % 15) as u32, number as f64 / MODELS as f64);
    let patch = surface([quads; 2], |u, v| dvec3(u, 0.3 * noise(0.5 * u + shift, 0.5 * v, 9), -v));
    let mut gltf = Gltf::of(&patch);
    gltf.push("images", json!({ "uri": format!("../{}.png", number / MODELS_PER_TEXTURE) }));
    gltf.push("textures", json!({ "source": 0 }));
    gltf.push("materials", json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }));
    gltf.json["meshes"][0]["primitives"][0]["material"] = 0.into();

    let folder = root.join(format!("assets/{}", number / MODELS_PER_FOLDER));
    fs::create_dir_all(&folder)?;
    fs::write(folder.join(format!("{number}.bin")), &gltf.binary)?;
    fs::write(folder.join(format!("{number}.gltf")), gltf.with_uri(&format!("{number}.bin")).to_string())?;
    Ok(patch.triangle_count())
}

fn write_texture(root: &Path, number: usize, version: usize) -> Fallible<()> {
    let tint = (number + version) as f64 / 128.0;
    let image = png(64, |u, v| dvec4(noise(u, v, 4), noise(u, v, 4) * tint, tint, 1.0));
    Ok(fs::write(root.join(format!("assets/{number}.png")), image)?)
}
