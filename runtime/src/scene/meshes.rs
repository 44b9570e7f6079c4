//! Meshes made at run time, and changes to any mesh's levels.

use std::sync::Arc;

use glam::Vec3;
use wsg_formats::{Attribute, AttributeSet, JointBounds, MAX_LEVELS, OptionalIndex, Primitive};
use wsg_geometry::{Geometry, Level, LevelOptions, Precision, Targets, pack_mesh};

use super::{MaterialId, MeshId, Scene};
use crate::loader::{Allocation, GpuMesh};
use crate::{Error, LodMode, LodPolicy};

#[derive(Debug)]
pub(crate) struct Mesh {
    pub gpu: GpuMesh,
    /// What the primitives' material indices point into.
    pub materials: Arc<[MaterialId]>,
    /// Each level's own ranges; empty for one that lies in its blob's.
    pub allocations: Vec<Allocation>,
    pub mode: LodMode,
    pub policy: Option<LodPolicy>,
    /// Mirrored instances need draws of their own, which most meshes are spared.
    pub ever_mirrored: bool,
    pub from_model: bool,
}

impl Mesh {
    pub fn new(gpu: GpuMesh, materials: Arc<[MaterialId]>, from_model: bool) -> Self {
        let mode = match &gpu.levels[..] {
            [_] => LodMode::Off,
            [_, rest @ ..] if rest.iter().any(|level| level.authored) => LodMode::Manual,
            _ => LodMode::Auto,
        };
        let allocations = gpu.levels.iter().map(|_| Allocation::default()).collect();
        Self { gpu, materials, allocations, mode, policy: None, ever_mirrored: false, from_model }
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
        scene.meshes.get(self.0).map(|_| self)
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
        if self.mesh_names.contains_key(id) {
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
        let mut mesh = Mesh::new(GpuMesh { name: id.into(), ..uploaded }, [material].into(), false);
        mesh.allocations = allocations;
        mesh.mode = if levels == 1 { LodMode::Off } else { LodMode::Auto };
        let mesh = MeshId(self.meshes.insert(mesh));
        self.mesh_names.insert(id.into(), mesh);
        self.tables.stale = true;
        Ok(mesh)
    }

    /// Replaces a level of any mesh, or adds the next one, and makes the mesh [`LodMode::Manual`].
    ///
    /// The level's error is measured at rest against level 0, which is read back from the GPU. It has the material
    /// of level 0's first primitive and must have its attributes, though normals can be left to be derived.
    pub fn add_mesh_lod(&mut self, id: impl MeshKey, level: usize, geometry: &Geometry) -> Result<(), Error> {
        let id = id.resolve(self)?;
        let GpuMesh { levels, morph_targets, joint_bounds, .. } = &self.meshes.get(id.0)?.gpu;
        if level > levels.len() || level >= MAX_LEVELS {
            return Err(Error::LevelGap { level, count: levels.len() });
        }
        geometry.validate()?;
        let (first, given) = (levels[0].primitives[0], packed_attributes(geometry));
        if given != first.attributes {
            return Err(Error::AttributeMismatch { expected: first.attributes, given });
        }
        Error::check_count("morph targets", morph_targets.len(), geometry.morphs.len())?;
        let influences = if joint_bounds.is_empty() { 0 } else { geometry.positions.len() };
        Error::check_count("influences", influences, geometry.influences.as_ref().map_or(0, Vec::len))?;

        let mut at_rest = geometry.clone();
        (at_rest.influences, at_rest.morphs) = (None, Vec::new());
        let errors: Vec<_> = if level == 0 {
            let others = levels[1..].iter().map(|level| self.buffers.download_level(level));
            (1..).zip(measure(&[at_rest], others.collect::<Result<_, _>>()?)?).collect()
        } else {
            (level..).zip(measure(&self.buffers.download_level(&levels[0])?, vec![vec![at_rest]])?).collect()
        };
        let (new, allocations) = self.upload_levels(&[Level::new(vec![geometry.clone()])], first.material)?;

        let mesh = self.meshes.get_mut(id.0)?;
        if level == 0 && mesh.gpu.levels.len() == 1 {
            mesh.gpu.bounds = new.bounds;
        }
        widen(&mut mesh.gpu, &new);
        let replaced = level..(level + 1).min(mesh.allocations.len());
        mesh.gpu.levels.splice(replaced.clone(), new.levels);
        mesh.allocations.splice(replaced, allocations).for_each(|old| self.buffers.free(old));
        mesh.gpu.levels[level].authored = true;
        for (index, errors) in errors {
            (mesh.gpu.levels[index].error, mesh.gpu.levels[index].switch_error) = errors;
        }
        mesh.mode = LodMode::Manual;
        self.tables.stale = true;
        self.refit_poses(id)
    }

    /// Replaces all of a mesh's levels with one ([`LodMode::Off`]). It keeps its entities and first material.
    pub fn update_geometry(&mut self, id: impl MeshKey, geometry: &Geometry) -> Result<(), Error> {
        let id = id.resolve(self)?;
        let material = self.meshes.get(id.0)?.gpu.levels[0].primitives[0].material;
        let (new, allocations) = self.upload_levels(&[Level::new(vec![geometry.clone()])], material)?;
        let mesh = self.meshes.get_mut(id.0)?;
        std::mem::replace(&mut mesh.allocations, allocations)
            .into_iter()
            .for_each(|old| self.buffers.free(old));
        (mesh.gpu, mesh.mode) = (GpuMesh { name: std::mem::take(&mut mesh.gpu.name), ..new }, LodMode::Off);
        self.tables.stale = true;
        self.refit_poses(id)
    }

    /// Removes a mesh that was made at run time, and its entities.
    pub fn remove_mesh(&mut self, id: impl MeshKey) -> Result<(), Error> {
        let id = id.resolve(self)?;
        let mesh = self.meshes.get(id.0)?;
        if mesh.from_model {
            return Err(Error::OwnedByModel("mesh"));
        }
        self.mesh_names.remove(&mesh.gpu.name);
        self.drop_meshes(&[id])
    }

    pub(super) fn drop_meshes(&mut self, ids: &[MeshId]) -> Result<(), Error> {
        for id in ids {
            self.meshes.remove(id.0)?.allocations.into_iter().for_each(|old| self.buffers.free(old));
        }
        self.tables.stale = true;
        let orphaned = |mesh| mesh != super::records::NONE && self.meshes.at(mesh).is_none();
        let orphans: Vec<_> =
            self.instances.entities().filter(|it| orphaned(it.1.mesh)).map(|it| it.0).collect();
        orphans.into_iter().try_for_each(|entity| self.remove(entity))
    }

    /// The mesh that was made with this id, or else a loaded one of this name.
    pub fn find_mesh(&self, name: &str) -> Option<MeshId> {
        let loaded =
            || self.meshes.iter().find(|(_, mesh)| mesh.gpu.name == name).map(|(key, _)| MeshId(key));
        self.mesh_names.get(name).copied().or_else(loaded)
    }

    /// A mesh's name, bounds and levels, and their offsets in [`buffers`](Self::buffers).
    pub fn mesh(&self, id: impl MeshKey) -> Result<&GpuMesh, Error> {
        Ok(&self.meshes.get(id.resolve(self)?.0)?.gpu)
    }

    /// Where a mesh's levels came from.
    pub fn lod_mode(&self, id: impl MeshKey) -> Result<LodMode, Error> {
        Ok(self.meshes.get(id.resolve(self)?.0)?.mode)
    }

    /// Gives a mesh its own policy, or with `None` the scene's again.
    pub fn set_mesh_lod_policy(&mut self, id: impl MeshKey, policy: Option<LodPolicy>) -> Result<(), Error> {
        policy.iter().try_for_each(LodPolicy::validate)?;
        self.meshes.get_mut(id.resolve(self)?.0)?.policy = policy;
        self.tables.stale = true;
        Ok(())
    }

    /// Gives every primitive of a mesh one material.
    pub fn set_mesh_material(&mut self, id: impl MeshKey, material: MaterialId) -> Result<(), Error> {
        self.material(material)?;
        let mesh = self.meshes.get_mut(id.resolve(self)?.0)?;
        mesh.materials = [material].into();
        mesh.gpu
            .levels
            .iter_mut()
            .flat_map(|level| &mut level.primitives)
            .for_each(|it| it.material = 0.into());
        self.tables.stale = true;
        Ok(())
    }

    fn upload_levels(
        &mut self,
        levels: &[Level],
        material: OptionalIndex,
    ) -> Result<(GpuMesh, Vec<Allocation>), Error> {
        let mut packed = pack_mesh(levels, Precision::Exact)?;
        packed
            .levels
            .iter_mut()
            .flat_map(|level| &mut level.primitives)
            .for_each(|it| it.material = material);
        self.buffers.upload_packed(packed)
    }
}

/// The attributes that `geometry` has once the packer has given it normals.
fn packed_attributes(geometry: &Geometry) -> AttributeSet {
    use Attribute::{Color, Normal, Position, Tangent, Uv0, Uv1};
    let present = [Uv0, Tangent, Uv1, Color].into_iter().filter(|&it| geometry.attributes().contains(it));
    present.chain([Position, Normal]).collect()
}

/// The error and the switch error of each of `levels`.
fn measure(source: &[Geometry], levels: Vec<Vec<Geometry>>) -> Result<Vec<(f32, f32)>, Error> {
    let no_more = LevelOptions::new(Targets::Triangles(Vec::new()));
    let chain = wsg_geometry::extend_levels(source, levels, &no_more)?;
    Ok(chain.levels.iter().map(|level| (level.error, level.switch_error)).collect())
}

/// Grows all of `mesh`'s bounds to hold `other` too.
fn widen(mesh: &mut GpuMesh, other: &GpuMesh) {
    let holding = |center: [f32; 3], radius: f32, other: [f32; 3], other_radius: f32| {
        radius.max(Vec3::from(center).distance(other.into()) + other_radius)
    };
    let (own, new) = (&mut mesh.bounds, other.bounds);
    own.radius = holding(own.center, own.radius, new.center, new.radius);
    own.min = Vec3::from(own.min).min(new.min.into()).into();
    own.max = Vec3::from(own.max).max(new.max.into()).into();
    for (own, new) in mesh.morph_targets.iter_mut().zip(&other.morph_targets) {
        own.reach = own.reach.max(new.reach);
    }
    let unused = JointBounds { center: [0.0; 3], radius: -1.0 };
    mesh.joint_bounds.resize(mesh.joint_bounds.len().max(other.joint_bounds.len()), unused);
    for (own, new) in
        mesh.joint_bounds.iter_mut().zip(&other.joint_bounds).filter(|(_, new)| new.radius >= 0.0)
    {
        own.center = if own.radius < 0.0 { new.center } else { own.center };
        own.radius = holding(own.center, own.radius, new.center, new.radius);
    }
}
