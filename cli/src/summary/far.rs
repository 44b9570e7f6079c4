//! A blob's far levels, in numbers.

use serde::{Deserialize, Serialize};
use wsg_formats::{Blob, FarSubstitute, Level, Node};

use super::model::ModelSummary;
use super::texture::TextureSummary;

/// The far levels of a [`Summary`](crate::Summary).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FarSummary {
    /// What they add to a blob; 0 for a `.glb` output.
    pub bytes: u64,
    /// A parent comes before its children.
    pub groups: Vec<FarGroupSummary>,
    /// Their own textures, which the model's list leaves out.
    pub textures: Vec<TextureSummary>,
}

/// Nodes of a model, and what stands in for them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FarGroupSummary {
    /// May be empty.
    pub name: String,
    /// The index of the group that it is a part of.
    pub parent: Option<usize>,
    /// The meshes that it stands in for, its children's too, with every instance counted.
    pub instances: u64,
    /// Finest first. A group that only holds others has none.
    pub levels: Vec<FarLevelSummary>,
}

/// One level of a [`FarGroupSummary`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FarLevelSummary {
    /// `proxy` or `impostor`.
    pub kind: String,
    /// An impostor has two.
    pub triangles: u64,
    /// An impostor has four.
    pub vertices: u64,
    /// How far its visible surface lies from the source's, in 95% of the baker's samples. It is no bound.
    pub error: f32,
    /// The length by which a renderer picks the level, in the scene's units.
    pub switch_error: f32,
    /// The whole model's diameter on the screen at which `switch_error` covers one pixel.
    pub switch_pixels: f32,
    /// The level of the whole model that shows it, under `triangles`.
    pub model_level: Option<u32>,
}

impl FarSummary {
    /// `members` has each member's group.
    pub(crate) fn new<B: AsRef<[u8]>>(
        far: &Blob<B>,
        members: impl Iterator<Item = u32>,
        substitutes: &[FarSubstitute],
        model: &ModelSummary,
    ) -> Self {
        let mut instances = vec![0; far.nodes().len()];
        for group in members.map(|group| group as usize) {
            std::iter::once(group).chain(far.nodes()[group].parent.get()).for_each(|it| instances[it] += 1);
        }
        let level = |group: u32, (number, level): (u32, &Level)| FarLevelSummary {
            kind: if far.impostor_of(level).is_some() { "impostor" } else { "proxy" }.to_owned(),
            triangles: far.triangle_count(level),
            vertices: far.vertex_count(level),
            error: level.error,
            switch_error: level.switch_error,
            switch_pixels: (model.diameter / level.switch_error.max(f32::MIN_POSITIVE)).min(f32::MAX),
            model_level: (substitutes.iter().find(|it| (it.group, it.far_level) == (group, number)))
                .map(|it| it.model_level),
        };
        let group = |((index, node), instances): ((u32, &Node), u64)| {
            let levels = node.mesh.get().map_or(&[][..], |mesh| far.levels_of(&far.meshes()[mesh]));
            FarGroupSummary {
                name: far.name(node.name).to_owned(),
                parent: node.parent.get(),
                instances,
                levels: (0..).zip(levels).map(|it| level(index, it)).collect(),
            }
        };
        Self {
            bytes: far.bytes().len() as u64,
            groups: (0..).zip(far.nodes()).zip(instances).map(group).collect(),
            textures: TextureSummary::of_each(far),
        }
    }
}
