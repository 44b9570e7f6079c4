//! Small models, each for one feature.

use glam::{DVec3, Vec3, dvec3};
use serde_json::json;
use wsg_geometry::Geometry;

use crate::Gltf;
use crate::paint::{self, noise, png};
use crate::surface::{around, cos, sin, surface};

/// One unit square of hills, coloured by height. Tiles of neighbouring `column`s meet when placed a unit apart.
pub fn terrain_tile(column: u32, quads: u32) -> Geometry {
    let height = |u: f64, v: f64| {
        0.3 * noise((u + f64::from(column)) / 4.0, v / 4.0, 9) + 0.04 * sin(2.0 * u + 3.0 * v)
    };
    let mut tile = surface([quads; 2], |u, v| dvec3(u, height(u, v), -v));
    let color = |point: &[f32; 3]| {
        Vec3::new(0.05, 0.2, 0.03)
            .lerp(Vec3::new(0.5, 0.42, 0.3), point[1].max(0.0) * 3.0)
            .extend(1.0)
            .to_array()
    };
    (tile.uv0, tile.colors) = (None, Some(tile.positions.iter().map(color).collect()));
    tile
}

/// Two tiles that share a border.
pub fn terrain() -> Gltf {
    let mut gltf = Gltf::default();
    let ground =
        gltf.push("materials", json!({ "name": "ground", "pbrMetallicRoughness": { "metallicFactor": 0 } }));
    for (column, name) in [(0, "west"), (1, "east")] {
        let mesh = gltf.mesh(name, &[(&terrain_tile(column, 16), Some(ground))]);
        gltf.root(json!({ "name": name, "mesh": mesh, "translation": [column, 0, 0] }));
    }
    gltf
}

/// A closed lump of 8 × 4^`subdivisions` triangles, with positions only.
pub fn rock(subdivisions: u32) -> Geometry {
    let mut points = vec![DVec3::X, DVec3::Y, DVec3::Z, -DVec3::X, -DVec3::Y, -DVec3::Z];
    let mut faces =
        vec![[0, 1, 2], [1, 3, 2], [3, 4, 2], [4, 0, 2], [1, 0, 5], [3, 1, 5], [4, 3, 5], [0, 4, 5]];
    for _ in 0..subdivisions {
        let mut midpoints = std::collections::HashMap::new();
        let mut between = |a: u32, b: u32| {
            *midpoints.entry((a.min(b), a.max(b))).or_insert_with(|| {
                points.push((points[a as usize] + points[b as usize]).normalize());
                points.len() as u32 - 1
            })
        };
        let split = |[a, b, c]: [u32; 3]| {
            let [ab, bc, ca] = [between(a, b), between(b, c), between(c, a)];
            [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]
        };
        faces = faces.into_iter().flat_map(split).collect();
    }
    let lumps = |p: DVec3| 1.0 + 0.15 * sin(0.7 * p.x + 0.3) * cos(0.6 * p.y) + 0.05 * sin(1.9 * p.z + p.x);
    Geometry::new(
        points.iter().map(|&point| (point * lumps(point)).as_vec3().to_array()).collect(),
        faces.into_flattened(),
    )
}

/// An artist's two levels, named by the common convention.
pub fn rock_with_levels() -> Gltf {
    let mut gltf = Gltf::default();
    for (name, subdivisions) in [("rock_LOD0", 4), ("rock_LOD1", 3)] {
        let mesh = gltf.mesh(name, &[(&rock(subdivisions), None)]);
        gltf.root(json!({ "name": name, "mesh": mesh }));
    }
    gltf
}

/// One alpha-tested frond, placed five times by `EXT_mesh_gpu_instancing`.
pub fn fern() -> Gltf {
    let mut gltf = Gltf::default();
    let pbr =
        json!({ "baseColorTexture": gltf.texture("frond", &png(64, paint::frond)), "metallicFactor": 0 });
    let leaf = gltf.push(
        "materials",
        json!({ "name": "leaf", "pbrMetallicRoughness": pbr, "alphaMode": "MASK", "doubleSided": true }),
    );
    let frond = surface([4, 12], |u, v| {
        dvec3(0.4 * (u - 0.5), 0.6 * sin(0.33 * v) - 0.2 * (u - 0.5) * (u - 0.5), -0.9 * v)
    });
    let mesh = gltf.mesh("frond", &[(&frond, Some(leaf))]);
    let rotations =
        gltf.floats(&[0.0, 0.1, 0.2, 0.3, 0.4].map(|half| [0.0, sin(half) as f32, 0.0, cos(half) as f32]));
    let instancing = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "ROTATION": rotations } } });
    gltf.root(json!({ "name": "fern", "mesh": mesh, "extensions": instancing }));
    gltf.json["extensionsUsed"] = json!(["EXT_mesh_gpu_instancing"]);
    gltf
}

/// An upright tube, 2 long, with two joints and a morph target that raises a muscle by 0.15.
/// Its clips bend the elbow by 90 degrees (linear), flex the muscle (cubic) and hop (step).
pub fn arm() -> Gltf {
    let mut gltf = Gltf::default();
    let mut tube = surface([16, 32], |u, v| around(u, 0.2, 2.0 * v));
    tube.uv0 = None;
    let skin = json!({ "name": "skin", "doubleSided": true, "pbrMetallicRoughness": { "baseColorFactor": [0.8, 0.4, 0.25, 1.0], "metallicFactor": 0 } });
    let skin = gltf.push("materials", skin);
    let mesh = gltf.mesh("arm", &[(&tube, Some(skin))]);

    let forearm_share = |point: &[f32; 3]| ((point[1] - 0.75) * 2.0).clamp(0.0, 1.0);
    let weights: Vec<_> =
        tube.positions.iter().map(forearm_share).map(|share| [1.0 - share, share, 0.0, 0.0]).collect();
    let joints: Vec<_> = weights.iter().map(|weights| [0, u8::from(weights[1] > 0.0), 0, 0]).collect();
    let swell = |&[x, y, z]: &[f32; 3]| {
        [0.15 * libm::expf(-30.0 * Vec3::new(x - 0.2, y - 0.5, z).length_squared()), 0.0, 0.0]
    };
    let muscle = gltf.floats(&tube.positions.iter().map(swell).collect::<Vec<_>>());
    let (joints, weights) = (gltf.accessor(&joints, 5121), gltf.floats(&weights));
    let primitive = &mut gltf.json["meshes"][mesh]["primitives"][0];
    (primitive["attributes"]["JOINTS_0"], primitive["attributes"]["WEIGHTS_0"]) =
        (joints.into(), weights.into());
    primitive["targets"] = json!([{ "POSITION": muscle }]);
    gltf.json["meshes"][mesh]["extras"] = json!({ "targetNames": ["muscle"] });

    let arm = gltf.root(json!({ "name": "arm", "mesh": mesh, "skin": 0 }));
    let elbow = gltf.push("nodes", json!({ "name": "elbow", "translation": [0, 1, 0] }));
    let shoulder = gltf.root(json!({ "name": "shoulder", "children": [elbow] }));
    let inverse_binds =
        gltf.floats(&[0.0, -1.0].map(|y| glam::Mat4::from_translation(Vec3::Y * y).to_cols_array()));
    gltf.push(
        "skins",
        json!({ "name": "rig", "joints": [shoulder, elbow], "inverseBindMatrices": inverse_binds }),
    );

    let times = gltf.floats(&[[0.0], [1.0], [2.0]]);
    let bends = gltf.floats(&[0.0, -0.125, 0.0].map(|half| [0.0, 0.0, sin(half) as f32, cos(half) as f32]));
    let flexes = gltf.floats(&[0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0].map(|value| [value]));
    let hops = gltf.floats(&[[0.0; 3], [0.0, 0.5, 0.0], [0.0; 3]]);
    for (name, node, path, output, interpolation) in [
        ("bend", elbow, "rotation", bends, "LINEAR"),
        ("flex", arm, "weights", flexes, "CUBICSPLINE"),
        ("hop", shoulder, "translation", hops, "STEP"),
    ] {
        let sampler = json!({ "input": times, "output": output, "interpolation": interpolation });
        let channel = json!({ "sampler": 0, "target": { "node": node, "path": path } });
        gltf.push("animations", json!({ "name": name, "samplers": [sampler], "channels": [channel] }));
    }
    gltf
}

/// Two triangles whose material has `image`, of any format, as its base colour.
pub fn textured_square(image: &[u8]) -> Gltf {
    let mut gltf = Gltf::of(&surface([1, 1], |u, v| dvec3(u, v, 0.0)));
    let pbr = json!({ "baseColorTexture": gltf.texture("picture", image) });
    gltf.json["meshes"][0]["primitives"][0]["material"] =
        gltf.push("materials", json!({ "pbrMetallicRoughness": pbr })).into();
    gltf
}
