//! One collapse: whether it is legal, where it puts the merged vertex, and carrying it out.

use glam::{DVec3, Vec3};

use super::Rules;
use super::one_ring::{MAX_FACES, OneRing, Refusal};
use super::patch::{Patch, PatchMut};
use super::quadric::{EdgeQuadric, Leeway, Quadric};
use crate::mesh::{Corner, Vertex};

/// Where attributes compete with an open border for triangles, the border's own error counts this much more.
const OUTLINE_WEIGHT: f64 = 4.0;
/// One collapse may turn a face by 76 degrees, and tip it to 84 from the normal of its surroundings.
const LEAST_COSINE_SQUARED: f64 = 0.06;
const LEAST_PATCH_COSINE_SQUARED: f64 = 0.01;

/// The surroundings of an edge, copied out of the mesh. Index 0 is its start, and 1 its end.
pub(super) struct Edge {
    pub rings: [OneRing; 2],
    /// The edge's place among each ring's spokes.
    pub spokes: [usize; 2],
    /// Bit `i`: face `i` of the ring lies on the edge, and goes with it.
    pub dying: [u64; 2],
    pub feature: bool,
}

/// A legal way to collapse an edge.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub cost: f32,
    pub position: Vec3,
    /// The end whose position is kept, if either's is.
    pub keeps: Option<usize>,
    /// An estimate of how far the surface will then have moved.
    pub drift: f32,
}

impl Edge {
    pub fn new() -> Self {
        Self { rings: [OneRing::new(), OneRing::new()], spokes: [0; 2], dying: [0; 2], feature: false }
    }

    /// The cheapest legal collapse of the edge from `start` to `end` that costs at most `ceiling`.
    pub fn plan(
        &mut self,
        patch: &Patch,
        [start, end]: [u32; 2],
        ceiling: f32,
        rules: &Rules,
    ) -> Result<Plan, Refusal> {
        self.rings[0].gather(patch, start)?;
        self.rings[1].gather(patch, end)?;
        let mut shared_normal = DVec3::ZERO;
        for (i, other) in [end, start].into_iter().enumerate() {
            let ring = &self.rings[i];
            let found = ring
                .neighbors()
                .iter()
                .enumerate()
                .fold(0_u64, |bits, (at, &v)| bits | u64::from(v == other) << at);
            // Junctions can leave two edges between one pair of vertices.
            if !found.is_power_of_two() {
                return Err(Refusal::Unwanted);
            }
            self.spokes[i] = found.trailing_zeros() as usize;
            (self.dying[i], shared_normal) = (0, DVec3::ZERO);
            for face in ring.faces_beside(self.spokes[i]).into_iter().flatten() {
                self.dying[i] |= 1 << face;
                shared_normal += ring.normals[face];
            }
        }
        self.feature = self.rings[0].features >> self.spokes[0] & 1 == 1;

        let [from, to] = [0, 1].map(|i| Quadric::new(&self.rings[i], patch, rules));
        let leeway = Leeway::of(from.freedom, to.freedom, self.feature).ok_or(Refusal::Unwanted)?;
        let quadric = EdgeQuadric::new(&from, &to, self.rings[0].spokes[self.spokes[0]]);
        let normal = from.normal + to.normal - shared_normal;
        let middle = self.rings[0].center.position.as_dvec3() + quadric.half;
        // Attributes may keep a border vertex, but must not pull it off the outline.
        let along_border = self.dying_faces() == 1 && !rules.channels.list.is_empty();
        let outline = along_border.then(|| {
            EdgeQuadric::new(
                &Quadric::of_shape(&self.rings[0]),
                &Quadric::of_shape(&self.rings[1]),
                2.0 * quadric.half,
            )
        });
        let guide = outline.as_ref().unwrap_or(&quadric);
        let at_end = |i: usize| (guide.at_ends[i], self.rings[i].center.position, Some(i));
        let inside = |offset: DVec3| (guide.error_at(offset), (middle + offset).as_vec3(), None);
        let never = (f64::INFINITY, Vec3::ZERO, None);
        let mut choices = match leeway {
            Leeway::Anywhere => {
                [inside(guide.best_offset(normal)), at_end(0), at_end(1), inside(DVec3::ZERO)]
            }
            Leeway::EitherEnd => [at_end(0), at_end(1), never, never],
            Leeway::Start => [at_end(0), never, never, never],
            Leeway::End => [at_end(1), never, never, never],
        };
        if leeway == Leeway::Anywhere {
            // The middle loses volume, so it is only a way out when the best point is illegal.
            choices[3].0 = choices[3].0.max(choices[0].0);
        }

        let mut topology_checked = false;
        loop {
            let best = (1..4).fold(0, |best, i| {
                if choices[i].0 < choices[best].0 || choices[best].0.is_nan() { i } else { best }
            });
            let (mut error, position, keeps) = std::mem::replace(&mut choices[best], never);
            if along_border {
                error = OUTLINE_WEIGHT * error + quadric.error_at(position.as_dvec3() - middle);
            }
            let plan = Plan {
                cost: quadric.cost(error, rules),
                position,
                keeps,
                drift: quadric.drift(error, self.rings[0].center.drift.max(self.rings[1].center.drift)),
            };
            let affordable = error.is_finite() && plan.cost <= ceiling && plan.drift <= rules.drift_limit;
            // Along a border the choices are ordered by the outline alone, so a later one may cost less.
            if !affordable && along_border && error.is_finite() {
                continue;
            }
            if !affordable || !(topology_checked || self.keeps_topology()) {
                return Err(Refusal::Unwanted);
            }
            topology_checked = true;
            if self.keeps_faces_upright(position, normal) && self.keeps_uvs_upright(patch, &plan, rules) {
                return Ok(plan);
            }
        }
    }

    pub fn dying_faces(&self) -> usize {
        self.dying[0].count_ones() as usize
    }

    /// The link condition: the ends share no neighbour but the far corners of the dying faces.
    fn keeps_topology(&self) -> bool {
        let [start, end] = &self.rings;
        let shared: usize =
            start.neighbors().iter().map(|a| end.neighbors().iter().filter(|&b| a == b).count()).sum();
        let faces_left = (start.len + end.len).saturating_sub(2 * self.dying_faces());
        // A lone triangle would vanish, and a tetrahedron fold into two copies of one face.
        let fewest = if start.closed && end.closed { 3 } else { 1 };
        // A seam can run from one border to another, and collapsing it would pinch the surface.
        let pinches = !start.closed && !end.closed && self.dying_faces() == 2;
        !pinches && shared == self.dying_faces() && (fewest..=MAX_FACES).contains(&faces_left)
    }

    /// No face turns far from its own normal, or over relative to the patch, or shrinks to a line.
    fn keeps_faces_upright(&self, position: Vec3, patch_normal: DVec3) -> bool {
        let patch_bound = LEAST_PATCH_COSINE_SQUARED * patch_normal.length_squared();
        let mut upright = true;
        for (ring, dying) in self.rings.iter().zip(self.dying) {
            let shift = position.as_dvec3() - ring.center.position.as_dvec3();
            if shift == DVec3::ZERO {
                continue;
            }
            let mut behind = ring.spokes[0] - shift;
            for (i, (old, spoke)) in ring.normals[..ring.len].iter().zip(&ring.spokes[1..]).enumerate() {
                let ahead = *spoke - shift;
                let new = behind.cross(ahead);
                let (old_squared, new_squared) = (old.length_squared(), new.length_squared());
                let signed_square = |value: f64| value * value.abs();
                let turns = signed_square(new.dot(*old)) < LEAST_COSINE_SQUARED * new_squared * old_squared;
                let (was, is) = (signed_square(old.dot(patch_normal)), signed_square(new.dot(patch_normal)));
                let tips = (is < patch_bound * new_squared) & (was > patch_bound * old_squared);
                let reach = behind.length_squared() + ahead.length_squared();
                let flattens = (new_squared <= 1e-8 * reach * reach) & (new_squared <= 0.25 * old_squared);
                upright &= !(turns | tips | flattens) | (dying >> i & 1 == 1);
                behind = ahead;
            }
        }
        upright
    }

    /// Carries out a plan just made, on the same patch.
    pub fn collapse(&self, patch: &mut PatchMut, plan: &Plan, rules: &Rules) {
        if patch.read().has_wedges() {
            self.merge_wedges(patch, plan, rules);
        }
        let [start, end] = &self.rings;
        let kept = start.id.min(end.id);
        let mut first_corner = Corner::NONE;
        for (ring, dying) in self.rings.iter().zip(self.dying) {
            for (i, &corner) in ring.corners().iter().enumerate() {
                let face = patch.face(corner);
                face.vertices[corner.side()] = kept;
                face.clear_doubts();
                first_corner = if dying >> i & 1 == 0 { corner } else { first_corner };
            }
        }

        for (which, face) in start.faces_beside(self.spokes[0]).into_iter().enumerate() {
            let Some(face) = face else { continue };
            let along = if which == 0 { start.corners[face] } else { start.corners[face].previous() };
            let (dead, into_far, out_of_far) = (*patch.face(along), along.next(), along.previous());
            // The faces beyond the two other sides become neighbours.
            let (leaves_far, enters_far) = (dead.twins[into_far.side()], dead.twins[out_of_far.side()]);
            let seams = [into_far, out_of_far].map(|side| dead.is_seam(side.side()));
            for (side, twin) in [(leaves_far, enters_far), (enters_far, leaves_far)] {
                if side != Corner::NONE {
                    patch.face(side).twins[side.side()] = twin;
                    patch.face(side).mark_seam(side.side(), seams[0] || seams[1]);
                }
            }
            let far = patch.vertex(dead.vertices[out_of_far.side()]);
            if far.corner == out_of_far {
                far.corner = leaves_far.get().unwrap_or(enters_far.next());
            }
            let stays_in_chart = leaves_far != Corner::NONE && (!seams[0] || enters_far == Corner::NONE);
            patch.face(along).kill(if stays_in_chart { leaves_far } else { enters_far }.face() as u32);
        }

        if !(start.closed && end.closed) {
            let survivors = |i: usize| {
                self.rings[i].corners().iter().enumerate().filter(move |(at, _)| self.dying[i] >> at & 1 == 0)
            };
            let on_border = survivors(0)
                .chain(survivors(1))
                .find(|(_, c)| patch.face(**c).twins[c.side()] == Corner::NONE);
            first_corner = on_border.map_or(first_corner, |(_, &corner)| corner);
        }
        patch.vertex(start.id.max(end.id)).corner = Corner::NONE;
        let flags = start.center.flags | end.center.flags | Vertex::MERGED;
        *patch.vertex(kept) =
            Vertex { position: plan.position, corner: first_corner, flags, drift: plan.drift };
    }
}
