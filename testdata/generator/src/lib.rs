//! The models in `testdata/models/`, and the tools that they are built with, which tests use too.
//!
//! All of it is arithmetic with the same result on every platform, so the files can be checked against it.

mod damage;
mod gltf;
mod help;
mod paint;
mod showpiece;
mod small;
mod surface;
mod text;

pub use damage::{around_chunk, mutated, read_everything, resealed};
pub use gltf::Gltf;
pub use help::broken_flags;
pub use paint::{noise, png};
pub use small::{arm, fern, rock, terrain, terrain_tile, textured_square};
pub use surface::surface;
pub use text::{obj, ply, stl};

/// Each file's name and contents.
pub fn files() -> Vec<(&'static str, Vec<u8>)> {
    let (gear, pebble) = (showpiece::gear(1.0, 12), small::rock(2));
    vec![
        ("showpiece.glb", showpiece::build().glb()),
        ("terrain.glb", small::terrain().glb()),
        ("rock.glb", small::rock_with_levels().glb()),
        ("fern.glb", small::fern().glb()),
        ("arm.glb", small::arm().glb()),
        (
            "vase.obj",
            format!("mtllib vase.mtl\no vase\nusemtl enamel\n{}", obj(&showpiece::vase(24, 12))).into(),
        ),
        ("vase.mtl", b"newmtl enamel\nNs 640\nmap_Kd enamel.png\n".into()),
        ("enamel.png", png(32, paint::enamel)),
        ("gear.stl", stl(&gear)),
        ("pebble.ply", ply(&pebble)),
    ]
}
