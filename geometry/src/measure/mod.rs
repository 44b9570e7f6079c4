//! The largest distance from one mesh to another, over whole faces and not just at samples.
//!
//! The search keeps the largest distance found so far at a real point, and proves of every face that
//! none of its points is more than a few percent further. So the result is an upper bound, and a tight one.

mod carve;
mod cover;
mod trace;
mod tree;
mod triangle;

use std::ops::Range;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use self::carve::Carver;
use self::cover::Cover;
use self::trace::Trace;
pub(crate) use self::tree::Tree;
use self::triangle::Triangle;
use crate::mesh::{Mesh, NONE, squared_longest_side};
use crate::source::Source;

/// How far the bound may lie above the largest distance found.
const SLACK: f64 = 1.05;
/// In working coordinates, about 1e-10 of the mesh's size. Anything less is rounding, and counts as none.
const NEGLIGIBLE: f64 = 1e-7;
const FACES_PER_TASK: usize = 1 << 10;

fn tolerance(found: f64) -> f64 {
    (found * SLACK).max(NEGLIGIBLE)
}

/// The upper bound that goes with the result of [`between`] or [`farthest`].
pub(crate) fn bound(found: f64) -> f64 {
    if found * SLACK < NEGLIGIBLE { 0.0 } else { tolerance(found) }
}

/// A level to decimate from or to measure against, with the one tree that both use.
pub(crate) struct Reference {
    pub source: Source,
    tree: Tree,
}

impl Reference {
    pub fn new(source: Source) -> Self {
        Self { tree: Tree::new(&source.mesh), source }
    }

    pub fn surface(&self) -> Surface<'_> {
        Surface { mesh: &self.source.mesh, tree: &self.tree }
    }
}

/// A compact mesh with at least one face, and its tree.
#[derive(Clone, Copy)]
pub(crate) struct Surface<'a> {
    pub mesh: &'a Mesh,
    pub tree: &'a Tree,
}

impl Surface<'_> {
    fn nearest(&self, point: DVec3, guess: usize, enough: f64) -> (usize, f64) {
        self.tree.nearest(self.mesh, point, guess, enough)
    }

    /// A face near `point`, and the way from the surface to `point` if that is longer than `reach`.
    pub fn offset_beyond(&self, point: DVec3, guess: usize, reach: f64) -> (usize, Option<DVec3>) {
        let (face, distance) = self.nearest(point, guess, reach);
        (face, (distance > reach).then(|| Triangle::new(self.mesh, face).offset(point)))
    }
}

/// The largest distance found between `source` and a `level`, in either direction, or `found` if that is larger.
///
/// If the level was made from the source, `level_face_of` has a face of it near each source face. Those with none are skipped.
pub(crate) fn between(source: Surface, level: Surface, level_face_of: Option<&[u32]>, found: f64) -> f64 {
    let Some(level_face_of) = level_face_of else {
        return farthest(level.mesh, source, |_| true, farthest(source.mesh, level, |_| true, found));
    };
    let trace = Trace::new(source.mesh, level.mesh, level_face_of);
    let found = in_waves(source.mesh, level, found, |search, faces| {
        let paths = trace.paths(faces.clone());
        for (face, paths) in faces.zip(&paths) {
            if !trace.proves(face, paths, tolerance(search.found)) && level_face_of[face] != NONE {
                search.near = level_face_of[face] as usize;
                search.prove(source.mesh.triangle(face));
            }
        }
    });
    in_waves(level.mesh, source, found, |search, faces| {
        for face in faces.filter(|&face| !trace.covers(face)) {
            search.near = trace.guest(face);
            search.prove(level.mesh.triangle(face));
        }
    })
}

/// The largest distance found from a `wanted` face of `from` to `to`, or `found` if that is larger.
pub(crate) fn farthest(from: &Mesh, to: Surface, wanted: impl Fn(usize) -> bool + Sync, found: f64) -> f64 {
    in_waves(from, to, found, |search, faces| {
        faces.filter(|&face| wanted(face)).for_each(|face| search.prove(from.triangle(face)));
    })
}

/// One task's share of the search.
struct Search<'a> {
    to: Surface<'a>,
    found: f64,
    /// A face of `to` near the next triangle.
    near: usize,
    cover: Cover,
    carver: Carver,
}

impl Search<'_> {
    /// Raises `found` until all of `triangle` lies within its tolerance.
    fn prove(&mut self, triangle: [Vec3; 3]) {
        let (mut seed, tolerance) = (self.near, tolerance(self.found) as f32);
        // A triangle much smaller than the tolerance is carved in one piece, which is quicker than any flood.
        let is_large = squared_longest_side(triangle).sqrt() > 0.5 * tolerance;
        self.near = match is_large && self.cover.proves(triangle, self.to.mesh, &mut seed, tolerance) {
            true => seed,
            false => self.carver.carve(triangle.map(Vec3::as_dvec3), &self.to, self.near, &mut self.found),
        };
    }
}

/// Runs `task` on all faces of `from`, and returns the largest distance found.
fn in_waves(
    from: &Mesh,
    to: Surface,
    mut found: f64,
    task: impl Fn(&mut Search, Range<usize>) + Sync,
) -> f64 {
    let task_count = from.faces.len().div_ceil(FACES_PER_TASK);
    // Tasks share what they have found only between waves, so timing cannot change the result.
    // A first, thin wave brings the tolerance near its final value, which makes the others cheap.
    for wave in [0..1, 1..8, 8..64] {
        let tasks: Vec<usize> = (0..task_count).filter(|task| wave.contains(&(task * 37 % 64))).collect();
        let start = || Search { to, found, near: 0, cover: Cover::new(), carver: Carver::default() };
        let run = |search: &mut Search, &number: &usize| {
            (search.found, search.near) = (found, 0);
            task(search, number * FACES_PER_TASK..from.faces.len().min((number + 1) * FACES_PER_TASK));
            search.found
        };
        found = tasks.par_iter().with_max_len(16).map_init(start, run).reduce(|| found, f64::max);
    }
    found
}
