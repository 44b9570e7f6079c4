//! The models whose levels are compared: those named, or those of `WSG_CORPUS`, or the project's own.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use glam::{DAffine3, Vec3};
use wsg_bake::{Model, Options};
use wsg_geometry::Geometry;

use crate::Fallible;
use crate::picture::{Paint, Prop};

const CORPUS_SCANS: [&str; 7] = [
    "meshes/bunny.ply",
    "meshes/fandisk.obj",
    "meshes/horse.ply",
    "meshes/igea.ply",
    "meshes/rocker-arm.obj",
    "meshes/statue.glb",
    "meshes/cave.glb",
];
const CORPUS_LARGE: [&str; 5] =
    ["meshes/bunny.ply", "meshes/horse.ply", "meshes/igea.ply", "meshes/statue.glb", "meshes/cave.glb"];
const CORPUS_TEXTURED: [&str; 5] = [
    "khronos/FlightHelmet/glTF-bevy/FlightHelmet.gltf",
    "khronos/ToyCar/glTF/ToyCar.gltf",
    "khronos/CesiumMan/glTF-Binary/CesiumMan.glb",
    "khronos/IridescenceSuzanne/glTF-Binary/IridescenceSuzanne.glb",
    "meshes/statue.glb",
];
const CORPUS_TIMED: [&str; 6] = [
    "khronos/FlightHelmet/glTF-bevy/FlightHelmet.gltf",
    "khronos/ToyCar/glTF/ToyCar.gltf",
    "meshes/statue.glb",
    "khronos/2CylinderEngine/glTF-Binary/2CylinderEngine.glb",
    "meshes/igea.ply",
    "khronos/CesiumMan/glTF-Binary/CesiumMan.glb",
];
/// The real set: models with textures, seams, layers and many parts.
const CORPUS_DRAWN: [&str; 9] = [
    "khronos/CesiumMilkTruck/glTF-Binary/CesiumMilkTruck.glb",
    "meshes/oaktree.gltf",
    "meshes/statue.glb",
    "khronos/FlightHelmet/glTF-bevy/FlightHelmet.gltf",
    "khronos/ToyCar/glTF/ToyCar.gltf",
    "khronos/2CylinderEngine/glTF-Binary/2CylinderEngine.glb",
    "meshes/igea.ply",
    "meshes/amg-car.glb",
    "meshes/time-machine.glb",
];

fn paths(named: &[PathBuf], of_corpus: &[&str], own: &str) -> Vec<PathBuf> {
    match std::env::var_os("WSG_CORPUS") {
        _ if !named.is_empty() => named.to_vec(),
        Some(corpus) => of_corpus.iter().map(|path| Path::new(&corpus).join(path)).collect(),
        None => vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/models").join(own)],
    }
}

/// The files whose cost on screen is measured.
pub fn drawn(named: &[PathBuf]) -> Vec<PathBuf> {
    paths(named, &CORPUS_DRAWN, "showpiece.glb")
}

/// The files whose hierarchies of clusters are measured.
pub fn large(named: &[PathBuf]) -> Vec<PathBuf> {
    paths(named, &CORPUS_LARGE, "rock.glb")
}

/// The files whose whole bakes are timed.
pub fn timed(named: &[PathBuf]) -> Vec<PathBuf> {
    paths(named, &CORPUS_TIMED, "showpiece.glb")
}

/// Writes positions, triangles and any normals as a binary PLY.
pub fn write_ply(mesh: &Geometry, path: &Path) -> Fallible {
    let mut file = std::io::BufWriter::new(std::fs::File::create(path)?);
    writeln!(file, "ply\nformat binary_little_endian 1.0\nelement vertex {}", mesh.positions.len())?;
    for name in &["x", "y", "z", "nx", "ny", "nz"][..if mesh.normals.is_some() { 6 } else { 3 }] {
        writeln!(file, "property float {name}")?;
    }
    writeln!(file, "element face {}", mesh.triangle_count())?;
    writeln!(file, "property list uchar uint vertex_indices\nend_header")?;
    for (vertex, position) in mesh.positions.iter().enumerate() {
        for vector in std::iter::once(position).chain(mesh.normals.as_ref().map(|normals| &normals[vertex])) {
            file.write_all(bytemuck::bytes_of(vector))?;
        }
    }
    for triangle in mesh.triangles() {
        file.write_all(&[3])?;
        file.write_all(bytemuck::bytes_of(triangle))?;
    }
    Ok(file.flush()?)
}

fn load<T>(
    named: &[PathBuf],
    of_corpus: &[&str],
    own: &str,
    convert: fn(Model) -> Fallible<T>,
) -> Fallible<Vec<(String, T)>> {
    let load = |path: PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok((name, convert(wsg_bake::import(&path, &Options::default())?)?))
    };
    paths(named, of_corpus, own).into_iter().map(load).collect()
}

/// Each model as one mesh of positions alone, welded so that the peer sees one surface too.
pub fn scans(named: &[PathBuf]) -> Fallible<Vec<(String, Geometry)>> {
    load(named, &CORPUS_SCANS, "rock.glb", |model| {
        let (mut welded, mut index_of) = (Geometry::default(), HashMap::new());
        for primitive in model.meshes.iter().flat_map(|mesh| &mesh.primitives) {
            for position in primitive.indices.iter().map(|&index| primitive.positions[index as usize]) {
                welded.indices.push(*index_of.entry(position.map(f32::to_bits)).or_insert_with(|| {
                    welded.positions.push(position);
                    welded.positions.len() as u32 - 1
                }));
            }
        }
        Ok(welded)
    })
}

/// The pictures show one pose, and the peer gives no triangle to the others.
fn rigid(mut primitive: Geometry) -> Geometry {
    (primitive.influences, primitive.morphs) = (None, Vec::new());
    primitive
}

/// Each model's meshes, painted with their base colours.
pub fn textured(named: &[PathBuf]) -> Fallible<Vec<(String, Vec<Prop>)>> {
    load(named, &CORPUS_TEXTURED, "showpiece.glb", |model| {
        let paint = |material: &Option<u32>| -> Fallible<Paint> {
            let record = material.map(|index| model.materials[index as usize].record).unwrap_or_default();
            let image = record.base_color_texture.texture.get().map(|index| &model.images[index]);
            let pixels = image.map(|image| image.decode()).transpose()?;
            Ok(Paint {
                factor: Vec3::from_slice(&record.base_color),
                texture: pixels.map(|pixels| (pixels.width as usize, pixels.height as usize, pixels.rgba)),
            })
        };
        let worlds = model.world_transforms();
        let prop = |(index, mesh): (u32, &wsg_bake::Mesh)| {
            let placed = model.nodes.iter().zip(&worlds).filter(|(node, _)| node.mesh == Some(index));
            Ok(Prop {
                primitives: mesh.primitives.iter().cloned().map(rigid).collect(),
                paints: mesh.materials.iter().map(paint).collect::<Fallible<_>>()?,
                placements: placed
                    .map(|(_, world)| DAffine3::from_cols_array_2d(world).as_affine3a())
                    .collect(),
            })
        };
        (0..).zip(&model.meshes).map(prop).collect()
    })
}
