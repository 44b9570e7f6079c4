//! What a blob holds, in numbers.

use serde::{Deserialize, Serialize};
use wsg_formats::{Blob, Bulk, Clip, Level, Mesh, Texture, TextureFormat};

use crate::error::label;
use crate::settings::FileSettings;
use crate::{ClusterSummary, FarSummary, Length, ModelSummary, Settings, SizeSummary};

/// What a blob holds. Serialises to the JSON of `wsg-bake inspect --json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// The version of the blob format; 0 for a `.glb` output.
    pub format_version: u32,
    /// The size of the file.
    pub bytes: u64,
    /// Whether it is a compressed blob.
    pub compressed: bool,
    /// Where those bytes go; all zero for a `.glb` output.
    pub sizes: SizeSummary,
    /// The totals of the whole model.
    pub model: ModelSummary,
    /// Every mesh.
    pub meshes: Vec<MeshSummary>,
    /// Every texture.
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

/// One mesh of a [`Summary`].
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

/// One texture of a [`Summary`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TextureSummary {
    /// May be empty.
    pub name: String,
    /// `bc7`, `bc7-srgb`, `bc5`, `rgba8` or `rgba8-srgb`.
    pub format: String,
    /// In texels.
    pub width: u32,
    /// In texels.
    pub height: u32,
    /// The number of mips.
    pub mips: u32,
    /// Over all its mips, as the GPU holds them.
    pub bytes: u64,
    /// What it takes in the blob, if it is compressed there.
    pub compressed_bytes: Option<u64>,
    /// The name of its file beside the blob, if it is shared.
    pub file: Option<String>,
}

impl Summary {
    /// Reads the blob's tables, and none of its bulk data.
    pub fn of<B: AsRef<[u8]>>(blob: &Blob<B>) -> Self {
        let level = |level: &Level| LevelSummary {
            triangles: blob.triangle_count(level),
            vertices: blob.vertex_count(level),
            error: level.error,
            switch_error: level.switch_error,
            authored: level.flags & Level::AUTHORED != 0,
        };
        let targets = |mesh: usize| {
            blob.mesh_deformation(mesh).into_iter().flat_map(|mesh| blob.morph_targets_of(mesh))
        };
        let clip = |clip: &Clip| ClipSummary {
            name: blob.name(clip.name).to_owned(),
            duration: clip.duration,
            tracks: clip.track_count,
        };
        let mesh = |(index, mesh): (usize, &Mesh)| MeshSummary {
            morph_targets: targets(index).map(|target| blob.name(target.name).to_owned()).collect(),
            name: blob.name(mesh.name).to_owned(),
            size: (0..3).map(|axis| mesh.bounds.max[axis] - mesh.bounds.min[axis]).fold(0.0, f32::max),
            levels: blob.levels_of(mesh).iter().map(level).collect(),
            clusters: ClusterSummary::of(blob.cluster_groups(index)),
        };
        let meshes: Vec<_> = blob.meshes().iter().enumerate().map(mesh).collect();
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

    /// A sentence for each budget that is exceeded.
    pub(crate) fn over_budget(&self, settings: &FileSettings) -> Vec<String> {
        let of_mesh =
            |(index, mesh): (usize, &MeshSummary)| mesh.over_budget(index, &settings.for_mesh(&mesh.name));
        let budget = settings.for_file().budget;
        let triangles = self.model.levels.first().map_or(0, |level| level.triangles);
        let too_dense = (budget.model_triangles.filter(|&budget| triangles > budget)).map(|budget| {
            format!("the whole model, level 0: {triangles} triangles, over the budget of {budget}")
        });
        let too_large = budget.bytes.filter(|budget| self.bytes > budget.0);
        let too_large =
            too_large.map(|budget| format!("{} bytes, over the budget of {}", self.bytes, budget.0));
        self.meshes.iter().enumerate().flat_map(of_mesh).chain(too_dense).chain(too_large).collect()
    }
}

impl TextureSummary {
    pub(crate) fn of_each<B>(blob: &Blob<B>) -> Vec<Self> {
        let texture = |(index, texture): (usize, &Texture)| Self {
            name: blob.name(texture.name).to_owned(),
            format: format_name(texture.format).to_owned(),
            width: texture.width,
            height: texture.height,
            mips: texture.mip_count,
            bytes: texture.texel_range().len() as u64,
            compressed_bytes: (blob.is_compressed() && !blob.has_shared_textures())
                .then(|| blob.stored_size(Bulk::Texels, texture.texel_range())),
            file: blob.texture_file(index),
        };
        blob.textures().iter().enumerate().map(texture).collect()
    }
}

impl MeshSummary {
    fn over_budget(&self, index: usize, Settings { budget, .. }: &Settings) -> Vec<String> {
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

fn format_name(format: TextureFormat) -> &'static str {
    match format {
        TextureFormat::Rgba8 => "rgba8",
        TextureFormat::Rgba8Srgb => "rgba8-srgb",
        TextureFormat::Bc7 => "bc7",
        TextureFormat::Bc7Srgb => "bc7-srgb",
        TextureFormat::Bc5 => "bc5",
        _ => "unknown",
    }
}
