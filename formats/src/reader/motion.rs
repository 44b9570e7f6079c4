//! Reading the optional sections for motion: deformation, skins and clips. In a static blob they are all empty.

use super::Blob;
use crate::reference::span;
use crate::tables::find_by_key;
use crate::{
    Bulk, Clip, FormatError, Influence, Joint, JointBounds, MeshDeformation, MorphTarget,
    PrimitiveDeformation, Rig, Skin, Track,
};

impl<B: AsRef<[u8]>> Blob<B> {
    /// The deformation section, ready for a storage buffer.
    pub fn deformation_bytes(&self) -> &[u8] {
        self.whole(Bulk::Deformation)
    }

    fn vertex_count_of(&self, deformation: &PrimitiveDeformation) -> u32 {
        self.primitives()[deformation.primitive as usize].vertex_count
    }

    /// Decodes a primitive's influences: one for each vertex, or none.
    pub fn influences_of(&self, deformation: &PrimitiveDeformation) -> Vec<Influence> {
        bytemuck::pod_collect_to_vec(
            &self.deformation_bytes()[deformation.influence_range(self.vertex_count_of(deformation))],
        )
    }

    /// Decodes a primitive's morph offsets, laid out as [`PrimitiveDeformation`] says.
    pub fn morph_offsets_of(&self, deformation: &PrimitiveDeformation) -> Vec<f32> {
        bytemuck::pod_collect_to_vec(
            &self.deformation_bytes()[deformation.morph_range(self.vertex_count_of(deformation))],
        )
    }

    pub(super) fn verify_joints(&self) -> Result<(), FormatError> {
        for mesh in &self.tables().mesh_deformations {
            for deformation in self.tables().deformed_primitives(mesh) {
                let highest =
                    self.influences_of(deformation).iter().flat_map(|influence| influence.joints).max();
                if let Some(joint) = highest.filter(|&joint| u32::from(joint) >= mesh.joint_count) {
                    let primitive = deformation.primitive as usize;
                    return Err(FormatError::JointOutOfRange {
                        primitive,
                        joint,
                        joint_count: mesh.joint_count,
                    });
                }
            }
        }
        Ok(())
    }
}

impl<B> Blob<B> {
    /// What deforms the mesh with this index, if anything does.
    pub fn mesh_deformation(&self, mesh: usize) -> Option<&MeshDeformation> {
        self.tables().mesh_deformation(mesh)
    }

    /// What deforms the primitive with this index in [`primitives`](Self::primitives), if anything does.
    pub fn primitive_deformation(&self, primitive: usize) -> Option<&PrimitiveDeformation> {
        find_by_key(&self.tables().primitive_deformations, primitive, |record| record.primitive)
    }

    /// A mesh's morph targets.
    pub fn morph_targets_of(&self, mesh: &MeshDeformation) -> &[MorphTarget] {
        &self.tables().morph_targets[span(mesh.first_target, mesh.target_count, 1)]
    }

    /// What each joint moves of a mesh.
    pub fn joint_bounds_of(&self, mesh: &MeshDeformation) -> &[JointBounds] {
        &self.tables().joint_bounds[span(mesh.first_joint, mesh.joint_count, 1)]
    }

    /// Every skin.
    pub fn skins(&self) -> &[Skin] {
        &self.tables().skins
    }

    /// A skin's joints.
    pub fn joints_of(&self, skin: &Skin) -> &[Joint] {
        &self.tables().joints[span(skin.first_joint, skin.joint_count, 1)]
    }

    /// The rig of the node with this index, if it has one.
    pub fn rig(&self, node: usize) -> Option<&Rig> {
        self.tables().rig(node)
    }

    /// A node's own morph weights; empty if it uses those of its mesh's targets.
    pub fn weights_of(&self, rig: &Rig) -> &[f32] {
        &self.tables().numbers[span(rig.first_weight, rig.weight_count, 1)]
    }

    /// Every clip.
    pub fn clips(&self) -> &[Clip] {
        &self.tables().clips
    }

    /// A clip's tracks.
    pub fn tracks_of(&self, clip: &Clip) -> impl ExactSizeIterator<Item = Track<'_>> + use<'_, B> {
        self.tables().tracks[span(clip.first_track, clip.track_count, 1)]
            .iter()
            .map(|record| self.tables().track(record))
    }
}
