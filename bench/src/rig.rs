//! A character of many small meshes on one rig, as modular clothing and armour are made.

use glam::{Mat4, Quat, Vec3, dvec3, vec3};
use serde_json::{Value, json};
use wsg_testdata::{Gltf, noise, surface};

use crate::{Fallible, bakes};

const MESHES: usize = 200;
const LIMBS: usize = 10;
const JOINTS_PER_LIMB: usize = 10;
const CLIPS: usize = 20;
const KEYS: usize = 31;

pub fn table(threads: &[usize]) -> Fallible {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("200 meshes on one rig.glb");
    std::fs::write(&file, modular_character())?;
    bakes::table(&[file], threads)
}

/// A `.glb` with 200 tubes of 192 triangles, each across one of 100 joints, and 20 clips that turn every joint.
fn modular_character() -> Vec<u8> {
    let mut gltf = Gltf::default();
    let joints = 0..LIMBS * JOINTS_PER_LIMB;
    let origin = |joint: usize| vec3((joint / JOINTS_PER_LIMB) as f32, (joint % JOINTS_PER_LIMB) as f32, 0.0);
    for joint in joints.clone() {
        let step = joint % JOINTS_PER_LIMB;
        let mut node = json!({ "translation": if step == 0 { origin(joint) } else { Vec3::Y }.to_array() });
        if step + 1 < JOINTS_PER_LIMB {
            node["children"] = json!([joint + 1]);
        }
        _ = if step == 0 { gltf.root(node) } else { gltf.push("nodes", node) };
    }
    let binds: Vec<_> =
        joints.clone().map(|it| Mat4::from_translation(-origin(it)).to_cols_array()).collect();
    let binds = gltf.floats(&binds);
    gltf.push("skins", json!({ "joints": joints.clone().collect::<Vec<_>>(), "inverseBindMatrices": binds }));

    for part in 0..MESHES {
        let joint = part % LIMBS * JOINTS_PER_LIMB + 1 + part / LIMBS % (JOINTS_PER_LIMB - 1);
        add_tube(&mut gltf, joint, origin(joint), 0.1 + 0.001 * part as f64);
    }
    let times = gltf.floats(&std::array::from_fn::<_, KEYS, _>(|key| [key as f32 / 30.0]));
    for clip in 0..CLIPS {
        let mut sampler = |joint: usize| {
            let turn = |key: usize| {
                let phase =
                    |axis: usize| (3 * (clip * joints.len() + joint) + axis) as f32 + key as f32 * 0.2;
                Quat::from_scaled_axis(Vec3::from([0, 1, 2].map(|axis| 0.4 * phase(axis).sin()))).to_array()
            };
            json!({ "input": times, "output": gltf.floats(&std::array::from_fn::<_, KEYS, _>(turn)) })
        };
        let samplers: Value = joints.clone().map(&mut sampler).collect();
        let channel = |joint| json!({ "sampler": joint, "target": { "node": joint, "path": "rotation" } });
        let channels: Value = joints.clone().map(channel).collect();
        gltf.push("animations", json!({ "samplers": samplers, "channels": channels }));
    }
    gltf.glb()
}

/// A lumpy tube around `center`, whose weight passes from the joint before to `joint`.
fn add_tube(gltf: &mut Gltf, joint: usize, center: Vec3, radius: f64) {
    let tube = surface([8, 12], |u, v| {
        let (sin, cos) = (u * std::f64::consts::TAU).sin_cos();
        let radius = radius * (1.0 + 0.3 * noise(u, v, 4));
        center.as_dvec3() + dvec3(radius * sin, 0.8 * (v - 0.5), radius * cos)
    });
    let shares = tube.positions.iter().map(|point| (2.0 * (point[1] - center.y) + 0.5).clamp(0.0, 1.0));
    let weights: Vec<_> = shares.map(|share| [1.0 - share, share, 0.0, 0.0]).collect();
    let joints = gltf.accessor(&vec![[joint as u8 - 1, joint as u8, 0, 0]; weights.len()], 5121);
    let (weights, mesh) = (gltf.floats(&weights), gltf.mesh("", &[(&tube, None)]));
    let attributes = &mut gltf.json["meshes"][mesh]["primitives"][0]["attributes"];
    (attributes["JOINTS_0"], attributes["WEIGHTS_0"]) = (joints.into(), weights.into());
    gltf.root(json!({ "mesh": mesh, "skin": 0 }));
}
