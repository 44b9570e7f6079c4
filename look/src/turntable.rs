//! Views of a subject from all around.

use glam::{DAffine3, DMat3, DVec3, Vec3};
use rayon::prelude::*;
use wide::f32x4;

use crate::draw::{Draw, GOLDEN_ANGLE, PointMap, View, largest_scale, rotation};
use crate::lanes::{greater, lesser};

/// What an empty sample costs, over one that is shaded.
const EMPTY_SAMPLE_COST: f64 = 0.15;
/// Fragments for each sample that is asked for. A pile of faces gets coarser views, or the time would go as its square.
const MOST_OVERDRAW: f64 = 128.0;
/// Views are rolled by these radians in turn, so that no straight edge lies along the rows of samples in all of them.
const ROLLS: [f64; 4] = [0.17, -0.102, 0.238, -0.204];
/// At most this many samples in a view, which holds about 45 bytes for each.
const MOST_SAMPLES: f64 = 1e6;
/// Triangles that are looked at to estimate a primitive's area.
const AREA_PROBES: usize = 2048;

/// Directions spread evenly over a zone of a sphere.
#[derive(Clone, Copy)]
pub(crate) struct Sides {
    count: usize,
    phase: usize,
    /// The sines of the zone's lowest and highest elevation.
    heights: [f64; 2],
}

impl Sides {
    pub fn all_around(count: usize) -> Self {
        Self { count, phase: 0, heights: [-1.0, 1.0] }
    }

    /// Near the horizon, as most of what is far away is seen.
    pub fn from_afar(count: usize) -> Self {
        Self { count, phase: 1, heights: [-0.1, 0.6] }
    }

    /// More from above than from below. Another `phase` gives other directions.
    pub fn as_usually_seen(count: usize, phase: usize) -> Self {
        Self { count, phase, heights: [-0.35, 0.85] }
    }
}

/// The box that a subject fills from each of its [`Sides`].
pub(crate) struct Turntable {
    /// For each, the rotation into view space and the box there.
    sides: Vec<(DMat3, [DVec3; 2])>,
}

impl Turntable {
    /// Views that each hold all of `draws`.
    pub fn new(draws: &[Draw], Sides { count, phase, heights: [bottom, top] }: Sides) -> Self {
        let side_at = |index: usize| {
            let height = top + (bottom - top) * (index as f64 + 0.5) / count as f64;
            let (sin, cos) = libm::sincos(GOLDEN_ANGLE * (index + phase * count) as f64 + 0.6);
            let across = (1.0 - height * height).sqrt();
            let view_from_world =
                rotation(DVec3::new(sin * across, height, cos * across), ROLLS[index % ROLLS.len()]);
            (view_from_world, bounds(draws, view_from_world))
        };
        Self { sides: (0..count).into_par_iter().map(side_at).collect() }
    }

    /// The longest side of any view's box. It is not a positive, finite number if there is nothing to see.
    pub fn diameter(&self) -> f64 {
        self.sides.iter().map(|(_, [low, high])| (high - low).max_element()).fold(0.0, f64::max)
    }

    fn mean_box_area(&self) -> f64 {
        let boxes = self.sides.iter().map(|(_, [low, high])| (high.x - low.x) * (high.y - low.y));
        boxes.sum::<f64>() / self.sides.len() as f64
    }

    /// Whether so many faces of `draws` lie behind each other that views of a set size would take too long.
    pub fn is_pile(&self, draws: &[Draw]) -> bool {
        drawn_area(draws) > MOST_OVERDRAW * self.mean_box_area()
    }

    /// The spacing at which a view of `draws` costs about as much as shading `samples`.
    pub fn spacing_for(&self, draws: &[Draw], samples: f64) -> f64 {
        let (box_area, drawn) = (self.mean_box_area(), drawn_area(draws));
        let shaded = drawn.min(box_area / 2.0) + EMPTY_SAMPLE_COST * box_area;
        let area_of_sample = (shaded.max(drawn / MOST_OVERDRAW) / samples).max(box_area / MOST_SAMPLES);
        area_of_sample.sqrt().max(2.0 * self.diameter() / View::MAX_SIDE as f64)
    }

    /// The lights turn from each view to the next, so that no one lighting is assumed.
    pub fn views(&self, spacing: f64) -> Vec<View> {
        self.views_with_margin(spacing, 0.0)
    }

    /// With `margin` more on every side.
    pub fn views_with_margin(&self, spacing: f64, margin: f64) -> Vec<View> {
        let view = |(index, &(view_from_world, [low, high])): (usize, &(DMat3, [DVec3; 2]))| {
            View::of_box(view_from_world, [low - margin, high + margin], spacing, index as f64)
        };
        self.sides.iter().enumerate().map(view).collect()
    }
}

fn bounds(draws: &[Draw], view_from_world: DMat3) -> [DVec3; 2] {
    let mut all = [DVec3::INFINITY, DVec3::NEG_INFINITY];
    for draw in draws {
        let Some(&first) = draw.geometry.positions.first() else { continue };
        let view_from_mesh = DAffine3::from_mat3(view_from_world) * draw.world_from_mesh;
        let (pivot, scale) = (
            view_from_mesh.transform_point3(Vec3::from(first).as_dvec3()),
            largest_scale(view_from_mesh.matrix3),
        );
        // In mesh units and from a point of the mesh, which `f32` holds wherever the mesh stands.
        let local = DAffine3::from_scale(DVec3::splat(1.0 / scale)) * DAffine3::from_translation(-pivot);
        let map = PointMap::new(local * view_from_mesh, draw.geometry);
        let points = draw.geometry.positions.iter().map(|&point| map.apply(point));
        let own =
            points.fold([f32x4::ZERO; 2], |[low, high], point| [lesser(point, low), greater(point, high)]);
        let [low, high] = own.map(|corner| Vec3::from_slice(corner.as_array()).as_dvec3() * scale + pivot);
        all = [all[0].min(low), all[1].max(high)];
    }
    all
}

/// What faces a mean view, hidden or not: a quarter of the surface (Cauchy).
fn drawn_area(draws: &[Draw]) -> f64 {
    draws.iter().map(estimated_area).sum::<f64>() / 4.0
}

fn estimated_area(draw: &Draw) -> f64 {
    let triangles = draw.geometry.triangles();
    // An odd stride meets both triangles of a grid's quads.
    let stride = (triangles.len() / AREA_PROBES) | 1;
    let area = |triangle: &[u32; 3]| {
        let [a, b, c] =
            triangle.map(|vertex| Vec3::from(draw.geometry.positions[vertex as usize]).as_dvec3());
        (draw.world_from_mesh.matrix3 * (b - a)).cross(draw.world_from_mesh.matrix3 * (c - a)).length() / 2.0
    };
    triangles.iter().step_by(stride).map(area).sum::<f64>() * stride as f64
}

#[test]
fn a_pile_of_faces_gets_no_more_fragments_as_it_grows() {
    let material = crate::Material::new(&Default::default(), &[], &[]);
    let spacing_of = |copies: usize| {
        let geometry =
            wsg_geometry::Geometry::new(Vec3::AXES.map(Into::into).to_vec(), [0, 1, 2].repeat(copies));
        let draws = [Draw { geometry: &geometry, material: &material, world_from_mesh: DAffine3::IDENTITY }];
        let turntable = Turntable::new(&draws, Sides::all_around(6));
        assert_eq!(turntable.is_pile(&draws), copies >= 2000);
        turntable.spacing_for(&draws, 1e4)
    };
    assert_eq!(spacing_of(10), spacing_of(100));
    assert!((spacing_of(200_000) / spacing_of(2000) - 10.0).abs() < 0.1);
}
