//! A mesh and its levels, in numbers.

use serde::{Deserialize, Serialize};
use wsg_formats::{Blob, Level};

use super::clusters::ClusterSummary;
use crate::error::label;
use crate::{Length, Settings};

/// One mesh of a [`Summary`](crate::Summary).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MeshSummary {
    /// May be empty.
    pub name: String,
    /// The longest side of its bounding box, in mesh units.
    pub size: f32,
    /// The names of its morph targets.
    pub morph_targets: Vec<String>,
    /// Level 0 first.
    pub levels: Vec<LevelSummary>,
    /// Its hierarchy of clusters, if it has one.
    pub clusters: Option<ClusterSummary>,
}

/// One level of a [`MeshSummary`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LevelSummary {
    /// Over all its primitives.
    pub triangles: u64,
    /// Over all its primitives.
    pub vertices: u64,
    /// The measured maximum distance to the source, in mesh units.
    pub error: f32,
    /// The length by which a renderer picks the level, in mesh units.
    pub switch_error: f32,
    /// Whether it came from the source, and not from the decimator.
    pub authored: bool,
}

impl MeshSummary {
    pub(super) fn of<B>(blob: &Blob<B>, index: usize) -> Self {
        let mesh = &blob.meshes()[index];
        let level = |level: &Level| LevelSummary {
            triangles: blob.triangle_count(level),
            vertices: blob.vertex_count(level),
            error: level.error,
            switch_error: level.switch_error,
            authored: level.flags & Level::AUTHORED != 0,
        };
        let targets = blob.mesh_deformation(index).into_iter().flat_map(|it| blob.morph_targets_of(it));
        Self {
            name: blob.name(mesh.name).to_owned(),
            size: (0..3).map(|axis| mesh.bounds.max[axis] - mesh.bounds.min[axis]).fold(0.0, f32::max),
            morph_targets: targets.map(|target| blob.name(target.name).to_owned()).collect(),
            levels: blob.levels_of(mesh).iter().map(level).collect(),
            clusters: ClusterSummary::of(blob.cluster_groups(index)),
        }
    }

    pub(super) fn over_budget(&self, index: usize, Settings { budget, .. }: &Settings) -> Vec<String> {
        let (subject, mut excesses) = (label("mesh", index, &self.name), Vec::new());
        let triangles = self.levels.first().map_or(0, |level| level.triangles);
        if let Some(budget) = budget.triangles.filter(|&budget| triangles > budget) {
            excesses.push(format!("{subject}, level 0: {triangles} triangles, over the budget of {budget}"));
        }
        let (limit, spelled) = match budget.error {
            None => return excesses,
            Some(Length::Units(units)) => (units, String::new()),
            Some(Length::Percent(percent)) => {
                (self.size * (percent / 100.0), format!(" ({percent}% of its size)"))
            }
        };
        if let Some((index, level)) = self.levels.iter().enumerate().find(|(_, level)| level.error > limit) {
            excesses.push(format!(
                "{subject}, level {index}: error {}, over the budget of {limit}{spelled}",
                level.error
            ));
        }
        excesses
    }
}
