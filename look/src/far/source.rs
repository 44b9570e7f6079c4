//! The group that far levels stand in for: what it costs without them, and what their material must be able to show.

use glam::{DMat3, DVec3};
use rayon::prelude::*;
use wsg_formats::Material;

use super::scan::{Scan, Tally};
use crate::draw::{Draw, largest_scale};
use crate::mesh::{Level, Mesh};
use crate::turntable::{Sides, Turntable};

/// The sides from which a group is scanned. A surface in the open gets a sample from a quarter of them for its area.
const SCAN_COUNT: usize = 20;
/// The sides from which candidates are judged: in small pictures, and in large ones.
const JUDGED_COUNTS: [usize; 2] = [12, 6];
/// Levels that come in at a pixel of this share stand in for level 0.
const STAND_IN_PIXEL_SHARE: f64 = 1.0 / 3.0;
/// Coarser levels stand in if those would have more triangles.
const MOST_DRAWN_TRIANGLES: usize = 1 << 20;
/// The scans that tell what a group is made of have this many samples across.
const SURVEY_SAMPLES_ACROSS: f64 = 32.0;
/// Back faces and cut-outs count from this share of the samples on.
const LEAST_NOTICED_SHARE: f64 = 0.01;

/// A box around all levels is at most about three times as large as what shows, unless a part strays.
const LARGEST_BOX_RATIO: f64 = 8.0;

/// What drawing something takes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub triangles: usize,
    pub instances: usize,
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |a, b| Self {
            triangles: a.triangles + b.triangles,
            instances: a.instances + b.instances,
        })
    }
}

/// One instance of a mesh.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub mesh: &'a Mesh<'a>,
    /// The index of the mesh, and of the placement among the mesh's.
    pub id: [usize; 2],
    /// The centre and the radius of a sphere around the mesh.
    pub sphere: (DVec3, f64),
}

impl<'a> Part<'a> {
    pub fn placement(&self) -> glam::DAffine3 {
        self.mesh.placements[self.id[1]]
    }

    /// The level that a renderer picks where a pixel has this size in the model.
    fn level_at(&self, pixel: f64) -> &'a Level<'a> {
        let (levels, scale) = (&self.mesh.levels, largest_scale(self.placement().matrix3));
        levels.iter().rfind(|level| f64::from(level.geometric_error) * scale <= pixel).unwrap_or(&levels[0])
    }

    /// No point of it is further from `point`.
    pub fn reach_from(&self, point: DVec3) -> f64 {
        let ((center, radius), placement) = (self.sphere, self.placement());
        placement.transform_point3(center).distance(point) + radius * largest_scale(placement.matrix3)
    }

    pub fn cost_at(&self, pixel: f64) -> Cost {
        Cost { triangles: self.level_at(pixel).triangle_count(), instances: 1 }
    }
}

/// What the material of a group's far levels needs besides textures.
#[derive(Clone, Copy, Default)]
pub(super) struct MaterialFeatures {
    pub is_unlit: bool,
    pub is_double_sided: bool,
    pub is_masked: bool,
    pub coat_roughness: f32,
    /// The least and the most light that a material emits, of those that emit any.
    pub emission: Option<[f32; 2]>,
}

/// A group's parts, moved so that its centre is the origin.
pub(super) struct Source<'a> {
    parts: &'a [Part<'a>],
    center: DVec3,
    pub scanned_sides: Turntable,
    pub judged_sides: [Turntable; 2],
    /// Of what shows from afar.
    pub diameter: f64,
    /// Its box is far larger than that, since a part lies far off that its coarse levels have dropped.
    pub has_stray_part: bool,
    pub features: MaterialFeatures,
}

impl<'a> Source<'a> {
    /// `size` is the diagonal of the group's box. Gives none if nothing of the group shows, or if it is a pile of faces.
    pub fn new(parts: &'a [Part<'a>], center: DVec3, size: f64) -> Option<Self> {
        let outline = draws_within(parts, center, size / 1024.0, MOST_DRAWN_TRIANGLES / 4);
        let scanned_sides = Turntable::new(&outline, Sides::all_around(SCAN_COUNT));
        let judged_sides = JUDGED_COUNTS.map(|count| Turntable::new(&outline, Sides::from_afar(count)));
        let diameter = Some(scanned_sides.diameter()).filter(|diameter| diameter.is_normal())?;
        if scanned_sides.is_pile(&outline) {
            return None;
        }
        let materials = || outline.iter().map(|draw| draw.material);
        let is_unlit = materials().all(|material| material.has(Material::UNLIT));
        let emissions = materials().map(|it| it.strongest_emission()).filter(|&light| light > 0.0);
        let emission = emissions.map(|light| [light; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let features = MaterialFeatures { is_unlit, emission, ..MaterialFeatures::default() };
        let has_stray_part = size > LARGEST_BOX_RATIO * diameter;
        let mut source =
            Self { parts, center, scanned_sides, judged_sides, diameter, has_stray_part, features };

        let spacing = diameter / SURVEY_SAMPLES_ACROSS;
        let scans = source.scans(&source.stand_in(spacing), spacing);
        let total = |count: fn(&Tally) -> f64| scans.iter().map(|scan| count(&scan.tally)).sum::<f64>();
        let noticed = LEAST_NOTICED_SHARE * Some(total(|it| it.covered)).filter(|&covered| covered > 0.0)?;
        source.features.is_double_sided = total(|it| it.of_back_faces) > noticed;
        source.features.is_masked = total(|it| it.cut_out) > noticed;
        source.features.coat_roughness = (total(|it| it.coat[1]) / total(|it| it.coat[0]).max(1e-9)) as f32;
        Some(source)
    }

    pub fn triangle_count(&self) -> usize {
        self.parts.iter().map(|part| part.mesh.triangle_count()).sum()
    }

    /// What pictures with this size of pixel can hardly tell from level 0.
    pub fn stand_in(&self, pixel: f64) -> Vec<Draw<'a>> {
        self.draws(pixel * STAND_IN_PIXEL_SHARE, MOST_DRAWN_TRIANGLES)
    }

    /// The levels for this size of pixel, or coarser ones until they have at most `most_triangles` or end.
    pub fn draws(&self, pixel: f64, most_triangles: usize) -> Vec<Draw<'a>> {
        draws_within(self.parts, self.center, pixel, most_triangles)
    }

    /// Each part at `level`, or at its coarsest.
    pub fn draws_of_level(&self, level: usize) -> Vec<Draw<'a>> {
        draws(self.parts, self.center, |part| &part.mesh.levels[level.min(part.mesh.levels.len() - 1)])
    }

    pub fn scans(&self, draws: &[Draw], spacing: f64) -> Vec<Scan> {
        let scan = |view| Scan::new(draws, view, DMat3::IDENTITY, self.features.is_unlit);
        self.scanned_sides.views(spacing).into_par_iter().map(scan).collect()
    }
}

fn draws_within<'a>(parts: &[Part<'a>], center: DVec3, pixel: f64, most_triangles: usize) -> Vec<Draw<'a>> {
    /// After this many steps a pixel has grown ten thousand times, which is more than any group is wide.
    const MOST_STEPS: usize = 40;
    let triangles = |pixel: f64| parts.iter().map(|part| part.cost_at(pixel).triangles).sum::<usize>();
    let mut pixels = std::iter::successors(Some(pixel), |pixel| Some(pixel * 1.26)).take(MOST_STEPS);
    let pixel = pixels.find(|&pixel| triangles(pixel) <= most_triangles).unwrap_or(f64::INFINITY);
    draws(parts, center, |part| part.level_at(pixel))
}

fn draws<'a>(parts: &[Part<'a>], center: DVec3, level: impl Fn(&Part<'a>) -> &'a Level<'a>) -> Vec<Draw<'a>> {
    let of_part = |part: &Part<'a>| {
        let mut placement = part.placement();
        placement.translation -= center;
        level(part).draws(placement)
    };
    parts.iter().flat_map(of_part).filter(|draw| !draw.geometry.indices.is_empty()).collect()
}
