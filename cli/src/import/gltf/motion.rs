//! Skins and animations.

use std::collections::HashSet;

use wsg_formats::{Interpolation, Joint, Node, Property};

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::scene::affine_columns;
use super::schema::{self, Whole};
use crate::Model;
use crate::error::{Fallible, Locate, fail, label};
use crate::limits::{MAX_JOINTS, check_count};
use crate::model::{Clip, Skin, Track};

pub(super) fn read_all(buffers: &Buffers, model: &mut Model) -> Fallible<()> {
    for (index, source) in buffers.document.skins.iter().enumerate() {
        let name = source.name.clone().unwrap_or_default();
        let joints = read_joints(buffers, source).at(|| label("skin", index, &name))?;
        model.skins.push(Skin { name, joints });
    }
    for (index, source) in buffers.document.animations.iter().enumerate() {
        let name = source.name.clone().unwrap_or_default();
        let context = label("animation", index, &name);
        let (mut tracks, mut targets) = (Vec::new(), HashSet::new());
        for (number, channel) in source.channels.iter().enumerate() {
            match read_track(buffers, model, source, channel).at(|| format!("{context}, channel {number}"))? {
                Ok(track) if targets.insert((track.node, track.property)) => tracks.push(track),
                Ok(_) => model
                    .warnings
                    .add_at("a second channel for the same node and property is left out", &context),
                Err(remark) => model.warnings.add_at(remark, &context),
            }
        }
        let start = tracks.iter().map(|track| track.times[0]).fold(0.0, f32::min);
        if start < 0.0 {
            model.warnings.add_at("an animation that starts before time 0 is moved to start there", &context);
            tracks.iter_mut().flat_map(|track| &mut track.times).for_each(|time| *time -= start);
        }
        model.clips.push(Clip { name, tracks });
    }
    Ok(())
}

fn read_joints(buffers: &Buffers, source: &schema::Skin) -> Fallible<Vec<Joint>> {
    check_count("joints", source.joints.len(), MAX_JOINTS)?;
    if source.joints.is_empty() {
        fail!("it has no joints");
    }
    let matrices = source.inverse_bind_matrices.map(|index| finite_floats::<16>(buffers, index));
    let matrices = matrices.transpose().at(|| "inverseBindMatrices")?;
    if let Some(count) = matrices.as_ref().map(Vec::len).filter(|&count| count < source.joints.len()) {
        fail!("it has {} joints, but {count} inverse bind matrices", source.joints.len());
    }
    let joint = |(at, node): (usize, &Whole)| {
        node.of(&buffers.document.nodes, "node")?;
        let joint_from_mesh =
            matrices.as_ref().map_or(Node::default().parent_from_node, |all| affine_columns(all[at]));
        Ok(Joint { node: node.0 as u32, joint_from_mesh })
    };
    source.joints.iter().enumerate().map(joint).collect()
}

fn finite_floats<const N: usize>(buffers: &Buffers, index: Whole) -> Fallible<Vec<[f32; N]>> {
    let values = Accessor::open(buffers, index)?.floats::<N>(None)?;
    // The bound lets times be moved, and values be added, without overflow.
    if !values.as_flattened().iter().all(|value| value.abs() < 1e30) {
        fail!("accessor {} holds NaN or infinity", index.0);
    }
    Ok(values)
}

/// The track, or why it is left out.
fn read_track(
    buffers: &Buffers,
    model: &Model,
    animation: &schema::Animation,
    channel: &schema::Channel,
) -> Fallible<Result<Track, &'static str>> {
    const NOT_A_NODE: &str = "animations of anything but a node's transform or morph weights are left out";
    let Some(node) = channel.target.node else { return Ok(Err(NOT_A_NODE)) };
    let mesh = node.of(&model.nodes, "node")?.mesh;
    let target_count = mesh.map_or(0, |mesh| model.meshes[mesh as usize].morph_targets.len());
    let sampler = channel.sampler.of(&animation.samplers, "sampler")?;
    let (property, width, values) = match channel.target.path.as_str() {
        "translation" => {
            (Property::Translation, 3, finite_floats::<3>(buffers, sampler.output)?.into_flattened())
        }
        "rotation" => (Property::Rotation, 4, finite_floats::<4>(buffers, sampler.output)?.into_flattened()),
        "scale" => (Property::Scale, 3, finite_floats::<3>(buffers, sampler.output)?.into_flattened()),
        "weights" if target_count == 0 => {
            return Ok(Err("weights of a node without morph targets are left out"));
        }
        "weights" => {
            (Property::Weights, target_count, finite_floats::<1>(buffers, sampler.output)?.into_flattened())
        }
        _ => return Ok(Err(NOT_A_NODE)),
    };
    let (interpolation, values_per_key) = match sampler.interpolation.as_deref() {
        Some("STEP") => (Interpolation::Step, 1),
        Some("LINEAR") | None => (Interpolation::Linear, 1),
        Some("CUBICSPLINE") => (Interpolation::Cubic, 3),
        Some(other) => fail!("{other} is not an interpolation"),
    };
    let times = finite_floats::<1>(buffers, sampler.input)?.into_flattened();
    if let Some(key) = times.array_windows().position(|[before, after]| after < before) {
        fail!(
            "its key times are out of order: key {} at {} s follows {} s",
            key + 1,
            times[key + 1],
            times[key]
        );
    }
    if values.len() != times.len() * values_per_key * width {
        fail!(
            "its {} keys need {} numbers, but it has {}",
            times.len(),
            times.len() * values_per_key * width,
            values.len()
        );
    }
    let node = node.0 as u32;
    Ok(match (times.len(), interpolation) {
        (0, _) => Err("channels without keys are left out"),
        // One key makes no spline, and glTF forbids calling it one.
        (1, Interpolation::Cubic) => Ok(Track {
            node,
            property,
            interpolation: Interpolation::Step,
            times,
            values: values[width..2 * width].to_vec(),
        }),
        _ => Ok(Track { node, property, interpolation, times, values }),
    })
}
