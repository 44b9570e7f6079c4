//! Writing the optional sections for motion: deformation, skins and clips.

use super::{BlobBuilder, push};
use crate::animation::TrackRecord;
use crate::{
    Clip, Joint, JointBounds, MeshDeformation, MorphTarget, PackedDeformation, PackedMorphTarget,
    PrimitiveDeformation, RestPose, Rig, Skin, Tag, Track,
};

impl BlobBuilder {
    /// For the mesh that is added next.
    pub(super) fn add_mesh_deformation(
        &mut self,
        targets: &[PackedMorphTarget],
        joint_bounds: &[JointBounds],
    ) {
        if targets.is_empty() && joint_bounds.is_empty() {
            return;
        }
        self.tables.mesh_deformations.push(MeshDeformation {
            mesh: self.tables.meshes.len() as u32,
            first_target: self.tables.morph_targets.len() as u32,
            target_count: targets.len() as u32,
            first_joint: self.tables.joint_bounds.len() as u32,
            joint_count: joint_bounds.len() as u32,
        });
        self.tables.joint_bounds.extend(joint_bounds);
        for &PackedMorphTarget { ref name, weight, reach } in targets {
            let name = self.add_name(name);
            self.tables.morph_targets.push(MorphTarget { name, weight, reach });
        }
    }

    /// For the primitive that is added next.
    pub(super) fn add_primitive_deformation(&mut self, packed: &PackedDeformation, vertex_count: usize) {
        if packed.influences.is_empty() && packed.morph_offsets.is_empty() {
            return;
        }
        let mut add = |bytes: &[u8]| {
            let offset = self.deformation.push(bytes.to_vec(), 4);
            self.narrow(Tag::DEFORMATION, offset / 4)
        };
        let mut record = PrimitiveDeformation {
            first_influence_word: add(bytemuck::cast_slice(&packed.influences)),
            first_morph_word: add(bytemuck::cast_slice(&packed.morph_offsets)),
            primitive: self.tables.primitives.len() as u32,
            flags: (u32::from(!packed.influences.is_empty()) * PrimitiveDeformation::SKINNED)
                | (u32::from(packed.morph_normals) * PrimitiveDeformation::MORPH_NORMALS)
                | (u32::from(packed.morph_tangents) * PrimitiveDeformation::MORPH_TANGENTS),
            target_count: 0,
        };
        record.target_count =
            (packed.morph_offsets.len() / (record.morph_stride() * vertex_count).max(1)) as u32;
        self.tables.primitive_deformations.push(record);
    }

    /// Appends a skin.
    pub fn add_skin(&mut self, name: &str, joints: &[Joint]) -> u32 {
        let first_joint = self.tables.joints.len() as u32;
        self.tables.joints.extend(joints);
        let skin = Skin { name: self.add_name(name), first_joint, joint_count: joints.len() as u32 };
        push(&mut self.tables.skins, skin)
    }

    fn add_numbers(&mut self, numbers: &[f32]) -> u32 {
        let first = self.tables.numbers.len() as u32;
        self.tables.numbers.extend(numbers);
        self.narrow(Tag::NUMBERS, self.tables.numbers.len());
        first
    }

    /// Gives a node its [`Rig`]. Nodes must come in rising order. `weights` may be empty.
    pub fn add_rig(&mut self, node: u32, rest: RestPose, skin: Option<u32>, weights: &[f32]) {
        let first_weight = self.add_numbers(weights);
        self.tables.rigs.push(Rig {
            node,
            skin: skin.into(),
            rest,
            first_weight,
            weight_count: weights.len() as u32,
        });
    }

    /// Appends a clip. Each node that it acts on needs a rig.
    pub fn add_clip(&mut self, name: &str, tracks: &[Track]) -> u32 {
        let clip = Clip {
            name: self.add_name(name),
            first_track: self.tables.tracks.len() as u32,
            track_count: tracks.len() as u32,
            duration: tracks
                .iter()
                .filter_map(|track| track.times.last())
                .fold(0.0, |end, &time| if time > end { time } else { end }),
        };
        for &Track { node, property, interpolation, times, values } in tracks {
            let first_number = self.add_numbers(times);
            self.add_numbers(values);
            let (key_count, value_count) = (times.len() as u32, values.len() as u32);
            self.tables.tracks.push(TrackRecord {
                node,
                property,
                interpolation,
                first_number,
                key_count,
                value_count,
            });
        }
        push(&mut self.tables.clips, clip)
    }
}
