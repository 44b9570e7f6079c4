//! Blobs that are made on the spot.

use anyhow::Result;
use wsg_runtime::formats::{Blob, BlobBuilder, Material, Node, PackedMesh, Texture, TextureFormat};
use wsg_runtime::geometry::{Level, Precision, pack_mesh};
use wsg_runtime::prelude::{Affine3A, Vec3, shapes};

/// A ball of eight levels, the finest with `segments` around it.
fn ball(segments: u32) -> Result<PackedMesh> {
    let level = |number: u32| {
        let segments = (segments >> number).max(3);
        let mut level = Level::new(vec![shapes::sphere(0.4, segments, (segments / 2).max(2))]);
        (level.error, level.switch_error) = (0.01 * number as f32, 0.01 * number as f32);
        level
    };
    Ok(pack_mesh(&(0..8).map(level).collect::<Vec<_>>(), Precision::Exact)?)
}

/// Copies of `mesh` in a square wall, which take turns with the builder's `materials`.
fn wall(mut builder: BlobBuilder, mut mesh: PackedMesh, parts: u32, materials: u32) -> Result<Blob<Vec<u8>>> {
    for part in 0..parts {
        mesh.levels.iter_mut().for_each(|level| level.primitives[0].material = (part % materials).into());
        let position = Vec3::new((part % parts.isqrt()) as f32, (part / parts.isqrt()) as f32, 0.0);
        let (mesh, parent_from_node) =
            (builder.add_mesh("", mesh.clone()), Affine3A::from_translation(position).to_cols_array_2d());
        builder.add_node(Node {
            name: Default::default(),
            parent: None.into(),
            mesh: mesh.into(),
            parent_from_node,
        });
    }
    Ok(Blob::open(builder.to_bytes()?)?)
}

/// One ball, whose levels have the errors of their facets.
pub fn dense_ball() -> Result<Blob<Vec<u8>>> {
    let mut mesh = ball(128)?;
    for (level, number) in mesh.levels.iter_mut().zip(0..).skip(1) {
        level.error = 0.4 * (1.0 - (std::f32::consts::PI / (128 >> number).max(3) as f32).cos().powi(2));
        level.switch_error = level.error;
    }
    let mut builder = BlobBuilder::new();
    builder.add_material(Material::default());
    wall(builder, mesh, 1, 1)
}

/// Small distinct meshes.
pub fn many_parts(parts: u32, materials: u32) -> Result<Blob<Vec<u8>>> {
    let mut builder = BlobBuilder::new();
    for index in 0..materials {
        builder.add_material(Material { roughness: index as f32 / materials as f32, ..Default::default() });
    }
    wall(builder, ball(8)?, parts, materials)
}

/// 100 MB: a hundred meshes, and six materials with a texture of 2048x2048 each.
pub fn large() -> Result<Blob<Vec<u8>>> {
    let (mut builder, format, side) = (BlobBuilder::new(), TextureFormat::Bc7Srgb, 2048);
    let shape =
        Texture { name: Default::default(), format, width: side, height: side, mip_count: 12, offset: 0 };
    for _ in 0..6 {
        let (mips, mut material) =
            (shape.mips().map(|mip| vec![0x40; mip.range.len()]).collect(), Material::default());
        material.base_color_texture.texture = builder.add_texture("", format, [side; 2], mips)?.into();
        builder.add_material(material);
    }
    wall(builder, ball(128)?, 100, 6)
}
