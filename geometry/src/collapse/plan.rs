//! One collapse: where it puts the merged vertex, what that costs, and whether it is legal.

use glam::{DVec3, Vec3};

use super::LARGEST_OVER_MEAN_DRIFT;
use super::freedom::PENALTIES;
use super::legality::EdgeFaces;
use super::one_ring::{MAX_FACES, OneRing};
use super::quadric::{Quadrics, TIE_BREAK};
use super::region::RegionMut;
use super::shortlist::{BARRED, PINCHES};
use super::wedges::{self, Blends};
use super::weights::Weights;

/// Where attributes compete with an open border for triangles, the border's own error counts this much more.
const OUTLINE_WEIGHT: f64 = 4.0;
/// The share of a typical edge's weight with which an excursion counts. With a third of it, thin wires come loose.
const EXCURSION_WEIGHT: f64 = 0.6;
/// The share for a mesh with attributes. They raise the cost of every other collapse, so a hoop or a trim would lose its
/// corners first, and break through what it lies on. Borders have the outline's weight instead.
const EXCURSION_WEIGHT_WITH_ATTRIBUTES: f64 = 2.5;
/// The squared length of the faces' summed normals over their quadrics' weight: 0.69 if they are flat, and below
/// this at a tip or around a thin part.
const RAGGED_SQUARED_FLATNESS: f64 = 0.41;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Refusal {
    /// It needs something outside the region.
    OutOfReach,
    /// It costs at least this much, which may be [`BARRED`] or [`PINCHES`].
    Costs(f32),
}

/// Scratch memory: the surroundings of one edge after another. Index 0 is its start, and 1 its end.
pub(super) struct Collapse {
    pub rings: [OneRing; 2],
    faces: EdgeFaces,
}

/// A legal way to collapse an edge.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub position: Vec3,
    /// The end that it lies nearer to.
    pub near_end: usize,
    /// An estimate of how far the surface will then have moved.
    pub drift: f32,
    /// That drift, weighted by the importance of the edge.
    pub seen_drift: f32,
    /// None for a mesh without wedges.
    pub blends: Option<Blends>,
}

impl Collapse {
    pub fn new() -> Self {
        Self { rings: [OneRing::new(), OneRing::new()], faces: EdgeFaces::new() }
    }

    /// The cheapest legal collapse of the edge between `ends`, within a cost and a drift.
    #[inline(always)]
    pub fn plan(
        &mut self,
        region: &RegionMut,
        weights: &Weights,
        quadrics: &Quadrics,
        ends: [u32; 2],
        (most_cost, most_drift): (f32, f32),
    ) -> Result<Plan, Refusal> {
        for (ring, (center, other)) in self.rings.iter_mut().zip([(ends[0], ends[1]), (ends[1], ends[0])]) {
            let fits = ring.gather(region, center, other).ok_or(Refusal::OutOfReach)?;
            // Junctions can leave two edges between one pair of vertices.
            if !fits || !ring.edge_spokes.is_power_of_two() {
                return Err(Refusal::Costs(BARRED));
            }
        }
        let [Some(start), Some(end)] = [region.vertex(ends[0]), region.vertex(ends[1])] else {
            return Err(Refusal::OutOfReach);
        };
        let positions = [start.position, end.position];
        let is_feature = self.rings[0].features & self.rings[0].edge_spokes != 0;
        let penalties = PENALTIES[region.state(ends[0]).penalties_index(region.state(ends[1]), is_feature)];
        self.check_topology()?;

        let volume =
            self.faces.load(&self.rings, positions, quadrics.weight(ends[0]) + quadrics.weight(ends[1]));
        let edge = end.position.as_dvec3() - start.position.as_dvec3();
        let (quadric, middle) = (quadrics.of_edge(ends, edge), start.position.as_dvec3() + edge * 0.5);
        // Attributes may keep a border vertex, but must not pull it off the outline.
        let outline =
            (self.dying_faces() == 1 && weights.has_attributes()).then(|| quadrics.of_edge_shape(ends, edge));
        let guide = outline.as_ref().unwrap_or(&quadric);
        // The errors at the best point, the start, the end and the middle.
        let (mut errors, mut best_offset) = ([f64::INFINITY; 4], DVec3::ZERO);
        if penalties[2] == 0.0 {
            best_offset = guide.best_offset(volume);
            best_offset += weights.hull.correction(middle.as_vec3(), best_offset.as_vec3()).as_dvec3();
            // An end that is as good but for rounding wins, which keeps the corners of a box exact.
            errors[0] = (guide.error_at(best_offset) + 2.0 * guide.noise()).min(f64::INFINITY);
            // The middle loses volume, so it is only a way out when the best point is illegal.
            errors[3] = guide.error_at(DVec3::ZERO).max(errors[0]).min(f64::INFINITY);
        }
        let weighted_length = quadric.weight * edge.length_squared();
        errors[1] = guide.at_ends[0] + f64::from(penalties[0]) * weighted_length;
        errors[2] = guide.at_ends[1] + f64::from(penalties[1]) * weighted_length;

        let tie_break = TIE_BREAK * weighted_length * f64::from(penalties[3]);
        let importance = start.importance.max(end.importance);
        let factor = (quadric.weight + weights.typical_weight) * f64::from(importance);
        let is_inner = self.rings[0].closed && self.rings[1].closed;
        let is_ragged = !is_inner
            || volume.normal.length_squared() < RAGGED_SQUARED_FLATNESS * quadric.weight * quadric.weight;
        let (past_drift, mut least_cost) = (start.drift.max(end.drift), BARRED);
        loop {
            let best = (1..4).fold(0, |best, i| if errors[i] < errors[best] { i } else { best });
            let mut error = std::mem::replace(&mut errors[best], f64::INFINITY);
            if !error.is_finite() {
                return Err(Refusal::Costs(least_cost));
            }
            let position =
                [(middle + best_offset).as_vec3(), positions[0], positions[1], middle.as_vec3()][best];
            error -= guide.noise();
            if outline.is_some() {
                error =
                    OUTLINE_WEIGHT * error + quadric.error_at(position.as_dvec3() - middle) - quadric.noise();
            }
            let error = error.max(0.0);
            let (mut cost, mut squared_drift) =
                (((error + tie_break) * factor) as f32, (error / quadric.weight) as f32);
            // Along a border the choices are ordered by the outline alone, so a later one may cost less.
            let mut is_cheapest = outline.is_none();
            if cost <= most_cost {
                if !self.faces.stay_upright(position) {
                    continue;
                }
                if is_ragged {
                    let squared = self.faces.squared_excursion(position);
                    let share = if is_inner && weights.has_attributes() {
                        EXCURSION_WEIGHT_WITH_ATTRIBUTES
                    } else {
                        EXCURSION_WEIGHT
                    };
                    cost = cost.max((f64::from(squared) * share * weights.typical_weight * factor) as f32);
                    squared_drift =
                        squared_drift.max(squared / (LARGEST_OVER_MEAN_DRIFT * LARGEST_OVER_MEAN_DRIFT));
                    is_cheapest = false;
                }
            }
            let drift = (past_drift * past_drift + squared_drift).sqrt();
            if drift > most_drift || cost > most_cost {
                least_cost = if drift > most_drift { least_cost } else { least_cost.min(cost) };
                match is_cheapest {
                    true => return Err(Refusal::Costs(least_cost)),
                    false => continue,
                }
            }
            let kept_end = matches!(best, 1 | 2).then(|| best - 1);
            let along =
                ((position.as_dvec3() - middle).dot(edge) / (edge.length_squared() + 1e-60) + 0.5) as f32;
            let share = kept_end.map_or(along.clamp(0.0, 1.0), |end| end as f32);
            let mut plan = Plan {
                position,
                near_end: usize::from(share > 0.5),
                drift,
                seen_drift: drift * importance.sqrt(),
                blends: None,
            };
            if region.has_wedges() {
                let is_free = kept_end.is_none() && !is_feature;
                let under = if is_free { self.faces.point_under(position) } else { None };
                let blends = Blends::new(region, &self.rings, share, under);
                if !wedges::keeps_uvs_upright(region, weights.channels, &self.rings, &blends, kept_end) {
                    continue;
                }
                plan.blends = Some(blends);
            }
            return Ok(plan);
        }
    }

    #[inline(always)]
    pub fn dying_faces(&self) -> usize {
        let dying = self.rings[0].dying();
        1 + usize::from(dying & dying.wrapping_sub(1) != 0)
    }

    /// The link condition: the ends share no neighbour but the far corners of the dying faces.
    #[inline(always)]
    fn check_topology(&self) -> Result<(), Refusal> {
        let ([start, end], dying) = (&self.rings, self.dying_faces());
        if start.shared_neighbors(end) != dying {
            return Err(Refusal::Costs(PINCHES));
        }
        // A lone triangle would vanish, and a tetrahedron fold into two copies of one face.
        let fewest = if start.closed && end.closed { 3 } else { 1 };
        // A seam can run from one border to another, and collapsing it would join them.
        let joins_borders = !start.closed && !end.closed && dying == 2;
        match !joins_borders
            && (fewest..=MAX_FACES).contains(&(start.len + end.len).saturating_sub(2 * dying))
        {
            true => Ok(()),
            false => Err(Refusal::Costs(BARRED)),
        }
    }
}
