//! What is judged: meshes, their levels, and where they stand.

use glam::DAffine3;
use wsg_geometry::{Geometry, Pose};

use crate::draw::{Draw, Material, largest_scale};

/// A mesh is drawn no more often than this among its neighbours, unless it is small.
const MOST_DRAWN_PLACEMENTS: usize = 8;
/// A small mesh is drawn as often as makes this many triangles.
const MOST_REPEATED_TRIANGLES: usize = 1 << 16;

/// A mesh of a model, with its levels of detail.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mesh<'a> {
    /// Level 0 first.
    pub levels: Vec<Level<'a>>,
    /// Poses that it takes, the most telling first. Its morph targets are tried without being listed here.
    pub poses: &'a [Pose],
    /// From the mesh to the model, once for each instance. With none, it is only judged alone.
    pub placements: Vec<DAffine3>,
}

/// One level of detail.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Level<'a> {
    /// Each geometry must pass [`Geometry::validate`], or be empty.
    pub primitives: Vec<(&'a Geometry, &'a Material<'a>)>,
    /// How far it strays from level 0, in mesh units. It stands in where that is too little for pictures to show.
    pub geometric_error: f32,
}

impl<'a> Level<'a> {
    /// A level of these primitives.
    pub fn new(primitives: Vec<(&'a Geometry, &'a Material<'a>)>, geometric_error: f32) -> Self {
        Self { primitives, geometric_error }
    }

    pub(crate) fn triangle_count(&self) -> usize {
        self.primitives.iter().map(|(geometry, _)| geometry.triangle_count()).sum()
    }

    /// Whether it is more than points, which is how a level says that the mesh is left out.
    pub(crate) fn has_a_surface(&self) -> bool {
        self.primitives.iter().any(|(geometry, _)| geometry.positions.array_windows().any(|[a, b]| a != b))
    }

    pub(crate) fn draws(&self, world_from_mesh: DAffine3) -> impl Iterator<Item = Draw<'a>> {
        self.primitives.iter().map(move |&(geometry, material)| Draw { geometry, material, world_from_mesh })
    }
}

impl<'a> Mesh<'a> {
    /// A mesh that does not deform.
    pub fn new(levels: Vec<Level<'a>>, placements: Vec<DAffine3>) -> Self {
        Self { levels, poses: &[], placements }
    }

    pub(crate) fn triangle_count(&self) -> usize {
        self.levels.first().map_or(0, Level::triangle_count)
    }

    pub(crate) fn deforms(&self) -> bool {
        let mut primitives = self.levels.iter().take(1).flat_map(|level| &level.primitives);
        primitives.any(|(geometry, _)| geometry.deforms())
    }

    /// The placements that are finite, and do not shrink it to nothing.
    fn shown_placements(&self) -> impl Iterator<Item = DAffine3> {
        let is_shown =
            |placement: &DAffine3| placement.is_finite() && largest_scale(placement.matrix3).is_normal();
        self.placements.iter().copied().filter(is_shown)
    }

    /// The placements that pictures of the whole model show. Where those are not all, they are the largest.
    pub(crate) fn drawn_placements(&self) -> impl Iterator<Item = DAffine3> {
        let most = MOST_DRAWN_PLACEMENTS.max(MOST_REPEATED_TRIANGLES / self.triangle_count().max(1));
        let mut shown: Vec<DAffine3> = self.shown_placements().collect();
        if shown.len() > most {
            // By octaves, so that instances of about one size keep their order, and with it their neighbours.
            shown.sort_by_cached_key(|it| -libm::round(libm::log2(largest_scale(it.matrix3))) as i32);
        }
        shown.into_iter().take(most)
    }

    /// The most that an instance magnifies it; 0 if none shows it.
    pub(crate) fn scale(&self) -> f64 {
        self.drawn_placements().map(|placement| largest_scale(placement.matrix3)).fold(0.0, f64::max)
    }

    /// For each primitive of `level`, the primitive of level 0 that it stands for. An artist's level may have
    /// its own order, and is matched by material.
    pub(crate) fn layers(&self, level: usize) -> impl Iterator<Item = u32> {
        let source = &self.levels[0].primitives;
        self.levels[level].primitives.iter().enumerate().map(move |(index, &(_, material))| {
            let has_material =
                |&other: &usize| source.get(other).is_some_and(|it| std::ptr::eq(it.1, material));
            std::iter::once(index).chain(0..source.len()).find(has_material).unwrap_or(0) as u32
        })
    }
}

/// Whether `meshes` show more than one instance between them.
pub(crate) fn is_assembly(meshes: &[Mesh]) -> bool {
    meshes.iter().flat_map(Mesh::shown_placements).nth(1).is_some()
}
