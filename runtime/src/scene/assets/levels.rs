//! Changes to any mesh's levels.

use glam::Vec3;
use wsg_formats::{Attribute, AttributeSet, JointBounds, MAX_LEVELS, OptionalIndex};
use wsg_geometry::{Geometry, Level, LevelOptions, Precision, Targets, pack_mesh};

use super::Assets;
use super::textures::Owner;
use crate::loader::{Allocation, GpuMesh};
use crate::{Error, LodMode, MeshId, MeshKey, Scene};

impl Assets {
    /// Puts the levels that a mesh with clusters has left in its file on the GPU after all. The tables must follow.
    pub(super) fn upload_streamed_levels(&mut self, id: MeshId) -> Result<(), Error> {
        let mesh = self.meshes.get_mut(id.0)?;
        let Some(hierarchy) = mesh.clusters.as_ref().map(|it| self.clusters.hierarchy(it)) else {
            return Ok(());
        };
        // From the last, so that after an error those that are left still come first.
        for (number, level) in mesh.gpu.levels.iter_mut().enumerate().rev().filter(|(_, it)| !it.resident) {
            let blob = hierarchy.source.intact()?;
            let stored = &blob.levels_of(&blob.meshes()[hierarchy.mesh])[number];
            mesh.allocations[number] = Some(
                self.buffers
                    .upload_streamed(blob, stored, level)
                    .map_err(|it| it.in_file(&hierarchy.source.path))?,
            );
        }
        Ok(())
    }
}

impl Scene {
    /// Replaces a level of any mesh, or adds the next one, and makes the mesh [`LodMode::Manual`].
    ///
    /// The level's error is measured at rest against level 0, which is read back from the GPU. It has the material
    /// of level 0's first primitive and must have its attributes, though normals can be left to be derived.
    /// The mesh loses its clusters.
    pub fn add_mesh_lod(&mut self, id: impl MeshKey, level: usize, geometry: &Geometry) -> Result<(), Error> {
        let id = self.ordinary_mesh(id)?;
        if self.assets.meshes.get(id.0)?.gpu.levels.iter().any(|level| !level.resident) {
            self.assets.tables.note_change(id.0.slot);
            self.assets.upload_streamed_levels(id)?;
        }
        let GpuMesh { levels, morph_targets, joint_bounds, .. } = &self.assets.meshes.get(id.0)?.gpu;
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
            let others = levels[1..].iter().map(|level| self.assets.buffers.download_level(level));
            (1..).zip(measure(&[at_rest], others.collect::<Result<_, _>>()?)?).collect()
        } else {
            (level..)
                .zip(measure(&self.assets.buffers.download_level(&levels[0])?, vec![vec![at_rest]])?)
                .collect()
        };
        let (new, allocations) = self.upload_levels(&[Level::new(vec![geometry.clone()])], first.material)?;

        let mesh = self.assets.meshes.get_mut(id.0)?;
        if level == 0 && mesh.gpu.levels.len() == 1 {
            mesh.gpu.bounds = new.bounds;
        }
        widen(&mut mesh.gpu, &new);
        let replaced = level..(level + 1).min(mesh.allocations.len());
        mesh.gpu.levels.splice(replaced.clone(), new.levels);
        mesh.allocations
            .splice(replaced, allocations)
            .flatten()
            .for_each(|old| self.assets.buffers.free(old));
        mesh.gpu.levels[level].authored = true;
        for (index, errors) in errors {
            (mesh.gpu.levels[index].error, mesh.gpu.levels[index].switch_error) = errors;
        }
        mesh.mode = LodMode::Manual;
        mesh.clusters.take().into_iter().for_each(|old| self.assets.clusters.remove(old));
        self.mesh_changed(id)
    }

    /// Replaces all of a mesh's levels with one ([`LodMode::Off`]). It keeps its entities and first material.
    pub fn update_geometry(&mut self, id: impl MeshKey, geometry: &Geometry) -> Result<(), Error> {
        let id = self.ordinary_mesh(id)?;
        let material = self.assets.meshes.get(id.0)?.gpu.levels[0].primitives[0].material;
        let (new, allocations) = self.upload_levels(&[Level::new(vec![geometry.clone()])], material)?;
        let mesh = self.assets.meshes.get_mut(id.0)?;
        std::mem::replace(&mut mesh.allocations, allocations)
            .into_iter()
            .flatten()
            .for_each(|old| self.assets.buffers.free(old));
        (mesh.gpu, mesh.mode) = (GpuMesh { name: std::mem::take(&mut mesh.gpu.name), ..new }, LodMode::Off);
        mesh.clusters.take().into_iter().for_each(|old| self.assets.clusters.remove(old));
        self.mesh_changed(id)
    }

    /// Fits the tables, and the poses and bounds of a mesh's entities, to its new levels.
    pub(super) fn mesh_changed(&mut self, id: MeshId) -> Result<(), Error> {
        self.assets.tables.note_change(id.0.slot);
        self.assets.has_new_edits |= self.assets.meshes.get(id.0)?.owner == Owner::Model;
        self.entities.mesh_changed(id);
        self.refit_poses(id)?;
        self.assets.give_memory_back();
        Ok(())
    }

    pub(super) fn upload_levels(
        &mut self,
        levels: &[Level],
        material: OptionalIndex,
    ) -> Result<(GpuMesh, Vec<Option<Allocation>>), Error> {
        let mut packed = pack_mesh(levels, Precision::Exact)?;
        packed
            .levels
            .iter_mut()
            .flat_map(|level| &mut level.primitives)
            .for_each(|it| it.material = material);
        let (mesh, allocations) = self.assets.buffers.upload_packed(packed)?;
        Ok((mesh, allocations.into_iter().map(Some).collect()))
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
