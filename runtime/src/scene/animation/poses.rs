//! The joints and morph weights of deformed entities, and the bounds that follow from them.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{Affine3A, Vec3, Vec4};
use range_alloc::RangeAllocator;
use wsg_formats::{Bounds, PrimitiveDeformation};

use crate::loader::GpuMesh;
use crate::scene::mirror::Mirror;
use crate::scene::records::{Instance, rows_of};
use crate::{Entity, Error, Gpu, MeshId, Scene, Sphere};

/// Vectors before the joints: the sphere, the box's centre and half size, the counts. See `records.wgsl`.
pub(crate) const POSE_HEADER: usize = 4;

/// How one entity's mesh is deformed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pose {
    /// Where each joint takes a point at rest, in the entity's space. Joints past the end stay at rest.
    pub joints: Vec<Affine3A>,
    pub weights: Vec<f32>,
    /// Whether the program set the weights, so that clips leave them alone.
    pub weights_pinned: bool,
    bounds: Bounds,
    /// Its run of `Poses::vectors`.
    range: Range<u32>,
}

impl Pose {
    pub fn take_over(&mut self, Self { joints, weights, weights_pinned, .. }: Self) {
        (self.joints, self.weights, self.weights_pinned) = (joints, weights, weights_pinned);
    }
}

#[derive(Debug)]
pub(crate) struct Poses {
    /// By the instance's slot.
    poses: BTreeMap<u32, Pose>,
    free: RangeAllocator<u32>,
    pub vectors: Mirror<Vec4>,
}

impl Poses {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            poses: BTreeMap::new(),
            free: RangeAllocator::new(0..1),
            vectors: Mirror::new(gpu, "bytes of poses"),
        }
    }

    pub(crate) fn get(&self, slot: u32) -> Option<&Pose> {
        self.poses.get(&slot)
    }

    pub(crate) fn bounds(&self, slot: u32) -> Option<Bounds> {
        self.poses.get(&slot).map(|pose| pose.bounds)
    }

    pub(crate) fn remove(&mut self, slot: u32) {
        if let Some(pose) = self.poses.remove(&slot).filter(|pose| !pose.range.is_empty()) {
            self.free.free_range(pose.range);
        }
    }

    /// Changes a pose and lays it out for the shaders. Returns where it starts.
    fn change(
        &mut self,
        gpu: &Gpu,
        slot: u32,
        mesh: &GpuMesh,
        change: impl FnOnce(&mut Pose, &GpuMesh),
    ) -> Result<u32, Error> {
        let pose = self.poses.entry(slot).or_default();
        change(pose, mesh);
        pose.joints.resize(mesh.joint_bounds.len(), Affine3A::IDENTITY);
        pose.weights.truncate(mesh.morph_targets.len());
        pose.weights.extend(mesh.morph_targets[pose.weights.len()..].iter().map(|target| target.weight));

        let length = (POSE_HEADER + 3 * pose.joints.len() + pose.weights.len()) as u32;
        while pose.range.len() != length as usize {
            if let Ok(range) = self.free.allocate_range(length) {
                let old = std::mem::replace(&mut pose.range, range);
                Some(old).filter(|old| !old.is_empty()).into_iter().for_each(|old| self.free.free_range(old));
            } else {
                self.vectors.grow(gpu, self.vectors.items().len() + length as usize)?;
                self.free.grow_to(self.vectors.items().len() as u32);
            }
        }

        let stretch;
        (pose.bounds, stretch) = posed_bounds(mesh, pose);
        let Bounds { center, radius, min, max } = pose.bounds;
        let (min, max) = (Vec3::from(min), Vec3::from(max));
        // Levels' errors count in radii, which the pose has changed.
        let error_scale = (stretch * mesh.bounds.radius / radius.max(f32::MIN_POSITIVE)).clamp(1e-6, 1e6);
        let active = (0..).zip(&pose.weights).filter(|(_, weight)| **weight != 0.0);
        let header = [
            Vec3::from(center).extend(radius),
            ((min + max) / 2.0).extend(error_scale),
            ((max - min) / 2.0).extend(0.0),
            Vec4::new(pose.joints.len() as f32, active.clone().count() as f32, 0.0, 0.0),
        ];
        let morphs = active.map(|(target, &weight): (u32, _)| Vec4::new(target as f32, weight, 0.0, 0.0));
        let vectors = header.into_iter().chain(pose.joints.iter().flat_map(rows_of)).chain(morphs);
        let stored = self.vectors.change(pose.range.start as usize..pose.range.end as usize);
        stored.iter_mut().zip(vectors).for_each(|(stored, it)| *stored = it);
        Ok(pose.range.start)
    }
}

/// Bounds around every level in `pose`, and the most that a joint stretches.
///
/// A skinned vertex is a blend of points that each lie in their joint's moved sphere, so whatever convex
/// shape holds those spheres holds it too.
fn posed_bounds(mesh: &GpuMesh, pose: &Pose) -> (Bounds, f32) {
    let reach: f32 =
        mesh.morph_targets.iter().zip(&pose.weights).map(|(it, weight)| it.reach * weight.abs()).sum();
    let used = || mesh.joint_bounds.iter().zip(&pose.joints).filter(|(bounds, _)| bounds.radius >= 0.0);
    let rest = mesh.bounds;
    if used().next().is_none() {
        let (min, max) = (rest.min.map(|it| it - reach), rest.max.map(|it| it + reach));
        return (Bounds { radius: rest.radius + reach, min, max, ..rest }, 1.0);
    }
    let is_skinned = |it: &Option<PrimitiveDeformation>| {
        it.is_some_and(|it| it.flags & PrimitiveDeformation::SKINNED != 0)
    };
    let all_skinned = mesh.levels.iter().flat_map(|level| &level.deformations).all(is_skinned);
    let unmoved = (!all_skinned).then(|| Sphere { center: rest.center.into(), radius: rest.radius + reach });
    let spheres = || {
        let moved = used().map(|(it, joint)| {
            Sphere { center: it.center.into(), radius: it.radius + reach }.transformed(joint)
        });
        moved.chain(unmoved)
    };
    let (min, max) = spheres().fold((Vec3::MAX, Vec3::MIN), |(min, max), Sphere { center, radius }| {
        (min.min(center - radius), max.max(center + radius))
    });
    let center = (min + max) / 2.0;
    let radius = spheres().map(|it| it.center.distance(center) + it.radius).fold(0.0, f32::max);
    let unit = Sphere { center: Vec3::ZERO, radius: 1.0 };
    let stretch = used().map(|(_, joint)| unit.transformed(joint).radius).fold(0.0, f32::max);
    (Bounds { center: center.into(), radius, min: min.into(), max: max.into() }, stretch)
}

impl Scene {
    /// Sets one weight for each morph target of an entity's mesh; for a model, of each part with that many.
    /// They win over clips until they are released with an empty list.
    pub fn set_morph_weights(&mut self, entity: Entity, weights: &[f32]) -> Result<(), Error> {
        Error::check_range("morph weight", weights.iter().all(|weight| weight.is_finite()))?;
        self.instance_of(entity)?;
        let mesh_of = |it| self.posable(&self.instance_of(it).ok()?);
        let targets = |it| mesh_of(it).map_or(0, |mesh| mesh.morph_targets.len());
        let mut morphed: Vec<_> = self.parts(entity).chain([entity]).filter(|&it| targets(it) > 0).collect();
        let expected = morphed.first().map_or(0, |&it| targets(it));
        morphed.retain(|&it| weights.is_empty() || targets(it) == weights.len());
        if morphed.is_empty() {
            return Error::check_count("morph weights", expected, weights.len());
        }
        for part in morphed {
            let slot = self.wake_entity(part)?;
            self.change_pose(slot, |pose, _| {
                weights.clone_into(&mut pose.weights);
                pose.weights_pinned = !weights.is_empty();
            })?;
        }
        if weights.is_empty() && self.spawned(entity).is_ok() {
            self.pose_model(entity)?;
        }
        Ok(())
    }

    /// Poses a skinned mesh that has no skeleton, as one made at run time. For each joint that its
    /// influences name, the matrix takes a point at rest to its position in the entity's space.
    pub fn set_joint_matrices(&mut self, entity: Entity, joints: &[Affine3A]) -> Result<(), Error> {
        Error::check_range("joint's transform", joints.iter().all(Affine3A::is_finite))?;
        let needed = self.posable(&self.instance_of(entity)?).map_or(0, |mesh| mesh.joint_bounds.len());
        if needed == 0 || joints.len() < needed {
            return Error::check_count("joints", needed, joints.len());
        }
        let slot = self.wake_entity(entity)?;
        self.change_pose(slot, |pose, _| joints.clone_into(&mut pose.joints))
    }

    /// An instance's mesh, if it has joints or morph targets.
    pub(crate) fn posable(&self, record: &Instance) -> Option<&GpuMesh> {
        let (_, mesh) = self.assets.meshes.at(record.mesh)?;
        Some(&mesh.gpu).filter(|mesh| !(mesh.joint_bounds.is_empty() && mesh.morph_targets.is_empty()))
    }

    pub(crate) fn change_pose(
        &mut self,
        slot: u32,
        change: impl FnOnce(&mut Pose, &GpuMesh),
    ) -> Result<(), Error> {
        let record = &self.entities.instances[slot];
        let (_, mesh) = self.assets.meshes.at(record.mesh).ok_or(Error::Stale("mesh"))?;
        let start = self.animator.poses.change(&self.gpu, slot, &mesh.gpu, change)?;
        self.entities.blended.touch(slot);
        if record.pose != start {
            self.entities.instances.touch(slot).pose = start;
        }
        Ok(())
    }

    /// Gives a new instance a pose if its mesh is morphed by default. Others need none until they move.
    pub(crate) fn pose_by_default(&mut self, slot: u32) -> Result<(), Error> {
        let mesh = self.posable(&self.entities.instances[slot]);
        match mesh.is_some_and(|mesh| mesh.morph_targets.iter().any(|it| it.weight != 0.0)) {
            true => self.change_pose(slot, |_, _| {}),
            false => Ok(()),
        }
    }

    /// Fits the poses of a mesh's instances to its new levels.
    pub(crate) fn refit_poses(&mut self, mesh: MeshId) -> Result<(), Error> {
        let posed = self.animator.poses.poses.keys().copied();
        let slots: Vec<_> = posed.filter(|&slot| self.entities.instances[slot].mesh == mesh.0.slot).collect();
        slots.into_iter().try_for_each(|slot| self.change_pose(slot, |_, _| {}))
    }
}
