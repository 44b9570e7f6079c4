//! What entities are made of: models, meshes, materials and textures.

pub(crate) mod binder;
pub(crate) mod clip;
pub(crate) mod clusters;
mod flatten;
pub(crate) mod groups;
mod interner;
mod levels;
pub(crate) mod material;
pub(crate) mod material_records;
pub(crate) mod materials;
mod mesh_records;
pub(crate) mod meshes;
mod models;
pub(crate) mod pairing;
pub(crate) mod prepared;
mod reload;
pub(crate) mod tables;
mod textures;
pub(crate) mod tree;
mod usage;

use std::collections::{BTreeSet, HashMap};

use self::clusters::Clusters;
use self::groups::{Style, cluster_states, group_primitives};
use self::materials::Materials;
use self::meshes::Mesh;
use self::models::Model;
use self::tables::Tables;
use super::handle::{SceneId, Slots};
use crate::loader::{Allocation, MeshBuffers};
use crate::{Error, Gpu, LodPolicy, MeshId};

#[derive(Debug)]
pub(crate) struct Assets {
    pub models: Slots<Model>,
    pub meshes: Slots<Mesh>,
    /// Of the meshes made at run time.
    mesh_names: HashMap<String, MeshId>,
    pub buffers: MeshBuffers,
    pub clusters: Clusters,
    pub materials: Materials,
    pub policy: LodPolicy,
    pub tables: Tables,
    /// Whether a model's mesh or material may have been edited, or put back, since the last frame.
    has_new_edits: bool,
}

impl Assets {
    pub fn new(gpu: &Gpu, scene: SceneId) -> Self {
        Self {
            models: Slots::new("model", scene),
            meshes: Slots::new("mesh", scene),
            mesh_names: HashMap::new(),
            buffers: MeshBuffers::new(gpu),
            clusters: Clusters::new(gpu),
            materials: Materials::new(gpu, scene),
            policy: LodPolicy::default(),
            tables: Tables::new(gpu),
            has_new_edits: false,
        }
    }

    /// What the meshes are drawn with. One is taken to be mirrored if it has been, or if its model mirrors it.
    pub fn styles(&self) -> Result<BTreeSet<Style>, Error> {
        let mirrored: BTreeSet<_> = (self.models.iter())
            .flat_map(|(_, model)| model.tree.meshes_at_rest())
            .filter_map(|(mesh, mirrored)| mirrored.then_some(mesh.0))
            .collect();
        let mut styles = BTreeSet::new();
        for (key, mesh) in self.meshes.iter() {
            let mirrored = mesh.usage.ever_mirrored || mirrored.contains(&key);
            let whole = group_primitives(mesh, &self.materials)?.into_iter().map(|(state, _)| state);
            for state in whole.chain(cluster_states(mesh, &self.materials)?) {
                styles.extend([state.style, Style { mirrored, ..state.style }]);
            }
        }
        Ok(styles)
    }

    /// Moves every mesh into smaller buffers, if much of the present ones has been freed.
    fn give_memory_back(&mut self) {
        if !self.buffers.is_wasteful() {
            return;
        }
        let of_models = self.models.values_mut().map(|model| &mut model.allocation);
        let of_levels = self.meshes.values_mut().flat_map(|mesh| mesh.allocations.iter_mut().flatten());
        let mut allocations: Vec<&mut Allocation> = of_models.chain(of_levels).collect();
        let mut shifts = self.buffers.compact(&mut allocations).into_iter();

        for (model, shift) in self.models.values_mut().zip(&mut shifts) {
            for id in model.meshes.iter().chain(&model.tree.far_meshes) {
                let levels =
                    self.meshes.at_mut(id.0.slot).into_iter().flat_map(|mesh| mesh.levels_mut(false));
                levels.for_each(|level| level.shift(shift));
            }
        }
        let own_levels = self.meshes.values_mut().flat_map(|mesh| mesh.levels_mut(true));
        own_levels.zip(shifts).for_each(|(level, shift)| level.shift(shift));
        self.tables.stale = true;
    }
}
