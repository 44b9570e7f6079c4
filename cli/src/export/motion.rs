//! Skins and clips as glTF.

use gltf::json::animation::{self, Channel, Sampler, Target};
use gltf::json::validation::Checked::Valid;
use gltf::json::{Animation, Index, Root, Skin};
use wsg_formats::{Interpolation, Joint, Property};

use super::binary::Binary;
use super::name_of;
use crate::Model;
use crate::model::{Track, unit_rotation};

pub(super) fn write_all(root: &mut Root, binary: &mut Binary, model: &Model) {
    for skin in &model.skins {
        let matrices: Vec<_> = skin.joints.iter().map(inverse_bind_matrix).collect();
        root.push(Skin {
            name: name_of(&skin.name),
            joints: skin.joints.iter().map(|joint| Index::new(joint.node)).collect(),
            inverse_bind_matrices: Some(binary.add(&matrices, None)),
            skeleton: None,
            extensions: None,
            extras: None,
        });
    }
    for clip in &model.clips {
        root.push(Animation {
            name: name_of(&clip.name),
            samplers: clip.tracks.iter().map(|track| write_sampler(binary, track)).collect(),
            channels: (0..).map(Index::new).zip(&clip.tracks).map(channel).collect(),
            extensions: None,
            extras: None,
        });
    }
}

fn inverse_bind_matrix(joint: &Joint) -> [f32; 16] {
    let [x, y, z, [tx, ty, tz]] = joint.joint_from_mesh;
    let [x, y, z] = [x, y, z].map(|[a, b, c]| [a, b, c, 0.0]);
    bytemuck::cast([x, y, z, [tx, ty, tz, 1.0]])
}

fn channel((sampler, track): (Index<Sampler>, &Track)) -> Channel {
    let path = match track.property {
        Property::Translation => animation::Property::Translation,
        Property::Rotation => animation::Property::Rotation,
        Property::Scale => animation::Property::Scale,
        Property::Weights => animation::Property::MorphTargetWeights,
    };
    let target = Target { node: Index::new(track.node), path: Valid(path), extensions: None, extras: None };
    Channel { sampler, target, extensions: None, extras: None }
}

fn write_sampler(binary: &mut Binary, track: &Track) -> Sampler {
    // glTF has no two keys at one time, so a jump takes the least time that there is.
    let rising = track.times.iter().scan(-1.0_f32, |last, &time| {
        *last = if time > *last { time } else { last.next_up() };
        Some([*last])
    });
    let input = binary.add_bounded(&rising.collect::<Vec<_>>(), None);
    let output = match track.property {
        Property::Weights => binary.add(track.values.as_chunks::<1>().0, None),
        Property::Translation | Property::Scale => binary.add(track.values.as_chunks::<3>().0, None),
        Property::Rotation => binary.add(&unit_rotations(track), None),
    };
    let interpolation = match track.interpolation {
        Interpolation::Step => animation::Interpolation::Step,
        Interpolation::Linear => animation::Interpolation::Linear,
        Interpolation::Cubic => animation::Interpolation::CubicSpline,
    };
    Sampler { input, output, interpolation: Valid(interpolation), extensions: None, extras: None }
}

/// A track's quaternions, at the unit length that glTF asks of all but a spline's tangents.
fn unit_rotations(track: &Track) -> Vec<[f32; 4]> {
    let as_written = |(at, &rotation): (usize, &[f32; 4])| {
        let is_tangent = track.interpolation == Interpolation::Cubic && at % 3 != 1;
        let is_unit = (rotation.iter().map(|value| value * value).sum::<f32>() - 1.0).abs() < 1e-3;
        if is_tangent || is_unit {
            rotation
        } else {
            unit_rotation(rotation).to_array().map(|value| value as f32)
        }
    };
    track.values.as_chunks().0.iter().enumerate().map(as_written).collect()
}
