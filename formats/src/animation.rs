//! Skins, the nodes that they and clips act on, and the clips.

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};

use crate::{Name, OptionalIndex};

/// A list of joints. As in glTF, a skinned mesh is placed by its joints alone, not by its own node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Skin {
    /// The source's name for it.
    pub name: Name,
    /// Where its joints start in the table of joints.
    pub first_joint: u32,
    /// How many it has.
    pub joint_count: u32,
}

/// A joint of a skin.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Joint {
    /// The node that it follows.
    pub node: u32,
    /// The inverse bind matrix, by columns: the x, y and z axes, then the translation.
    pub joint_from_mesh: [[f32; 3]; 4],
}

/// A node's transform in the parts that clips replace.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RestPose {
    /// Applied last.
    pub translation: [f32; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    /// Applied first.
    pub scale: [f32; 3],
}

impl Default for RestPose {
    fn default() -> Self {
        Self { translation: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] }
    }
}

/// What a node needs besides its [`Node`](crate::Node) if it has a skin or its own morph weights, or if a clip acts on it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Rig {
    /// The node's index.
    pub node: u32,
    /// The skin of its mesh.
    pub skin: OptionalIndex,
    /// The same transform as the node's.
    pub rest: RestPose,
    /// Where its morph weights start in the table of numbers.
    pub first_weight: u32,
    /// Its mesh's number of targets, or 0 to use their own weights.
    pub weight_count: u32,
}

/// A named animation.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Clip {
    /// The source's name for it.
    pub name: Name,
    /// Where its tracks start in the table of tracks.
    pub first_track: u32,
    /// How many it has.
    pub track_count: u32,
    /// The time of its last key, in seconds.
    pub duration: f32,
}

/// What a track sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
pub enum Property {
    /// Three numbers.
    Translation = 0,
    /// A quaternion.
    Rotation = 1,
    /// Three numbers.
    Scale = 2,
    /// One number for each morph target of the node's mesh.
    Weights = 3,
}

/// What happens between keys, as in glTF.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
pub enum Interpolation {
    /// Each key holds until the next.
    Step = 0,
    /// Straight, or along the shorter arc for a rotation.
    Linear = 1,
    /// A Hermite spline. Each key has an incoming tangent, a value and an outgoing tangent.
    Cubic = 2,
}

impl Interpolation {
    pub(crate) fn values_per_key(self) -> usize {
        if self == Self::Cubic { 3 } else { 1 }
    }
}

/// The keys of one property of one node, in the table of numbers: all times, then all values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(crate) struct TrackRecord {
    pub node: u32,
    pub property: Property,
    pub interpolation: Interpolation,
    pub first_number: u32,
    pub key_count: u32,
    pub value_count: u32,
}

/// The keys of one property of one node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Track<'a> {
    /// The node's index. It has a [`Rig`].
    pub node: u32,
    /// What is set.
    pub property: Property,
    /// What happens between keys.
    pub interpolation: Interpolation,
    /// In seconds, from 0, never falling. At least one.
    pub times: &'a [f32],
    /// Key by key.
    pub values: &'a [f32],
}

impl Track<'_> {
    /// How many numbers the property has.
    pub fn width(&self) -> usize {
        self.values.len() / (self.times.len() * self.interpolation.values_per_key()).max(1)
    }

    /// Writes the value at `time` to `value`, the same on every CPU. Before the first key and after the last, that key holds.
    ///
    /// # Panics
    /// If there is no key, or `value` is not [`width`](Self::width) long.
    pub fn sample(&self, time: f32, value: &mut [f32]) {
        let (width, per_key) = (self.width(), self.interpolation.values_per_key());
        let part = |key: usize, part: usize| &self.values[(key * per_key + part) * width..][..width];
        let after = self.times.partition_point(|&key| key <= time);
        let before = after.saturating_sub(1);
        let from = part(before, per_key / 2);
        value.copy_from_slice(from);
        if (1..self.times.len()).contains(&after) && self.interpolation != Interpolation::Step {
            let (to, span) = (part(after, per_key / 2), self.times[after] - self.times[before]);
            let t = (time - self.times[before]) / span;
            if self.interpolation == Interpolation::Cubic {
                let (leaving, arriving, s) = (part(before, 2), part(after, 0), 1.0 - t);
                let ease = t * t * (3.0 - 2.0 * t);
                for (i, value) in value.iter_mut().enumerate() {
                    *value += ease * (to[i] - from[i]) + span * t * s * (s * leaving[i] - t * arriving[i]);
                }
            } else {
                let shares =
                    if self.property == Property::Rotation { arc_shares(from, to, t) } else { [1.0 - t, t] };
                value.iter_mut().zip(to).for_each(|(value, to)| *value = *value * shares[0] + to * shares[1]);
            }
        }
        if self.property == Property::Rotation {
            let length = dot(value, value).sqrt();
            value
                .iter_mut()
                .enumerate()
                .for_each(|(i, v)| *v = if length.is_normal() { *v / length } else { f32::from(i == 3) });
        }
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The shares of two quaternions, up to a common factor, at `t` along the shorter arc between them.
fn arc_shares(from: &[f32], to: &[f32], t: f32) -> [f32; 2] {
    let cosine = dot(from, to);
    let [a, b] = match cosine.abs() {
        0.9999.. => [1.0 - t, t],
        cosine => [1.0 - t, t].map(|share| libm::sinf(share * libm::acosf(cosine))),
    };
    [a, b.copysign(cosine)]
}
