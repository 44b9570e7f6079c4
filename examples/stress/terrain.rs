//! A generated terrain with a vertex every unit, written as glTF and baked with default settings.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::{Value, json};
use wsg_runtime::glam::{IVec2, Vec2, Vec3};

const WIDEST_HILL: f32 = 1024.0;
const OCTAVES: i32 = 9;

/// Smooth noise from 0 to 1, with a new value at each whole coordinate.
fn noise(point: Vec2) -> f32 {
    let (cell, within) = (point.floor().as_ivec2(), point.fract_gl());
    let corner = |x, y| {
        let IVec2 { x, y } = cell + IVec2::new(x, y);
        fastrand::Rng::with_seed((x as u64) << 32 ^ u64::from(y as u32)).f32()
    };
    let eased = within * within * (3.0 - 2.0 * within);
    let row = |y| corner(0, y) + (corner(1, y) - corner(0, y)) * eased.x;
    row(0) + (row(1) - row(0)) * eased.y
}

pub fn height(x: f32, z: f32) -> f32 {
    // Each octave is turned, so that their grids do not line up.
    let octave = |number: i32| {
        let width = WIDEST_HILL / 2_f32.powi(number);
        (noise(Vec2::from_angle(number as f32).rotate(Vec2::new(x, z)) / width) - 0.5) * width * 0.28
    };
    (0..OCTAVES).map(octave).sum()
}

/// The cells along a side of a terrain of about this many triangles, cut into `tiles` by `tiles` meshes.
pub fn side(triangles: u64, tiles: u32) -> u32 {
    ((triangles as f64 / 2.0).sqrt().ceil() as u32).max(1).next_multiple_of(tiles)
}

/// Positions and normals of a square of `cells` from `corner` on.
fn vertices(corner: Vec2, cells: u32) -> Vec<[Vec3; 2]> {
    let vertex = |index: u32| {
        let Vec2 { x, y: z } = corner + Vec2::new((index % (cells + 1)) as f32, (index / (cells + 1)) as f32);
        let y = height(x, z);
        let normal = Vec3::new(y - height(x + 0.25, z), 0.25, y - height(x, z + 0.25));
        [Vec3::new(x, y, z), normal.normalize()]
    };
    (0..(cells + 1) * (cells + 1)).into_par_iter().map(vertex).collect()
}

fn indices(cells: u32) -> Vec<[u32; 6]> {
    let quad = |cell: u32| {
        let (first, row) = (cell + cell / cells, cells + 1);
        [first, first + row, first + 1, first + 1, first + row, first + row + 1]
    };
    (0..cells * cells).into_par_iter().map(quad).collect()
}

/// Writes a `.gltf` file, and its buffer beside it.
fn write_gltf(path: &Path, side: u32, tiles: u32) -> Result<()> {
    let (cells, mut buffer) =
        (side / tiles, BufWriter::new(File::create(path.with_file_name("terrain.bin"))?));
    let (mut views, mut length) = (Vec::new(), 0);
    let mut add_view = |bytes: &[u8], mut view: Value| {
        (view["buffer"], view["byteOffset"], view["byteLength"]) =
            (0.into(), length.into(), bytes.len().into());
        length += bytes.len();
        views.push(view);
        buffer.write_all(bytes).map(|()| views.len() - 1)
    };
    let view = add_view(bytemuck::cast_slice(&indices(cells)), json!({}))?;
    let mut accessors = vec![
        json!({ "bufferView": view, "componentType": 5125, "type": "SCALAR", "count": 6 * cells * cells }),
    ];
    let mut meshes = Vec::new();
    for tile in 0..tiles * tiles {
        let corner =
            Vec2::new((tile % tiles * cells) as f32, (tile / tiles * cells) as f32) - (side / 2) as f32;
        let vertices = vertices(corner, cells);
        let view = add_view(bytemuck::cast_slice(&vertices), json!({ "byteStride": 24 }))?;
        let attributes = json!({ "POSITION": accessors.len(), "NORMAL": accessors.len() + 1 });
        meshes.push(json!({ "primitives": [{ "attributes": attributes, "indices": 0, "material": 0 }] }));
        let [mut positions, normals] = [0, 12].map(|offset| {
            json!({ "bufferView": view, "byteOffset": offset, "componentType": 5126, "type": "VEC3", "count": vertices.len() })
        });
        let extreme = |pick: fn(Vec3, Vec3) -> Vec3| {
            json!(vertices.iter().map(|it| it[0]).fold(vertices[0][0], pick).to_array())
        };
        (positions["min"], positions["max"]) = (extreme(Vec3::min), extreme(Vec3::max));
        accessors.extend([positions, normals]);
    }
    buffer.flush()?;
    let soil = json!({ "baseColorFactor": [0.3, 0.29, 0.2, 1], "metallicFactor": 0, "roughnessFactor": 0.9 });
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": Vec::from_iter(0..meshes.len()) }],
        "nodes": Vec::from_iter((0..meshes.len()).map(|mesh| json!({ "mesh": mesh }))),
        "meshes": meshes,
        "materials": [{ "pbrMetallicRoughness": soil }],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{ "uri": "terrain.bin", "byteLength": length }],
    });
    Ok(std::fs::write(path, document.to_string())?)
}

pub fn bake(output: &Path, side: u32, tiles: u32) -> Result<()> {
    let (folder, start) = (tempfile::tempdir()?, std::time::Instant::now());
    let source = folder.path().join("terrain.gltf");
    write_gltf(&source, side, tiles)?;
    let generating = start.elapsed();
    wsg_bake::bake(&source, &Default::default())?.write(output)?;
    eprintln!("generated in {generating:.1?}, and baked in {:.1?}", start.elapsed() - generating);
    Ok(())
}
