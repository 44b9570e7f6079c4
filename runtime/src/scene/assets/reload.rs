//! Putting a new version of a model in the old one's place.

use std::path::Path;

use glam::Affine3A;
use wsg_formats::Blob;

use super::Assets;
use super::meshes::Mesh;
use super::models::Predecessors;
use super::pairing::match_names;
use super::prepared::Content;
use crate::loader::LoadedMeshes;
use crate::{Error, MeshId, ModelId, PreparedModel, Scene};

/// Those of `old` that nothing takes over.
fn without_successor<T: Copy + Ord>(old: &[T], predecessors: &[Option<T>]) -> Vec<T> {
    let mut kept: Vec<_> = predecessors.iter().flatten().collect();
    kept.sort_unstable();
    old.iter().filter(|it| kept.binary_search(it).is_err()).copied().collect()
}

impl Assets {
    fn predecessors(
        &self,
        id: ModelId,
        content: &Content,
        loaded: &LoadedMeshes,
    ) -> Result<Predecessors, Error> {
        let old = self.models.get(id.0)?;
        let names = [&old.material_names, &content.material_names].map(|it| it.iter().map(String::as_str));
        let [old_names, new_names] = names;
        let materials = match_names(old_names, new_names).into_iter().map(|it| Some(old.materials[it?]));
        let old_meshes = old.meshes.iter().map(|id| self.meshes.get(id.0)).collect::<Result<Vec<_>, _>>()?;
        let meshes =
            match_names(old_meshes.iter().map(|it| &*it.gpu.name), loaded.meshes.iter().map(|it| &*it.name));
        Ok(Predecessors {
            // Both lists end with the default material.
            materials: materials.chain([old.materials.last().copied()]).collect(),
            meshes: meshes.into_iter().map(|it| Some(old.meshes[it?])).collect(),
        })
    }

    /// Gives a mesh new levels. It keeps its entities, and what the program chose for it.
    pub(super) fn replace_mesh(&mut self, id: MeshId, new: Mesh) -> Result<(), Error> {
        let mesh = self.meshes.get_mut(id.0)?;
        let old = std::mem::replace(mesh, new);
        (mesh.usage, mesh.policy) = (old.usage, old.policy);
        old.given_material.into_iter().for_each(|material| mesh.set_material(material));
        old.clusters.into_iter().for_each(|it| self.clusters.remove(it));
        old.allocations.into_iter().flatten().for_each(|it| self.buffers.free(it));
        Ok(())
    }
}

impl Scene {
    /// Loads a new version of a model in its place. On an error the scene is unchanged.
    ///
    /// Its spawned entities stay, and go on playing. Meshes, materials, nodes and clips are paired with the
    /// old ones by name, and keep their handles; a part keeps its entity. What the new version lacks is
    /// removed, which is refused for a material that another mesh has.
    pub fn reload(&mut self, id: ModelId, path: impl AsRef<Path>) -> Result<(), Error> {
        self.assets.models.get(id.0)?;
        let (content, loaded) = self.upload_file(path.as_ref())?;
        self.swap_model(id, content, loaded)
    }

    /// As [`reload`](Self::reload), from an open blob.
    pub fn reload_blob<B: AsRef<[u8]>>(&mut self, id: ModelId, blob: &Blob<B>) -> Result<(), Error> {
        self.assets.models.get(id.0)?;
        let (content, loaded) = self.upload_model(blob, None)?;
        self.swap_model(id, content, loaded)
    }

    /// As [`reload`](Self::reload), with a model that was loaded on another thread.
    pub fn replace_model(&mut self, id: ModelId, model: PreparedModel) -> Result<(), Error> {
        let (content, loaded) = self.adopt_model(model)?;
        self.swap_model(id, content, loaded)
    }

    fn swap_model(&mut self, id: ModelId, mut content: Content, loaded: LoadedMeshes) -> Result<(), Error> {
        let checked = self.assets.predecessors(id, &content, &loaded).and_then(|predecessors| {
            let old = self.assets.models.get(id.0)?;
            let materials = without_successor(&old.materials, &predecessors.materials);
            let meshes = without_successor(&old.meshes, &predecessors.meshes);
            self.assets.check_unborrowed(&materials, &meshes)?;
            content.tree.check_under(&Affine3A::IDENTITY)?;
            content.tree.inherit_part_ids(&old.tree);
            let spawned = self.entities.models.showing(&old.tree);
            let linked: usize =
                spawned.iter().map(|&slot| self.entities.models.linked_to(slot).count()).sum();
            self.entities
                .reserve(0, (content.tree.always_linked() * spawned.len()).saturating_sub(linked))?;
            Ok((predecessors, spawned, materials, meshes))
        });
        let (predecessors, spawned, lost_materials, lost_meshes) = match checked {
            Ok(checked) => checked,
            Err(error) => {
                self.assets.buffers.free(loaded.allocation);
                self.assets.give_memory_back();
                return Err(error);
            }
        };
        let new = self.assets.enter(&self.gpu, content, loaded, &predecessors)?;
        let tree = new.tree.clone();
        let mut old = std::mem::replace(self.assets.models.get_mut(id.0)?, new);
        // Each is renewed even after an error, since the old version's meshes are about to go.
        let outcomes: Vec<_> = spawned.into_iter().map(|slot| self.renew_parts(slot, &tree)).collect();
        let renewed = outcomes.into_iter().collect();
        (old.materials, old.meshes) = (lost_materials.into(), lost_meshes);
        self.free_model(old)?;
        predecessors
            .materials
            .into_iter()
            .flatten()
            .for_each(|it| self.assets.tables.note_material_change(it));
        predecessors.meshes.into_iter().flatten().try_for_each(|mesh| self.mesh_changed(mesh)).and(renewed)
    }
}
