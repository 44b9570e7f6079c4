//! A mesh's levels and primitives, with their offsets in the buffers.

use wsg_formats::{
    Blob, Bounds, JointBounds, Level, MorphTarget, PackedMorphTarget, Primitive, PrimitiveDeformation,
};

/// The bytes by which vertices, indices and deformation have moved.
pub(crate) type Shift = [i64; 3];

/// A mesh in a [`MeshBuffers`](super::MeshBuffers).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GpuMesh {
    /// The source's name for it.
    pub name: String,
    /// What holds every level.
    pub bounds: Bounds,
    /// The levels of detail, level 0 first.
    pub levels: Vec<GpuLevel>,
    /// Its morph targets, if it has any.
    pub morph_targets: Vec<PackedMorphTarget>,
    /// What each joint moves, if it is skinned.
    pub joint_bounds: Vec<JointBounds>,
}

/// A level of a [`GpuMesh`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GpuLevel {
    /// See [`Level::error`].
    pub error: f32,
    /// See [`Level::switch_error`].
    pub switch_error: f32,
    /// See [`Level::AUTHORED`].
    pub authored: bool,
    /// Whether it is in the buffers. Only a [`Scene`](crate::Scene) leaves any out: the fine levels of a very large mesh,
    /// which it draws by clusters. Their offsets mean nothing.
    pub resident: bool,
    /// The blob's records, with `first_index` and `base_vertex` counted from the start of the buffers.
    pub primitives: Vec<Primitive>,
    /// What deforms each of those, with words counted from the start of the deformation buffer.
    pub deformations: Vec<Option<PrimitiveDeformation>>,
}

impl GpuLevel {
    /// The triangles of all its primitives.
    pub fn triangle_count(&self) -> u64 {
        self.primitives.iter().map(|primitive| u64::from(primitive.index_count / 3)).sum()
    }

    /// Follows its bytes to where they have moved.
    pub(crate) fn shift(&mut self, [vertices, indices, deformation]: Shift) {
        let add = |offset: &mut u32, bytes: i64, item_size: usize| {
            *offset = offset.wrapping_add((bytes / item_size as i64) as u32);
        };
        for primitive in &mut self.primitives {
            add(&mut primitive.base_vertex, vertices, primitive.layout.stride());
            add(&mut primitive.first_index, indices, primitive.index_width.size());
        }
        for record in self.deformations.iter_mut().flatten() {
            add(&mut record.first_influence_word, deformation, 4);
            add(&mut record.first_morph_word, deformation, 4);
        }
    }
}

impl GpuMesh {
    /// A blob's meshes, with offsets that count from the start of its own sections.
    pub(super) fn all_of<B>(blob: &Blob<B>) -> Vec<Self> {
        let level = |level: &Level| GpuLevel {
            error: level.error,
            switch_error: level.switch_error,
            authored: level.flags & Level::AUTHORED != 0,
            resident: true,
            primitives: blob.primitives_of(level).into(),
            deformations: ((level.first_primitive as usize..).take(level.primitive_count as usize))
                .map(|primitive| blob.primitive_deformation(primitive).copied())
                .collect(),
        };
        let target = |record: &MorphTarget| {
            let mut target = PackedMorphTarget::default();
            (target.name, target.weight, target.reach) =
                (blob.name(record.name).into(), record.weight, record.reach);
            target
        };
        let mesh = |(index, mesh): (usize, &wsg_formats::Mesh)| {
            let deformation = blob.mesh_deformation(index);
            Self {
                name: blob.name(mesh.name).into(),
                bounds: mesh.bounds,
                levels: blob.levels_of(mesh).iter().map(level).collect(),
                morph_targets: deformation
                    .iter()
                    .flat_map(|it| blob.morph_targets_of(it))
                    .map(target)
                    .collect(),
                joint_bounds: deformation.map_or(&[][..], |it| blob.joint_bounds_of(it)).into(),
            }
        };
        blob.meshes().iter().enumerate().map(mesh).collect()
    }
}
