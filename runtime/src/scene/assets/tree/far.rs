//! A model's groups and their far levels, copied out of its blob.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use glam::{Affine3A, Mat3A, Vec3};
use wsg_formats::{Blob, Bounds, Impostor, MAX_LEVELS};

use super::Tree;
use super::parts::Members;
use crate::Sphere;
use crate::loader::GpuMesh;

/// In the tables, level 0 of a far mesh stands for the open group.
const MAX_FAR_LEVELS: usize = MAX_LEVELS - 1;

/// What decides from how far a group opens.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub sphere: Sphere,
    /// Of its first far level.
    pub switch_error: f32,
}

impl Reach {
    pub fn transformed(self, transform: &Affine3A) -> Self {
        let Sphere { center, radius: scale } = Sphere { radius: 1.0, ..self.sphere }.transformed(transform);
        Self {
            sphere: Sphere { center, radius: self.sphere.radius * scale },
            switch_error: self.switch_error * scale,
        }
    }

    /// One that opens wherever either does.
    fn union(self, other: Self) -> Self {
        let ([a, b], center) = ([self.sphere, other.sphere], self.sphere.center);
        let sphere = Sphere { center, radius: a.radius.max(b.center.distance(center) + b.radius) };
        Self { sphere, switch_error: self.switch_error.max(other.switch_error) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FarLevel {
    /// None for a proxy. It comes with the texels along a frame's side.
    pub impostor: Option<(Impostor, f32)>,
    /// A bit for each level of the whole model that shows it.
    pub stands_for: u32,
}

/// What a far mesh has besides a mesh's levels.
#[derive(Clone, Debug)]
pub(crate) struct FarMesh {
    pub levels: Vec<FarLevel>,
    /// The corners of a box around the members. An impostor has nothing outside it.
    pub members_box: [Vec3; 2],
}

#[derive(Debug)]
pub(crate) struct FarGroup {
    pub parent: Option<usize>,
    pub members: Members,
    /// From its mesh's space to the model's.
    pub at_rest: Affine3A,
    /// In the model's space.
    pub reach: Reach,
    pub far: FarMesh,
    /// The mesh's index in the far blob, and how far that is moved.
    source: (usize, Vec3),
    bounds: Bounds,
    /// Whether the program has changed the mesh or a material of a part.
    is_edited: AtomicBool,
}

impl FarGroup {
    /// `offset` moves the far blob's `mesh` into the space that `at_rest` leads out of.
    fn new<B>(blob: &Blob<B>, mesh: usize, offset: Vec3, at_rest: Affine3A, parent: Option<usize>) -> Self {
        let (record, moved) = (&blob.meshes()[mesh], |point: [f32; 3]| Vec3::from(point) + offset);
        let levels = blob.levels_of(record);
        let impostor = |it: &Impostor| {
            let texture = blob.materials()[it.material as usize].base_color_texture.texture.get();
            let side = texture.map_or(1, |index| blob.textures()[index].width) as f32 / it.frames as f32;
            (Impostor { center: moved(it.center).into(), ..*it }, side)
        };
        let level = |level| FarLevel { impostor: blob.impostor_of(level).map(impostor), stands_for: 0 };
        let far_levels: Vec<_> = levels.iter().take(MAX_FAR_LEVELS).map(level).collect();

        let Bounds { center, radius, min, max } = record.bounds;
        let [center, mut min, mut max] = [center, min, max].map(moved);
        let members_box = [min, max];
        // What occlusion tests must hold an impostor's blurred edge too.
        for (impostor, _) in far_levels.iter().filter_map(|level| level.impostor) {
            let [middle, radii] = [impostor.center, impostor.radii].map(Vec3::from);
            (min, max) = (min.min(middle - radii), max.max(middle + radii));
        }
        Self {
            parent,
            members: Members::default(),
            at_rest,
            reach: Reach { sphere: Sphere { center, radius }, switch_error: levels[0].switch_error }
                .transformed(&at_rest),
            far: FarMesh { levels: far_levels, members_box },
            source: (mesh, offset),
            bounds: Bounds { center: center.into(), radius, min: min.into(), max: max.into() },
            is_edited: false.into(),
        }
    }

    /// Its mesh, out of those of the far blob.
    pub fn mesh(&self, meshes: &[GpuMesh]) -> GpuMesh {
        let (index, offset) = self.source;
        let mut mesh = GpuMesh { bounds: self.bounds, ..meshes[index].clone() };
        mesh.levels.truncate(MAX_FAR_LEVELS);
        for primitive in mesh.levels.iter_mut().flat_map(|level| &mut level.primitives) {
            if !primitive.layout.is_quantized() {
                primitive.dequantization = Default::default();
            }
            let own = &mut primitive.dequantization.position_offset;
            *own = (Vec3::from(*own) + offset).into();
        }
        mesh
    }

    /// Whether a proxy shows this level of the whole model.
    pub fn stands_for(&self, model_level: u32) -> bool {
        self.far.levels.iter().any(|level| level.stands_for >> model_level & 1 != 0)
    }

    pub fn is_edited(&self) -> bool {
        self.is_edited.load(Relaxed)
    }

    /// Returns whether that has changed it.
    pub fn set_edited(&self, is_edited: bool) -> bool {
        self.is_edited.swap(is_edited, Relaxed) != is_edited
    }
}

impl Tree {
    /// Puts the parts in the far blob's groups. A group without a mesh is left out, and so is one with a member that deforms.
    pub(super) fn read_groups<B>(&mut self, blob: &Blob<B>, far: &Blob<&[u8]>) {
        let part_of = |node: u32| self.parts.binary_search_by_key(&(node as usize), |part| part.node).ok();
        let members: Vec<_> =
            blob.far_members().iter().filter_map(|it| Some((part_of(it.node)?, it.group as usize))).collect();
        let mut deforms = vec![false; far.nodes().len()];
        for &(_, node) in members.iter().filter(|it| blob.mesh_deformation(self.parts[it.0].mesh).is_some()) {
            (deforms[node], deforms[far.nodes()[node].parent.get().unwrap_or(node)]) = (true, true);
        }

        // For each node, the group that has its members.
        let mut group_of: Vec<Option<usize>> = Vec::new();
        for (node, deforms) in far.nodes().iter().zip(deforms) {
            let own = |node: &wsg_formats::Node| Affine3A::from_cols_array_2d(&node.parent_from_node);
            let at_rest = node.parent.get().map_or(own(node), |parent| own(&far.nodes()[parent]) * own(node));
            let parent = node.parent.get().and_then(|parent| group_of[parent]);
            let mesh = node.mesh.get().filter(|_| !deforms && at_rest.inverse().is_finite());
            group_of.push(mesh.map_or(parent, |_| Some(self.groups.len())));
            let Some(mesh) = mesh else { continue };
            if parent.is_none() && self.own_group.is_none() && at_rest.matrix3 == Mat3A::IDENTITY {
                self.own_group = Some(self.groups.len());
                self.groups.push(FarGroup::new(
                    far,
                    mesh,
                    at_rest.translation.into(),
                    Affine3A::IDENTITY,
                    None,
                ));
            } else {
                self.groups.push(FarGroup::new(far, mesh, Vec3::ZERO, at_rest, parent));
            }
        }

        for (part, node) in members {
            self.parts[part].group = group_of[node];
        }
        for it in blob.far_substitutes() {
            let group = group_of[it.group as usize].map(|index| &mut self.groups[index]);
            let level = group.and_then(|group| group.far.levels.get_mut(it.far_level as usize));
            level.into_iter().for_each(|level| level.stands_for |= 1 << it.model_level);
        }
        self.reach =
            self.groups.iter().filter(|it| it.parent.is_none()).map(|it| it.reach).reduce(Reach::union);
    }

    /// Lists each part and group among the members of its parent.
    pub(super) fn list_members(&mut self) {
        for (index, part) in self.parts.iter().enumerate() {
            part.group.map_or(&mut self.ungrouped, |it| &mut self.groups[it].members).parts.push(index);
        }
        for index in 0..self.groups.len() {
            let parent = self.groups[index].parent;
            parent.map_or(&mut self.ungrouped, |it| &mut self.groups[it].members).groups.push(index);
        }
    }
}
