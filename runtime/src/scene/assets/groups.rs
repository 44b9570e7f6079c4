//! How a mesh's primitives share pipelines, multi-draws and indirect draws.

use std::ops::Range;

use wsg_formats::{IndexWidth, Primitive, PrimitiveDeformation, VertexLayout};

use super::binder::BindingKey;
use super::material_records::Traits;
use super::materials::Materials;
use super::meshes::Mesh;
use crate::{Error, MaterialId, MeshId};

/// Everything that decides a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Style {
    pub traits: Traits,
    pub layout: VertexLayout,
    pub deformed: bool,
    pub mirrored: bool,
    /// Whether shaders look up each primitive's material, so that one multi-draw can have many.
    pub pooled: bool,
    /// Whether its vertices come from the pool of clusters.
    pub clustered: bool,
}

impl Style {
    pub fn new(traits: Traits, primitive: &Primitive, deformation: &Option<PrimitiveDeformation>) -> Self {
        Self {
            traits,
            pooled: false,
            clustered: false,
            layout: primitive.layout,
            deformed: deformation.is_some(),
            mirrored: false,
        }
    }
}

/// What the draws of one multi-draw share. Its order is the order of drawing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DrawState {
    pub style: Style,
    pub index_width: IndexWidth,
    pub binding: BindingKey,
    /// One that has that binding. For a pooled style, any of those that are pooled.
    pub material: MaterialId,
}

impl DrawState {
    fn of(
        mesh: &Mesh,
        primitive: &Primitive,
        deformation: &Option<PrimitiveDeformation>,
        materials: &Materials,
    ) -> Result<Self, Error> {
        let material = mesh.material_of(primitive);
        let bound = materials.get(material)?;
        let style = Style::new(bound.traits, primitive, deformation);
        Ok(Self { style, index_width: primitive.index_width, binding: bound.key, material })
    }
}

/// Consecutive draws with one state.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub state: DrawState,
    pub draws: Range<u32>,
}

impl Batch {
    /// Adds later draws to the last of `batches` if they have its state, and otherwise starts another.
    pub fn append(batches: &mut Vec<Self>, state: DrawState, draws: Range<u32>) {
        match batches.last_mut() {
            Some(batch) if batch.state == DrawState { material: batch.state.material, ..state } => {
                batch.draws.end = draws.end
            }
            _ => batches.push(Self { state, draws }),
        }
    }
}

/// A primitive of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PrimitiveIndex {
    pub level: u32,
    /// Its index within the level.
    pub primitive: u32,
}

/// Primitives of one mesh and one state, at most one from each level.
///
/// An instance shows one level at a time, so a group needs no more indirect draws than its mesh has instances.
#[derive(Clone, Debug)]
pub(crate) struct DrawGroup {
    pub state: DrawState,
    /// Whether shaders could look up its material.
    pub poolable: bool,
    pub mesh: MeshId,
    pub entries: Range<u32>,
    pub draws: Range<u32>,
}

/// For each primitive of level 0, what its clusters are drawn with. Empty if the mesh draws none.
pub(crate) fn cluster_states(mesh: &Mesh, materials: &Materials) -> Result<Vec<DrawState>, Error> {
    let state = |primitive| {
        let whole = DrawState::of(mesh, primitive, &None, materials)?;
        Ok(DrawState {
            style: Style { clustered: true, ..whole.style },
            index_width: IndexWidth::U32,
            ..whole
        })
    };
    mesh.drawn_clusters().iter().flat_map(|_| &mesh.gpu.levels[0].primitives).map(state).collect()
}

/// A mesh's primitives sorted into groups, in the order of their first primitives.
pub(crate) fn group_primitives(
    mesh: &Mesh,
    materials: &Materials,
) -> Result<Vec<(DrawState, Vec<PrimitiveIndex>)>, Error> {
    let mut all = Vec::new();
    for (level, number) in mesh.gpu.levels.iter().zip(0..).filter(|(level, _)| level.resident) {
        for ((primitive, deformation), index) in level.primitives.iter().zip(&level.deformations).zip(0..) {
            let state = DrawState::of(mesh, primitive, deformation, materials)?;
            all.push((state, PrimitiveIndex { level: number, primitive: index }));
        }
    }
    all.sort_unstable();
    let mut groups = Vec::new();
    for alike in all.chunk_by(|a, b| a.0 == b.0) {
        let first = groups.len();
        for of_level in alike.chunk_by(|a, b| a.1.level == b.1.level) {
            groups.resize(groups.len().max(first + of_level.len()), (alike[0].0, Vec::new()));
            groups[first..]
                .iter_mut()
                .zip(of_level)
                .for_each(|((_, sources), (_, source))| sources.push(*source));
        }
    }
    groups.sort_unstable_by_key(|(_, sources)| sources[0]);
    Ok(groups)
}
