//! The largest distance between two meshes, over whole faces and not just at samples.
//!
//! The search keeps the largest distance found so far at a real point, and proves of every face that
//! none of its points is more than a few percent further. So the result is an upper bound, and a tight one.

mod carve;
mod cover;
mod record;
mod search;
mod trace;
mod tree;

use glam::DVec3;

pub(crate) use self::record::Record;
use self::search::{Detour, in_waves};
use self::trace::Trace;
pub(crate) use self::tree::{OwnedSurface, Surface, Tree};
use crate::math::parallel::first_of_each;
use crate::mesh::NONE;
use crate::source::Source;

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

/// The source itself, or a level between it and the one to measure, from which that one was decimated.
///
/// What lies near the anchor lies near the source, give or take `bound`. So the proof takes time in proportion to
/// the anchor, and goes back to the source only where a point could set a new record.
#[derive(Clone, Copy)]
pub(crate) struct Anchor<'a> {
    pub surface: Surface<'a>,
    /// At least its two-sided distance to the source, and less than the tolerance. Zero only for the source.
    pub bound: f64,
    /// For each of its faces, a face of the level near it; none if its part was dropped.
    pub level_face_of: &'a [u32],
}

/// The distance to `to` from the point of `from` that is nearest to `point`.
/// Any distance up to `enough` may be given as zero.
pub(crate) fn distance_near(from: Surface, to: Surface, point: DVec3, enough: f64) -> f64 {
    to.distance_beyond(point - from.offset(point), enough)
}

/// Raises `record` until no point of `source` or `level` is further from the other than its tolerance.
pub(crate) fn between(source: Surface, level: Surface, anchor: Option<Anchor>, record: Record) -> Record {
    let directly = |count: usize,
                    triangle: &(dyn Fn(usize) -> [DVec3; 3] + Sync),
                    to: Surface,
                    record: Record| {
        in_waves(count, to, None, record, |search, items| items.for_each(|item| search.carve(triangle(item))))
            .0
    };
    let Some(Anchor { surface: anchor, bound, level_face_of }) = anchor else {
        let one_way = |from: Surface, to: Surface, record: Record| {
            in_waves(from.mesh.faces.len(), to, None, record, |search, faces| {
                faces.for_each(|face| search.prove(from.mesh, face, NONE))
            })
            .0
        };
        return one_way(level, source, one_way(source, level, record));
    };
    let trace = Trace::new(anchor.mesh, level.mesh, level_face_of);

    let from_source = |point: DVec3, enough: f64| distance_near(source, level, point, enough);
    let detour = (bound > 0.0).then_some(Detour { bound, true_distance: &from_source });
    let (record, unproven) = in_waves(anchor.mesh.faces.len(), level, detour, record, |search, faces| {
        let paths = trace.paths(faces.clone());
        for (face, paths) in faces.zip(&paths) {
            if !trace.proves(face, paths, search.tolerance()) {
                search.prove(anchor.mesh, face, level_face_of[face]);
            }
        }
    });
    let suspects = source.faces_near(&unproven, bound);
    let record = directly(
        suspects.len(),
        &|at| source.mesh.triangle(suspects[at] as usize).map(|p| p.as_dvec3()),
        level,
        record,
    );

    let to_source = |point: DVec3, enough: f64| source.distance_beyond(point, enough);
    let detour = (bound > 0.0).then_some(Detour { bound, true_distance: &to_source });
    let anchor_face_of = first_of_each(level_face_of, level.mesh.faces.len());
    let (record, unproven) = in_waves(level.mesh.faces.len(), anchor, detour, record, |search, faces| {
        faces
            .filter(|&face| !trace.covers(face))
            .for_each(|face| search.prove(level.mesh, face, anchor_face_of[face]));
    });
    directly(unproven.len(), &|at| unproven[at], source, record)
}
