//! The quickest proof, between a level and the anchor that it was made from: one continuous map that serves both directions.
//!
//! Each anchor vertex gets a projection on the level, and each anchor edge a path from projection to projection. The distance
//! to one face is convex, so an edge is near if its projections are, and the points where its path crosses an edge.
//! The three paths of a face make a loop, which can be filled in if the level's vertices inside it are near too.
//!
//! The proven faces thus map onto the level without a tear. So they cover each face of the level that has an
//! enclosed vertex, unless the rim of their image runs through it.

mod path;

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use self::path::{EdgePath, VertexProjections, fingerprint};
use crate::math::lanes::{each, four, sift};
use crate::math::parallel::{indices, marks};
use crate::math::triangle::Triangle;
use crate::mesh::{Corner, Mesh, NONE, squared_longest_side};

/// A face of the anchor around more vertices of the level is left to another proof.
const MOST_ENCLOSED: usize = 3;

pub(super) struct Trace<'a> {
    anchor: &'a Mesh,
    level: &'a Mesh,
    projections: VertexProjections<'a>,
    /// For each vertex of the level, the crossings of a loop around it alone.
    loops: Vec<u64>,
    /// For each vertex of the level, whether the loop of a proven face holds it.
    is_enclosed: Vec<AtomicBool>,
    /// For each face of the level, whether the path of a border or of an unproven face runs through it.
    on_rim: Vec<AtomicBool>,
}

impl<'a> Trace<'a> {
    /// `level_face_of` has a face of `level` near each face of `anchor`, or none.
    pub fn new(anchor: &'a Mesh, level: &'a Mesh, level_face_of: &[u32]) -> Self {
        let around = |vertex: usize| {
            let crossing = |corner: Corner| fingerprint(corner.previous()).wrapping_sub(fingerprint(corner));
            level.fan(vertex).map(crossing).fold(0, u64::wrapping_add)
        };
        Self {
            anchor,
            level,
            projections: VertexProjections::new(anchor, level, level_face_of),
            loops: indices(level.vertices.len()).map(around).collect(),
            is_enclosed: marks(level.vertices.len()),
            on_rim: marks(level.faces.len()),
        }
    }

    /// The paths of `faces`. Of two twins the lower is followed, so that both agree.
    pub fn paths(&self, faces: Range<usize>) -> Vec<[EdgePath; 3]> {
        let first = Corner::new(faces.start, 0);
        let sides = |face: usize| {
            let record = &self.anchor.faces[face];
            let projections = record.vertices.map(|vertex| self.projections.faces[vertex as usize]);
            [0, 1, 2].map(|side| {
                let (edge, twin) = (Corner::new(face, side), record.twins[side]);
                let is_due =
                    (projections[side] != projections[(side + 1) % 3]) & ((edge < twin) | (twin < first));
                ([edge.min(twin).0, edge.max(twin).0], is_due)
            })
        };
        let mut paths = vec![[EdgePath::default(); 3]; faces.len()];
        let edges = sift(3 * faces.len(), faces.clone().flat_map(sides));
        for first in (0..edges.len()).step_by(4) {
            let edges = four(&edges, first);
            for (edge, path) in
                edges.iter().zip(self.projections.follow(each(|lane| Corner(edges[lane][0])), |_| {}))
            {
                for (corner, path) in [(Corner(edge[0]), path), (Corner(edge[1]), path.reversed())] {
                    if let Some(paths) = paths.get_mut(corner.face().wrapping_sub(faces.start)) {
                        paths[corner.side()] = path;
                    }
                }
            }
        }
        paths
    }

    /// True proves that all of `face` lies within `tolerance` of the level; false proves nothing.
    #[inline(always)]
    pub fn proves(&self, face: usize, paths: &[EdgePath; 3], tolerance: f64) -> bool {
        let record = &self.anchor.faces[face];
        let limit = (tolerance * tolerance) as f32;
        let is_near = |side: usize| {
            (self.projections.squared_distance(record.vertices[side]) <= limit)
                & (paths[side].squared_distance <= limit)
        };
        let crossings = paths.iter().map(|path| path.crossings).fold(0, u64::wrapping_add);
        let proven = is_near(0) & is_near(1) & is_near(2)
            && (crossings == 0 || self.fills(face, crossings, tolerance));
        if !proven || record.twins.contains(&Corner::NONE) {
            self.mark_rim(face, proven);
        }
        proven || self.is_within_reach_of_a_projection(face, tolerance as f32)
    }

    /// On a coarse level the tolerance dwarfs the anchor's faces, and this needs no path.
    fn is_within_reach_of_a_projection(&self, face: usize, tolerance: f32) -> bool {
        let nearest =
            self.anchor.faces[face].vertices.map(|vertex| self.projections.squared_distance(vertex));
        nearest.into_iter().fold(f32::INFINITY, f32::min).sqrt()
            + 1.01 * squared_longest_side(self.anchor.triangle(face)).sqrt()
            <= tolerance
    }

    /// Whether a loop with these `crossings` goes around only vertices that are near `face`. If so, marks them.
    fn fills(&self, face: usize, crossings: u64, tolerance: f64) -> bool {
        let corners = self.anchor.faces[face]
            .vertices
            .map(|vertex| self.level.faces[self.projections.faces[vertex as usize] as usize].vertices);
        let (mut inside, candidates) = ([NONE; MOST_ENCLOSED], corners.as_flattened());
        let Some(count) =
            (1..=MOST_ENCLOSED).find(|&count| self.explain(crossings, candidates, &mut inside[..count]))
        else {
            return false;
        };
        let is_near = |&vertex: &u32| {
            let point = self.level.vertices[vertex as usize].position.as_dvec3();
            Triangle::new(self.anchor.triangle(face)).squared_distance(point) <= tolerance * tolerance
        };
        let filled = inside[..count].iter().all(is_near);
        if filled {
            inside[..count].iter().for_each(|&vertex| self.is_enclosed[vertex as usize].store(true, Relaxed));
        }
        filled
    }

    /// Fills `inside` with `candidates` whose own loops add up to `crossings`, if it can.
    fn explain(&self, crossings: u64, candidates: &[u32], inside: &mut [u32]) -> bool {
        let rest = |vertex: u32| crossings.wrapping_sub(self.loops[vertex as usize]);
        match inside {
            [] => crossings == 0,
            [last] => {
                *last = candidates
                    .iter()
                    .fold(NONE, |found, &vertex| if rest(vertex) == 0 { vertex } else { found });
                *last != NONE
            }
            [first, others @ ..] => candidates.iter().enumerate().any(|(at, &vertex)| {
                *first = vertex;
                self.explain(rest(vertex), &candidates[at + 1..], others)
            }),
        }
    }

    #[cold]
    fn mark_rim(&self, face: usize, proven: bool) {
        let twins = self.anchor.faces[face].twins;
        let mut edges = (0..3).filter(|&side| !proven || twins[side] == Corner::NONE).cycle();
        let edges = each(|_| {
            edges.next().map_or(Corner::new(face, 0), |side| Corner::new(face, side).min(twins[side]))
        });
        self.projections.follow(edges, |face| self.on_rim[face].store(true, Relaxed));
    }

    /// Once every anchor face has been tried: whether the proven ones cover this face of the level.
    pub fn covers(&self, face: usize) -> bool {
        !self.on_rim[face].load(Relaxed)
            && self.level.faces[face]
                .vertices
                .iter()
                .any(|&vertex| self.is_enclosed[vertex as usize].load(Relaxed))
    }
}
