//! Impostors: taking their frames, and drawing them as `docs/format.md` says that a renderer does.

use glam::{DAffine3, DMat3, DVec3, UVec2, Vec2, Vec3};
use rayon::prelude::*;
use wsg_formats::Impostor;

use super::maps::{Content, Maps};
use super::scan::Scan;
use super::source::Source;
use super::surfel::Surfel;
use super::texels::Samples;
use crate::draw::{Draw, Material, Picture, Surface, View};
use crate::lanes::{from_xyz, with_w, xyz};

/// An odd number, so that the poles and the four level axes each have a frame.
pub(super) const FRAMES: usize = 9;
/// A frame has about this many samples across, and at most four for a texel.
const SAMPLES_ACROSS: usize = 96;
/// Mips end at frames of this many texels a side.
const SMALLEST_FRAME: usize = 4;
/// How often a ray is moved to the height that it has read.
const HEIGHT_STEPS: usize = 2;
/// How much of the difference to each neighbour a texel gains.
const SHARPENING: f32 = 0.2;

/// A sphere around `draws` that frames of `side` texels show whole. Its `material` is unset.
///
/// An ellipsoid would fit more tightly, but its texels are long, which one mip for both directions blurs.
fn sphere(draws: &[Draw], side: usize) -> Impostor {
    let points = || {
        draws.iter().flat_map(|draw| {
            let positions = draw.geometry.positions.iter();
            positions.map(|&point| draw.world_from_mesh.transform_point3(Vec3::from(point).as_dvec3()))
        })
    };
    let [low, high] =
        points().fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[a, b], it| [a.min(it), b.max(it)]);
    let center = low.midpoint(high);
    let reach = points().map(|point| point.distance_squared(center)).fold(0.0, f64::max).sqrt();
    // Half a texel is left for the outline's blur.
    let radii = DVec3::splat(reach * side as f64 / (side - 1) as f64);
    Impostor {
        material: 0,
        frames: FRAMES as u32,
        center: center.as_vec3().into(),
        radii: radii.as_vec3().into(),
    }
}

fn impostor_from_world(impostor: &Impostor) -> DAffine3 {
    let [center, radii] = [impostor.center, impostor.radii].map(|it| Vec3::from(it).as_dvec3());
    DAffine3::from_scale(radii.recip()) * DAffine3::from_translation(-center)
}

/// Takes frames of `side` texels, a multiple of 8, of `draws`. Gives none if they show nothing.
pub(super) fn capture(source: &Source, draws: &[Draw], side: usize) -> Option<(Impostor, Maps)> {
    let impostor = sphere(draws, side);
    let from_world = impostor_from_world(&impostor);
    let squeezed = |draw: &Draw<'_>| from_world * draw.world_from_mesh;
    let draws: Vec<Draw> =
        draws.iter().map(|draw| Draw { world_from_mesh: squeezed(draw), ..*draw }).collect();
    let normal_map = from_world.matrix3 * f64::from(Vec3::from(impostor.radii).max_element());
    let frame = |index: usize| {
        let [_, _, to_viewer] = impostor.frame_axes([index % FRAMES, index / FRAMES].map(|it| it as u32));
        frame(&draws, Vec3::from(to_viewer).as_dvec3(), side, normal_map, source.features.is_unlit)
    };
    let frames: Vec<Vec<Surfel>> = (0..FRAMES * FRAMES).into_par_iter().map(frame).collect();

    let across = FRAMES * side;
    let texels = || (0..across).flat_map(|y| (0..across).map(move |x| (x, y)));
    let owners: Vec<u32> = texels().map(|(x, y)| (y / side * FRAMES + x / side) as u32).collect();
    let sum = |((x, y), &owner): (_, &u32)| frames[owner as usize][y % side * side + x % side];
    let sums: Vec<Surfel> = texels().zip(&owners).map(sum).collect();
    let alphas = sums.iter().map(|sum| Some(sum.weight())).collect();
    let mip_count = (side / SMALLEST_FRAME).ilog2().min(side.trailing_zeros()) as usize + 1;
    let block = Samples { size: [across; 2], sums, alphas, owners }.into_block(mip_count, SHARPENING)?;
    Some((impostor, Maps::new(&[&block], &source.features, Content::NormalAndHeight)))
}

/// One frame's texels. Their weight is their coverage.
fn frame(draws: &[Draw], to_viewer: DVec3, side: usize, normal_map: DMat3, is_unlit: bool) -> Vec<Surfel> {
    let supersampling = SAMPLES_ACROSS.div_ceil(side).min(4);
    let across = side * supersampling;
    let scan = Scan::new(draws, View::of_sphere(to_viewer, DVec3::ZERO, 1.0, across), normal_map, is_unlit);
    let mut sums = vec![Surfel::default(); side * side];
    for sample in 0..across * across {
        let Some(&(mut surfel)) = scan.surfel(sample) else { continue };
        surfel.normal = with_w(surfel.normal, surfel.normal.to_array()[3] * -2.0 / across as f32);
        let [x, y] = [sample % across, sample / across].map(|it| it / supersampling);
        sums[y * side + x].add(&surfel, 1.0 / (supersampling * supersampling) as f32);
    }
    sums
}

/// One of the frames that a view blends.
struct Frame {
    /// Its column and row.
    cell: Vec2,
    axes: [Vec3; 3],
    weight: f32,
}

/// What `view` shows of an impostor whose frames have `side` texels.
pub(super) fn picture(impostor: &Impostor, material: &Material, side: usize, view: &View) -> Picture {
    let from_grid = impostor_from_world(impostor) * view.grid_from_world().inverse();
    let [right, down, away, origin] = from_grid.to_cols_array_2d().map(DVec3::from);
    let to_viewer = -away.normalize();
    // The rays start on the plane through the centre, so that `f32` holds them.
    let [right, down, origin] =
        [right, down, origin].map(|it| it.reject_from_normalized(to_viewer).as_vec3());
    let to_viewer = to_viewer.as_vec3();
    let frames = impostor.frames_toward(to_viewer.into()).map(|(cell, weight)| Frame {
        cell: UVec2::from(cell).as_vec2(),
        axes: impostor.frame_axes(cell).map(Vec3::from),
        weight,
    });
    let view_from_world = view.view_from_world.as_mat3();
    Picture::of_surfaces(view, |x, y| {
        let start =
            Some(origin + right * x as f32 + down * y as f32).filter(|it| it.length_squared() <= 1.0)?;
        let (mut sum, mut coverage, mut total, mut solid) = (Surface::default(), 0.0, 0.0, 0.0_f32);
        for frame in &frames {
            let (surface, trust) =
                frame.read(material, side as f32, start, to_viewer).unwrap_or((Surface::default(), 1.0));
            let (alpha, weight) = (surface.color.to_array()[3], frame.weight * trust);
            sum.add(&surface, weight * alpha);
            (coverage, total) = (coverage + weight * alpha, total + weight);
            // A frame lacks the sides that it has not seen, so a mean alone would erode the outline.
            solid = solid.max((alpha * alpha) * (alpha * alpha) * trust * (4.0 * frame.weight).min(1.0));
        }
        (coverage > 1e-4).then(|| {
            let mut surface = Surface::default();
            surface.add(&sum, 1.0 / coverage);
            surface.spread = (1.0 - xyz(surface.normal).length()).max(0.0);
            surface.normal = from_xyz((view_from_world * xyz(surface.normal)).into());
            surface.coat.normal = surface.normal;
            (surface, solid.max(coverage / total))
        })
    })
}

impl Frame {
    /// The surface on the ray through `start`, and how far it can be trusted. None if that is outside the frame.
    fn read(&self, material: &Material, side: f32, start: Vec3, to_viewer: Vec3) -> Option<(Surface, f32)> {
        let [right, up, toward] = self.axes;
        let at_height = |height: f32| {
            let point = start + to_viewer * ((height - start.dot(toward)) / to_viewer.dot(toward));
            Vec2::new(1.0 + point.dot(right), 1.0 - point.dot(up)) / 2.0
        };
        let inset = Vec2::splat(0.5 / side);
        let uv = |point: Vec2| (self.cell + point.clamp(inset, 1.0 - inset)) / FRAMES as f32;
        let step = |height: f32, _| material.impostor_normal(uv(at_height(height))).to_array()[3];
        let point = at_height((0..HEIGHT_STEPS).fold(0.0, step));
        (point.min_element() >= 0.0 && point.max_element() <= 1.0).then(|| {
            let surface = material.impostor_surface(uv(point));
            let miss = at_height(surface.normal.to_array()[3]).distance(point) * side;
            (surface, 1.0 / (1.0 + 0.5 * miss * miss))
        })
    }
}
