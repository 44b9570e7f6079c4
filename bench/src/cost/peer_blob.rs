//! A blob's level 0 again, with the peer's levels after it.

use rayon::prelude::*;
use wsg_geometry::{Geometry, Level, Precision, pack_mesh};
use wsg_runtime::formats::{Blob, BlobBuilder, Light, MAX_LEVELS, Material, Mesh, Name, Node, PackedMesh};

use crate::{Fallible, peer};

/// The peer's weights for normals and UVs.
const WEIGHTS: (f32, f32) = (0.5, 1.0);
/// A chain ends at about as few triangles as ours.
const FEWEST_TRIANGLES: usize = 9;
/// A level that keeps more than this share of the one before is left out, as ours are.
const WORTHWHILE_SHARE: f64 = 0.9;

/// Skins and clips are left out.
pub fn with_peer_levels(blob: &Blob<Vec<u8>>) -> Fallible<Blob<Vec<u8>>> {
    let meshes: Vec<_> = blob.meshes().par_iter().map(|mesh| chain(blob, mesh)).collect::<Fallible<_>>()?;
    let mut builder = BlobBuilder::new();
    for mesh in meshes {
        builder.add_mesh("", mesh);
    }
    for texture in blob.textures() {
        let mips = texture.mips().map(|mip| blob.texel_bytes()[mip.range].to_vec()).collect();
        builder.add_texture("", texture.format, [texture.width, texture.height], mips)?;
    }
    let name = Name::default();
    blob.samplers().iter().for_each(|&sampler| _ = builder.add_sampler(sampler));
    blob.materials().iter().for_each(|&material| _ = builder.add_material(Material { name, ..material }));
    blob.nodes().iter().for_each(|&node| _ = builder.add_node(Node { name, ..node }));
    blob.clearcoats().iter().for_each(|&clearcoat| builder.add_clearcoat(clearcoat));
    blob.lights().iter().for_each(|&light| builder.add_light(Light { name, ..light }));
    blob.scenes().iter().for_each(|scene| _ = builder.add_scene("", blob.roots_of(scene)));
    Ok(Blob::open(builder.to_bytes()?)?)
}

/// Halvings, each made from the one before. Their errors add up, as the peer's manual advises.
fn chain(blob: &Blob<Vec<u8>>, mesh: &Mesh) -> Fallible<PackedMesh> {
    let records = blob.primitives_of(&blob.levels_of(mesh)[0]);
    let decoded = records.iter().map(|record| {
        let vertices: Vec<_> = blob.vertices_of(record).collect();
        Geometry::from_vertices(&vertices, record.attributes, blob.indices_of(record).collect())
    });
    let mut levels = vec![Level::new(decoded.collect())];
    let source_triangles = levels[0].triangle_count();
    for step in (1..MAX_LEVELS).take_while(|step| source_triangles >> step >= FEWEST_TRIANGLES) {
        let before = &levels[levels.len() - 1];
        let halved = |(primitive, source): (&Geometry, &Geometry)| match source.triangle_count() >> step {
            target if target < primitive.triangle_count() => {
                let (level, error) = peer::simplify_measured(primitive, target, WEIGHTS.0, WEIGHTS.1);
                (compacted(level), error)
            }
            _ => (primitive.clone(), 0.0),
        };
        let (primitives, errors): (Vec<_>, Vec<f32>) =
            before.primitives.iter().zip(&levels[0].primitives).map(halved).unzip();
        let mut level = Level::new(primitives);
        level.switch_error = before.switch_error + errors.into_iter().fold(0.0, f32::max);
        if (1.0..=WORTHWHILE_SHARE * before.triangle_count() as f64)
            .contains(&(level.triangle_count() as f64))
        {
            levels.push(level);
        }
    }
    let mut packed = pack_mesh(&levels, Precision::Exact)?;
    for primitive in packed.levels.iter_mut().flat_map(|level| &mut level.primitives) {
        primitive.material = records[primitive.source_primitive as usize].material;
    }
    Ok(packed)
}

/// Without the vertices that no triangle uses.
fn compacted(mut geometry: Geometry) -> Geometry {
    let mut indices = std::mem::take(&mut geometry.indices);
    if indices.is_empty() {
        return Geometry::default();
    }
    let vertices: Vec<u32> = (0..geometry.positions.len() as u32).collect();
    let kept = meshopt::optimize_vertex_fetch(&mut indices, &vertices);
    geometry.gather(&kept, indices)
}
