//! Skins and clips as glTF.

use serde_json::{Value, json};
use wsg_formats::{Interpolation, Joint, Property};

use super::document::{Document, pruned};
use crate::Model;
use crate::model::{Track, unit_rotation};

pub(super) fn write_all(document: &mut Document, model: &Model) {
    for skin in &model.skins {
        let matrix = |joint: &Joint| {
            let [x, y, z, [tx, ty, tz]] = joint.joint_from_mesh;
            let [x, y, z] = [x, y, z].map(|[a, b, c]| [a, b, c, 0.0]);
            bytemuck::cast::<_, [f32; 16]>([x, y, z, [tx, ty, tz, 1.0]])
        };
        let matrices = document.add_floats(&skin.joints.iter().map(matrix).collect::<Vec<_>>(), None);
        let joints: Vec<_> = skin.joints.iter().map(|joint| joint.node).collect();
        document.push(
            "skins",
            pruned(json!({ "name": skin.name, "joints": joints, "inverseBindMatrices": matrices })),
        );
    }
    for clip in &model.clips {
        let write = |(sampler, track): (usize, &Track)| {
            let path = match track.property {
                Property::Translation => "translation",
                Property::Rotation => "rotation",
                Property::Scale => "scale",
                Property::Weights => "weights",
            };
            (
                sampler_json(document, track),
                json!({ "sampler": sampler, "target": { "node": track.node, "path": path } }),
            )
        };
        let (samplers, channels): (Vec<_>, Vec<_>) = clip.tracks.iter().enumerate().map(write).unzip();
        document.push(
            "animations",
            pruned(json!({ "name": clip.name, "samplers": samplers, "channels": channels })),
        );
    }
}

fn sampler_json(document: &mut Document, track: &Track) -> Value {
    // glTF has no two keys at one time, so a jump takes the least time that there is.
    let rising = track.times.iter().scan(-1.0_f32, |last, &time| {
        *last = if time > *last { time } else { last.next_up() };
        Some([*last])
    });
    let input = document.add_bounded_floats(&rising.collect::<Vec<_>>(), None);
    let output = match track.property {
        Property::Weights => document.add_floats(track.values.as_chunks::<1>().0, None),
        Property::Translation | Property::Scale => document.add_floats(track.values.as_chunks::<3>().0, None),
        Property::Rotation => {
            let as_written = |(at, &rotation): (usize, &[f32; 4])| {
                let is_tangent = track.interpolation == Interpolation::Cubic && at % 3 != 1;
                let is_unit = (rotation.iter().map(|value| value * value).sum::<f32>() - 1.0).abs() < 1e-3;
                if is_tangent || is_unit {
                    rotation
                } else {
                    unit_rotation(rotation).to_array().map(|value| value as f32)
                }
            };
            document.add_floats(
                &track.values.as_chunks().0.iter().enumerate().map(as_written).collect::<Vec<_>>(),
                None,
            )
        }
    };
    let interpolation = match track.interpolation {
        Interpolation::Step => "STEP",
        Interpolation::Linear => "LINEAR",
        Interpolation::Cubic => "CUBICSPLINE",
    };
    json!({ "input": input, "output": output, "interpolation": interpolation })
}
