//! The largest distance from one mesh to another, over whole faces and not just at samples.
//!
//! The search keeps the largest distance found so far at a real point, and proves of every face that
//! none of its points is more than a few percent further. So the result is an upper bound, and a tight one.

mod carve;
mod cover;
mod tree;
mod triangle;

use glam::DVec3;
use rayon::prelude::*;

use self::carve::Carver;
use self::cover::Cover;
pub(crate) use self::tree::Tree;
use self::triangle::Triangle;
use crate::mesh::{Mesh, NONE, Source};

/// How far the bound may lie above the largest distance found.
const SLACK: f64 = 1.05;
/// In working coordinates, about 1e-10 of the mesh's size. Anything less is rounding, and counts as none.
const NEGLIGIBLE: f64 = 1e-7;
const FACES_PER_TASK: usize = 1 << 10;

fn tolerance(found: f64) -> f64 {
    (found * SLACK).max(NEGLIGIBLE)
}

/// The upper bound that goes with the result of [`farthest`].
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

/// The largest distance found from a face of `from` to `to`, or `found` if that is larger.
///
/// `hint` gives a face of `to` near each face of `from`: `NONE` if it knows of none, or `None` to skip the face.
pub(crate) fn farthest(
    from: &Mesh,
    to: Surface,
    hint: impl Fn(usize) -> Option<u32> + Sync,
    mut found: f64,
) -> f64 {
    let task_count = from.faces.len().div_ceil(FACES_PER_TASK);
    // Tasks share what they have found only between waves, so timing cannot change the result.
    // A first, thin wave brings the tolerance near its final value, which makes the others cheap.
    for wave in [0..1, 1..8, 8..64] {
        let tasks: Vec<usize> = (0..task_count).filter(|task| wave.contains(&(task * 37 % 64))).collect();
        let run = |(cover, carver): &mut (Cover, Carver), &task: &usize| {
            let (mut found, mut near) = (found, 0);
            for face in task * FACES_PER_TASK..from.faces.len().min((task + 1) * FACES_PER_TASK) {
                let Some(hint) = hint(face) else { continue };
                let triangle = from.triangle(face);
                near = if hint == NONE { near } else { hint as usize };
                let mut seed = near;
                if cover.proves(triangle, to.mesh, &mut seed, tolerance(found) as f32) {
                    near = seed;
                } else {
                    near = carver.carve(triangle.map(|corner| corner.as_dvec3()), &to, near, &mut found);
                }
            }
            found
        };
        let results = tasks.par_iter().map_init(|| (Cover::new(), Carver::default()), run);
        found = results.reduce(|| found, f64::max);
    }
    found
}
