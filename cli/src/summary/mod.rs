//! What a blob holds, in numbers.

mod clusters;
mod far;
mod mesh;
mod model;
mod sizes;
mod texture;

use std::path::Path;

use serde::{Deserialize, Serialize};
use wsg_formats::{Blob, Clip};

pub use clusters::ClusterSummary;
pub use far::{FarGroupSummary, FarLevelSummary, FarSummary};
pub use mesh::{LevelSummary, MeshSummary};
pub use model::{DrawnSummary, ModelLevelSummary, ModelSummary};
pub use sizes::SizeSummary;
pub use texture::TextureSummary;

use crate::settings::FileSettings;
use crate::{Error, disk};

/// What a blob holds. Serialises to the JSON of `wsg-bake inspect --json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// The version of the blob format; 0 for a `.glb` output.
    pub format_version: u32,
    /// The size of the file.
    pub bytes: u64,
    /// Whether it is a compressed blob, or a `.glb` output with meshopt compression.
    pub compressed: bool,
    /// Where those bytes go; all zero for a `.glb` output.
    pub sizes: SizeSummary,
    /// The totals of the whole model.
    pub model: ModelSummary,
    /// Every mesh.
    pub meshes: Vec<MeshSummary>,
    /// Every texture; for a `.glb` output, every image that it holds.
    pub textures: Vec<TextureSummary>,
    /// The number of materials.
    pub materials: usize,
    /// The number of materials that have a clearcoat.
    pub clearcoats: usize,
    /// The number of nodes.
    pub nodes: usize,
    /// The number of nodes that have a light.
    pub lights: usize,
    /// The number of skins.
    pub skins: usize,
    /// Every animation clip.
    pub clips: Vec<ClipSummary>,
    /// The far levels, if there are any. The other fields count none of their meshes, materials or textures.
    pub far: Option<FarSummary>,
}

/// One clip of a [`Summary`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ClipSummary {
    /// May be empty.
    pub name: String,
    /// In seconds.
    pub duration: f32,
    /// The number of properties that it animates.
    pub tracks: u32,
}

/// What a blob holds. It reads the tables alone, and needs no shared texture.
pub fn inspect(path: &Path) -> Result<Summary, Error> {
    Ok(Summary::of(&disk::open_tables(path)?))
}

impl Summary {
    /// Reads the blob's tables, and none of its bulk data.
    pub fn of<B: AsRef<[u8]>>(blob: &Blob<B>) -> Self {
        let clip = |clip: &Clip| ClipSummary {
            name: blob.name(clip.name).to_owned(),
            duration: clip.duration,
            tracks: clip.track_count,
        };
        let meshes: Vec<_> = (0..blob.meshes().len()).map(|index| MeshSummary::of(blob, index)).collect();
        let model = ModelSummary::of_blob(blob, &meshes);
        let groups = blob.far_members().iter().map(|member| member.group);
        Self {
            far: blob.far().map(|far| FarSummary::new(&far, groups, blob.far_substitutes(), &model)),
            format_version: blob.format_version(),
            bytes: blob.bytes().len() as u64,
            compressed: blob.is_compressed(),
            sizes: SizeSummary::of(blob),
            model,
            meshes,
            textures: TextureSummary::of_each(blob),
            materials: blob.materials().len(),
            clearcoats: blob.clearcoats().len(),
            nodes: blob.nodes().len(),
            lights: blob.lights().len(),
            skins: blob.skins().len(),
            clips: blob.clips().iter().map(clip).collect(),
        }
    }

    pub(crate) fn mesh_names(&self) -> impl Iterator<Item = &str> {
        self.meshes.iter().map(|mesh| &*mesh.name)
    }

    /// A sentence for each budget that is exceeded. `shared_bytes` are those of the texture files beside the blob.
    pub(crate) fn over_budget(&self, settings: &FileSettings, shared_bytes: u64) -> Vec<String> {
        let of_mesh =
            |(index, mesh): (usize, &MeshSummary)| mesh.over_budget(index, &settings.for_mesh(&mesh.name));
        let budget = settings.for_file().budget;
        let triangles = self.model.levels.first().map_or(0, |level| level.triangles);
        let too_dense = (budget.model_triangles.filter(|&budget| triangles > budget)).map(|budget| {
            format!("the whole model, level 0: {triangles} triangles, over the budget of {budget}")
        });
        let (bytes, with) =
            (self.bytes + shared_bytes, if shared_bytes > 0 { " with its shared textures" } else { "" });
        let too_large = (budget.bytes.filter(|budget| bytes > budget.0))
            .map(|budget| format!("{bytes} bytes{with}, over the budget of {}", budget.0));
        self.meshes.iter().enumerate().flat_map(of_mesh).chain(too_dense).chain(too_large).collect()
    }
}
