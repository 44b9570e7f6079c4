//! A scene's meshes, and making them at run time.

use std::collections::BTreeSet;
use std::sync::Arc;

use wsg_formats::{AlphaMode, Primitive};
use wsg_geometry::{Geometry, Level, LevelOptions, Targets};

use super::clusters::MeshClusters;
use super::materials::Materials;
use super::textures::Owner;
use super::tree::far::FarMesh;
use super::usage::{MaterialEffects, Usage};
use crate::loader::{Allocation, GpuLevel, GpuMesh};
use crate::{Error, LodMode, LodPolicy, MaterialId, MeshId, Scene};

#[derive(Debug)]
pub(crate) struct Mesh {
    pub gpu: GpuMesh,
    /// What the primitives' material indices point into.
    pub materials: Arc<[MaterialId]>,
    /// The one material that the program gave it, instead of its model's.
    pub given_material: Option<MaterialId>,
    /// Each level's own ranges; none for one that lies in its blob's.
    pub allocations: Vec<Option<Allocation>>,
    pub mode: LodMode,
    pub policy: Option<LodPolicy>,
    pub usage: Usage,
    /// Only the far levels of a group have it.
    pub far: Option<Box<FarMesh>>,
    pub clusters: Option<MeshClusters>,
    pub(super) owner: Owner,
}

impl Mesh {
    pub(super) fn new(gpu: GpuMesh, materials: Arc<[MaterialId]>, owner: Owner) -> Self {
        let mode = match &gpu.levels[..] {
            [_] => LodMode::Off,
            [_, rest @ ..] if rest.iter().any(|level| level.authored) => LodMode::Manual,
            _ => LodMode::Auto,
        };
        let allocations = gpu.levels.iter().map(|_| None).collect();
        Self {
            gpu,
            materials,
            given_material: None,
            allocations,
            mode,
            policy: None,
            usage: Usage::default(),
            far: None,
            clusters: None,
            owner,
        }
    }

    /// The levels that have ranges of their own, or those that have not.
    pub(super) fn levels_mut(&mut self, with_own_ranges: bool) -> impl Iterator<Item = &mut GpuLevel> {
        let levels = self.gpu.levels.iter_mut().zip(&self.allocations);
        levels.filter(move |(_, own)| own.is_some() == with_own_ranges).map(|(level, _)| level)
    }

    /// Gives every primitive one material.
    pub(super) fn set_material(&mut self, material: MaterialId) {
        (self.materials, self.given_material) = ([material].into(), Some(material));
        self.gpu
            .levels
            .iter_mut()
            .flat_map(|level| &mut level.primitives)
            .for_each(|it| it.material = 0.into());
    }

    /// Whether the program has given it a material or a policy.
    fn has_overrides(&self) -> bool {
        self.given_material.is_some() || self.policy.is_some()
    }

    /// Whether it no longer looks as far levels that were baked from it do.
    pub(super) fn is_edited(&self, materials: &Materials) -> bool {
        let mut primitives = self.gpu.levels.iter().flat_map(|level| &level.primitives);
        self.has_overrides()
            || self.allocations.iter().any(Option::is_some)
            || primitives.any(|it| materials.get(self.material_of(it)).is_ok_and(|it| it.is_edited))
    }

    pub(super) fn material_effects(&self, materials: &Materials) -> Result<MaterialEffects, Error> {
        let mut effects = MaterialEffects { blended: false, most_enlargement: 1.0 };
        for primitive in self.gpu.levels.iter().flat_map(|level| &level.primitives) {
            let material = materials.get(self.material_of(primitive))?;
            effects.blended |= material.traits.alpha_mode == AlphaMode::Blend;
            effects.most_enlargement = effects.most_enlargement.max(material.most_enlargement);
        }
        Ok(effects)
    }

    /// Its clusters, unless it is blended: they are drawn in no fixed order.
    pub fn drawn_clusters(&self) -> Option<&MeshClusters> {
        self.clusters.as_ref().filter(|_| !self.usage.material_effects.blended)
    }

    pub fn material_of(&self, primitive: &Primitive) -> MaterialId {
        // A model's list ends with the default material.
        self.materials[primitive.material.get().unwrap_or(self.materials.len() - 1)]
    }
}

/// Names a mesh: a [`MeshId`], or its id as text.
pub trait MeshKey {
    /// The mesh's handle, if the scene has it.
    fn resolve(self, scene: &Scene) -> Result<MeshId, Error>;
}

impl MeshKey for MeshId {
    fn resolve(self, scene: &Scene) -> Result<MeshId, Error> {
        scene.assets.meshes.get(self.0).map(|_| self)
    }
}

impl MeshKey for &str {
    fn resolve(self, scene: &Scene) -> Result<MeshId, Error> {
        scene.find_mesh(self).ok_or_else(|| Error::UnknownName { kind: "mesh", name: self.into() })
    }
}

impl Scene {
    /// Makes a mesh of one level ([`LodMode::Off`]). Geometry without normals is shaded flat.
    pub fn create_mesh(
        &mut self,
        id: &str,
        geometry: &Geometry,
        material: MaterialId,
    ) -> Result<MeshId, Error> {
        self.create_mesh_with_lod(id, geometry, material, 1)
    }

    /// Makes a mesh and decimates it on the spot ([`LodMode::Auto`]): level 0 and up to `levels - 1` more,
    /// each with half the triangles of the one before.
    pub fn create_mesh_with_lod(
        &mut self,
        id: &str,
        geometry: &Geometry,
        material: MaterialId,
        levels: usize,
    ) -> Result<MeshId, Error> {
        if self.assets.mesh_names.contains_key(id) {
            return Err(Error::DuplicateName { kind: "mesh", name: id.into() });
        }
        self.material(material)?;
        let source = Level::new(vec![geometry.clone()]);
        let mut chain = Vec::new();
        if levels != 1 {
            let options = LevelOptions::new(Targets::Count { levels, ratio: 0.5 });
            chain = wsg_geometry::generate_levels(&source.primitives, &options)?.levels;
        }
        chain.insert(0, source);
        let (uploaded, allocations) = self.upload_levels(&chain, 0.into())?;
        let mut mesh = Mesh::new(GpuMesh { name: id.into(), ..uploaded }, [material].into(), Owner::Program);
        (mesh.allocations, mesh.given_material) = (allocations, Some(material));
        mesh.mode = if levels == 1 { LodMode::Off } else { LodMode::Auto };
        let mesh = MeshId(self.assets.meshes.insert(mesh));
        self.assets.mesh_names.insert(id.into(), mesh);
        Ok(mesh)
    }

    /// Removes a mesh that was made at run time, and its entities.
    pub fn remove_mesh(&mut self, id: impl MeshKey) -> Result<(), Error> {
        let id = id.resolve(self)?;
        let mesh = self.assets.meshes.get(id.0)?;
        if mesh.owner == Owner::Model {
            return Err(Error::OwnedByModel("mesh"));
        }
        self.assets.mesh_names.remove(&mesh.gpu.name);
        self.drop_meshes(&[id])?;
        self.assets.give_memory_back();
        Ok(())
    }

    /// Removes meshes and their entities.
    pub(super) fn drop_meshes(&mut self, ids: &[MeshId]) -> Result<(), Error> {
        let mut shown = BTreeSet::new();
        for id in ids {
            let mesh = self.assets.meshes.remove(id.0)?;
            self.assets.tables.note_change(id.0.slot);
            mesh.clusters.into_iter().for_each(|it| self.assets.clusters.remove(it));
            shown.extend((mesh.usage.entities > 0).then_some(id.0.slot));
            mesh.allocations.into_iter().flatten().for_each(|old| self.assets.buffers.free(old));
        }
        if shown.is_empty() {
            return Ok(());
        }
        let records = self.entities.instances.spawned().filter(|record| shown.contains(&record.mesh));
        let orphans: Vec<_> = records.map(|record| record.entity(self.id)).collect();
        orphans.into_iter().try_for_each(|entity| self.remove(entity))
    }

    /// The mesh that was made with this id, or else a loaded one of this name.
    pub fn find_mesh(&self, name: &str) -> Option<MeshId> {
        let mut loaded =
            self.assets.meshes.iter().filter(|(_, mesh)| mesh.far.is_none() && mesh.gpu.name == name);
        self.assets.mesh_names.get(name).copied().or_else(|| loaded.next().map(|(key, _)| MeshId(key)))
    }

    /// Refuses far levels, whose handles a program can only have from a dump.
    pub(crate) fn ordinary_mesh(&self, id: impl MeshKey) -> Result<MeshId, Error> {
        let id = id.resolve(self)?;
        self.assets.meshes.get(id.0)?.far.as_ref().map_or(Ok(id), |_| Err(Error::OwnedByModel("far level")))
    }

    /// A mesh's name, bounds and levels, and their offsets in [`buffers`](Self::buffers) until the
    /// scene next changes. A very large mesh with clusters has levels that are not [resident](GpuLevel::resident).
    pub fn mesh(&self, id: impl MeshKey) -> Result<&GpuMesh, Error> {
        Ok(&self.assets.meshes.get(id.resolve(self)?.0)?.gpu)
    }

    /// Where a mesh's levels came from.
    pub fn lod_mode(&self, id: impl MeshKey) -> Result<LodMode, Error> {
        Ok(self.assets.meshes.get(id.resolve(self)?.0)?.mode)
    }

    /// Gives a mesh its own policy, or with `None` the scene's again.
    pub fn set_mesh_lod_policy(&mut self, id: impl MeshKey, policy: Option<LodPolicy>) -> Result<(), Error> {
        policy.iter().try_for_each(LodPolicy::validate)?;
        self.override_mesh(id, |mesh| mesh.policy = policy)
    }

    /// Gives every primitive of a mesh one material.
    pub fn set_mesh_material(&mut self, id: impl MeshKey, material: MaterialId) -> Result<(), Error> {
        self.material(material)?;
        self.override_mesh(id, |mesh| mesh.set_material(material))
    }

    fn override_mesh(&mut self, id: impl MeshKey, change: impl FnOnce(&mut Mesh)) -> Result<(), Error> {
        let id = self.ordinary_mesh(id)?;
        let mesh = self.assets.meshes.get_mut(id.0)?;
        let had_overrides = mesh.has_overrides();
        change(mesh);
        self.assets.has_new_edits |= mesh.has_overrides() != had_overrides;
        self.assets.tables.note_change(id.0.slot);
        Ok(())
    }
}
