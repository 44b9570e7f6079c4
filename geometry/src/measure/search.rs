//! Proves many triangles near one mesh, in parallel, with a result that does not depend on the threads.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

pub(super) use super::carve::Detour;
use super::carve::{Carver, Findings};
use super::cover::Cover;
use super::record::Record;
use super::tree::Surface;
use crate::math::triangle::lies_near_one;
use crate::mesh::{Corner, Mesh, NONE, squared_longest_side};

const ITEMS_PER_TASK: usize = 1 << 9;
/// Tasks are dealt into 64 lots, and each wave takes some. A first, thin wave brings the tolerance near its final
/// value, which makes the others cheap.
const WAVES: [Range<usize>; 3] = [0..1, 1..8, 8..64];
/// A triangle smaller than this share of the tolerance is carved in one piece, which is quicker than any flood.
const SMALLEST_TO_COVER: f32 = 0.5;

/// One task's share of the search.
pub(super) struct Search<'a> {
    to: Surface<'a>,
    findings: Findings<'a>,
    /// A face of `to` near the next triangle.
    near: usize,
    cover: Cover,
    carver: Carver,
}

impl Search<'_> {
    #[inline(always)]
    pub fn tolerance(&self) -> f64 {
        self.findings.tolerance()
    }

    /// Raises the record until all of a `face` of `from` lies within the tolerance, or is set aside as unproven.
    /// `near` is a face near it, or none.
    pub fn prove(&mut self, from: &Mesh, face: usize, near: u32) {
        self.near = if near == NONE { self.near } else { near as usize };
        let (triangle, tolerance) = (from.triangle(face), self.tolerance() as f32);
        let [a, b, c] =
            self.to.mesh.faces[self.near].twins.map(|twin| twin.get().map_or(self.near, Corner::face) as u32);
        if lies_near_one(triangle, self.to.mesh.triangles([a, b, c, self.near as u32]), tolerance) {
            return;
        }
        let (mut seed, is_large) =
            (self.near, squared_longest_side(triangle).sqrt() > SMALLEST_TO_COVER * tolerance);
        let is_covered = is_large && self.cover.proves((from, face), self.to.mesh, &mut seed, tolerance);
        match is_covered {
            true => self.near = seed,
            false => self.carve(triangle.map(Vec3::as_dvec3)),
        }
    }

    /// Does what [`prove`](Self::prove) does, without trying a quicker proof first.
    pub fn carve(&mut self, triangle: [DVec3; 3]) {
        self.near = self.carver.carve(triangle, &self.to, self.near, &mut self.findings);
    }
}

/// Runs `task` on all of `0..count`. Returns the record, and the triangles that a `detour` left unproven.
pub(super) fn in_waves(
    count: usize,
    to: Surface,
    detour: Option<Detour>,
    mut record: Record,
    task: impl Fn(&mut Search, Range<usize>) + Sync,
) -> (Record, Vec<[DVec3; 3]>) {
    let mut unproven = Vec::new();
    // Each task starts from the recent faces of the one before it that has run.
    let mut recent_faces = BTreeMap::new();
    // Tasks share what they have found only between waves, so timing cannot change the result.
    for wave in WAVES {
        let tasks: Vec<usize> =
            (0..count.div_ceil(ITEMS_PER_TASK)).filter(|task| wave.contains(&(task * 37 % 64))).collect();
        let findings = || Findings { record, detour, unproven: Vec::new(), recent_faces: [0; 4] };
        let start =
            || Search { to, findings: findings(), near: 0, cover: Cover::new(), carver: Carver::default() };
        let run = |search: &mut Search, &number: &usize| {
            let recent = recent_faces.range(..number).next_back().map_or([0; 4], |(_, &faces)| faces);
            (search.findings.record, search.findings.recent_faces, search.near) = (record, recent, 0);
            task(search, number * ITEMS_PER_TASK..count.min((number + 1) * ITEMS_PER_TASK));
            (
                search.findings.record,
                std::mem::take(&mut search.findings.unproven),
                search.findings.recent_faces,
            )
        };
        let results: Vec<_> = tasks.par_iter().with_max_len(32).map_init(start, run).collect();
        for (number, (found, left, recent)) in tasks.into_iter().zip(results) {
            recent_faces.insert(number, recent);
            record = record.larger(found);
            unproven.extend(left);
        }
    }
    (record, unproven)
}
