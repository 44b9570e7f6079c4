//! Finds the separate objects of a scene, and gathers neighbours into groups.

use glam::{DVec3, Vec3};

use super::source::Part;
use crate::disjoint_sets::DisjointSets;
use crate::mesh::Mesh;

/// Parts belong to one object if their boxes come within this share of the smaller one's size.
const TOUCHING_SHARE: f64 = 0.05;
/// With more parts, each counts as an object, which spares comparing them all.
const MOST_COMPARED_PARTS: usize = 4096;
/// An object or a part that is larger than this share of the scene is in no group but the whole.
const LARGEST_OBJECT_SHARE: f64 = 0.4;
/// A large part that is at most this high for its width is ground, and does not join what stands on it.
const FLATTEST_SOLID: f64 = 0.25;
/// A model is a scene if it has this many objects, and they hold half of its triangles.
const FEWEST_OBJECTS: usize = 4;
/// Groups are cut in two until they are this share of the scene's size, or this many.
const GROUP_SIZE_SHARE: f64 = 0.2;
const MOST_GROUPS: usize = 16;

/// A box: its lowest and its highest corner.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent(pub [DVec3; 2]);

impl Extent {
    pub const EMPTY: Self = Self([DVec3::INFINITY, DVec3::NEG_INFINITY]);

    /// Around all levels. Also the radius of a sphere around them, about its centre.
    pub fn of_mesh(mesh: &Mesh) -> (Self, f64) {
        let primitives = mesh.levels.iter().flat_map(|level| &level.primitives);
        let points = primitives.flat_map(|(geometry, _)| &geometry.positions).map(|&point| Vec3::from(point));
        let corners =
            points.clone().fold([Vec3::INFINITY, Vec3::NEG_INFINITY], |[a, b], it| [a.min(it), b.max(it)]);
        let extent = Self(corners.map(Vec3::as_dvec3));
        (extent, points.map(|it| it.as_dvec3().distance_squared(extent.center())).fold(0.0, f64::max).sqrt())
    }

    pub fn placed(self, part: &Part) -> Self {
        let placement = part.placement();
        let (center, half) =
            (placement.transform_point3(self.center()), placement.matrix3.abs() * self.sides() / 2.0);
        Self([center - half, center + half])
    }

    pub fn around(extents: impl Iterator<Item = Self>) -> Self {
        extents.fold(Self::EMPTY, |Self([a, b]), Self([low, high])| Self([a.min(low), b.max(high)]))
    }

    pub fn center(self) -> DVec3 {
        self.0[0].midpoint(self.0[1])
    }

    pub fn sides(self) -> DVec3 {
        self.0[1] - self.0[0]
    }

    pub fn size(self) -> f64 {
        self.sides().length()
    }

    fn touches(self, other: Self) -> bool {
        let gap = (self.0[0] - other.0[1]).max(other.0[0] - self.0[1]).max_element();
        gap <= TOUCHING_SHARE * self.size().min(other.size())
    }
}

/// Indices of parts that touch, and their box.
struct Object {
    parts: Vec<usize>,
    extent: Extent,
}

/// Groups of neighbouring parts, by their indices. There are none unless the parts are a scene of separate objects.
pub(super) fn neighbourhoods(parts: &[Part], extents: &[Extent], most_groups: usize) -> Vec<Vec<usize>> {
    let scene_size = Extent::around(extents.iter().copied()).size();
    let mut objects = objects(extents, LARGEST_OBJECT_SHARE * scene_size);
    objects.retain(|object| object.extent.size() <= LARGEST_OBJECT_SHARE * scene_size);
    let triangles = |part: &Part| part.mesh.triangle_count();
    let in_objects: usize =
        objects.iter().flat_map(|it| &it.parts).map(|&part| triangles(&parts[part])).sum();
    if most_groups < 2 || objects.len() < FEWEST_OBJECTS || 2 * in_objects < parts.iter().map(triangles).sum()
    {
        return Vec::new();
    }
    let extent_of = |group: &[Object]| Extent::around(group.iter().map(|object| object.extent));
    let mut groups = vec![objects];
    while groups.len() < most_groups.min(MOST_GROUPS) {
        let size_of = |group: &Vec<Object>| if group.len() > 1 { extent_of(group).size() } else { 0.0 };
        let sizes = groups.iter().map(size_of).enumerate().filter(|it| it.1 > GROUP_SIZE_SHARE * scene_size);
        let Some((largest, _)) = sizes.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        let group = &mut groups[largest];
        let centers = Extent::around(group.iter().map(|object| Extent([object.extent.center(); 2])));
        let axis = centers.sides().max_position();
        group.sort_by(|a, b| a.extent.center()[axis].total_cmp(&b.extent.center()[axis]));
        let half = group.partition_point(|object| object.extent.center()[axis] < centers.center()[axis]);
        let second = group.split_off(half.clamp(1, group.len() - 1));
        groups.push(second);
    }
    let parts_of = |group: Vec<Object>| {
        let mut parts: Vec<usize> = group.into_iter().flat_map(|object| object.parts).collect();
        parts.sort_unstable();
        parts
    };
    groups.into_iter().map(parts_of).collect()
}

fn objects(extents: &[Extent], largest_size: f64) -> Vec<Object> {
    let is_ground = |extent: Extent| {
        extent.size() > largest_size
            && extent.sides().y <= FLATTEST_SOLID * extent.sides().x.min(extent.sides().z)
    };
    let mut sets = DisjointSets::new(extents.len());
    if extents.len() <= MOST_COMPARED_PARTS {
        let solids: Vec<(usize, Extent)> =
            extents.iter().copied().enumerate().filter(|it| !is_ground(it.1)).collect();
        for (at, &(part, extent)) in solids.iter().enumerate() {
            solids[..at]
                .iter()
                .filter(|other| extent.touches(other.1))
                .for_each(|other| sets.join(part, other.0));
        }
    }
    let object =
        |parts: Vec<usize>| Object { extent: Extent::around(parts.iter().map(|&part| extents[part])), parts };
    sets.into_sets().into_iter().map(object).collect()
}
