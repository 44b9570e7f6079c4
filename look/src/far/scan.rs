//! One view of a group before any light falls on it: at each sample, what the surface is like and where it lies.

use glam::DMat3;

use super::surfel::Surfel;
use crate::draw::{Draw, NOTHING, Projected, View, trace};

/// Textures are read for this share of a sample's area. Many samples are averaged later, which would blur them twice.
const FOOTPRINT_SHARE: f32 = 0.25;

pub(super) struct Scan {
    pub view: View,
    /// In sample spacings. Infinite where nothing covers the sample.
    pub depths: Vec<f32>,
    /// The depth of the nearest cut-out or clear glass that the view passed through, or infinity.
    pub openings: Vec<f32>,
    /// For each sample, its index in `surfels`, or [`NOTHING`].
    slots: Vec<u32>,
    /// Their weight is their coverage, and their height is their depth.
    surfels: Vec<Surfel>,
    pub tally: Tally,
}

/// Counts of samples.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub covered: f64,
    pub of_back_faces: f64,
    pub cut_out: f64,
    /// The sum of the amounts of clearcoat, and that of their products with its roughness.
    pub coat: [f64; 2],
}

impl Scan {
    /// Normals are turned by `mesh_from_world` at the end.
    pub fn new(draws: &[Draw], view: View, mesh_from_world: DMat3, keeps_unlit: bool) -> Self {
        let project = |draw| Projected { footprint_share: FOOTPRINT_SHARE, ..Projected::new(draw, &view) };
        let projected: Vec<Projected> = draws.iter().map(project).collect();
        let mesh_from_view = (mesh_from_world * view.view_from_world.transpose()).as_mat3();
        let count = view.size().iter().product();
        let (mut depths, mut openings) = (vec![f32::INFINITY; count], vec![f32::INFINITY; count]);
        let (mut slots, mut surfels, mut tally) = (vec![NOTHING; count], Vec::new(), Tally::default());
        let cut_out = |sample: usize, depth: f32| openings[sample] = openings[sample].min(depth);
        trace(&projected, view.size(), cut_out, |layer| {
            if slots[layer.sample] == NOTHING {
                slots[layer.sample] = surfels.len() as u32;
                surfels.push(Surfel::default());
            }
            let surfel = &mut surfels[slots[layer.sample] as usize];
            *surfel = surfel.times(1.0 - layer.alpha);
            surfel.add(&Surfel::new(&layer.surface, layer.depth, mesh_from_view, keeps_unlit), layer.alpha);
            if layer.is_covering() {
                depths[layer.sample] = depths[layer.sample].min(layer.depth);
                let coat = layer.surface.coat;
                tally.covered += 1.0;
                tally.of_back_faces += f64::from(layer.is_back);
                tally.coat[0] += f64::from(coat.amount);
                tally.coat[1] += f64::from(coat.amount * coat.roughness);
            }
        });
        tally.cut_out =
            openings.iter().zip(&depths).filter(|(opening, depth)| opening < depth).count() as f64;
        Self { view, depths, openings, slots, surfels, tally }
    }

    #[inline(always)]
    pub fn surfel(&self, sample: usize) -> Option<&Surfel> {
        self.surfels.get(self.slots[sample] as usize)
    }
}
