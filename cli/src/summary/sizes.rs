//! Where a blob's bytes go.

use serde::{Deserialize, Serialize};
use wsg_formats::{Blob, Bulk, Level};

/// The bytes of a blob by what they hold, as they are stored. They add up to its size.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SizeSummary {
    /// The vertices of each mesh's level 0.
    pub vertices: u64,
    /// The indices of each mesh's level 0.
    pub indices: u64,
    /// The vertices and indices of all other levels.
    pub levels: u64,
    /// The pages of clusters.
    pub clusters: u64,
    /// Joint weights and morph offsets, of all levels.
    pub deformation: u64,
    /// Zero if they are shared.
    pub textures: u64,
    /// Proxies and impostors, with their textures.
    pub far: u64,
    /// All records, names and clips, and padding.
    pub tables: u64,
}

impl SizeSummary {
    pub(super) fn of<B: AsRef<[u8]>>(blob: &Blob<B>) -> Self {
        let whole = |bulk| blob.stored_size(bulk, 0..blob.bulk_size(bulk));
        let level_zero = || blob.meshes().iter().map(|mesh| &blob.levels_of(mesh)[0]);
        let primitives = || level_zero().flat_map(|level: &Level| blob.primitives_of(level));
        let vertices = primitives().map(|it| blob.stored_size(Bulk::Vertices, it.vertex_range())).sum();
        let indices = primitives().map(|it| blob.stored_size(Bulk::Indices, it.index_range())).sum();
        let levels = whole(Bulk::Vertices) + whole(Bulk::Indices) - vertices - indices;
        let [clusters, deformation, textures] = [Bulk::Pages, Bulk::Deformation, Bulk::Texels].map(whole);
        let far = blob.far().map_or(0, |far| far.bytes().len() as u64);
        let bulk = vertices + indices + levels + clusters + deformation + textures + far;
        let tables = blob.bytes().len() as u64 - bulk;
        Self { vertices, indices, levels, clusters, deformation, textures, far, tables }
    }
}
