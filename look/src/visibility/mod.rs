//! How much each face of a model is seen, as a weight for the collapses that remove it.

mod depth;
mod overlay;

use glam::DAffine3;
use rayon::prelude::*;

pub use self::overlay::{FaceId, overlays};
use crate::draw::Draw;
use crate::mesh::{Mesh, is_assembly};
use crate::turntable::{Sides, Turntable};

/// The sides from which a subject is seen. A face in the open turns its front to half of them.
const VIEW_COUNT: usize = 12;
/// A face that is seen from this many sides counts in full, so that the hollows of a scan are not neglected.
const VIEWS_OF_A_VISIBLE_FACE: u8 = 2;
/// The weight of a face that is never seen. It is above zero since doors open, and hidden faces must not poke out.
pub(crate) const HIDDEN_WEIGHT: f32 = 0.01;
/// Covered samples in a view, for each triangle, and the range that they are held to. Finer gaps count as closed.
const SAMPLES_PER_TRIANGLE: f64 = 0.1;
const SAMPLE_RANGE: [f64; 2] = [2e3, 1e5];
/// A mesh with fewer triangles has too few to move from hidden faces to others.
const FEWEST_TRIANGLES: usize = 128;
/// With less than this share of its faces hidden, a mesh gains too little to give up an even error.
const LEAST_HIDDEN_SHARE: f64 = 0.05;

/// For each primitive of a mesh's level 0 and each of its triangles, the number of views that show it.
type ViewCounts = Vec<Vec<u8>>;

/// Where a mesh's levels are to look right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// In their model, and also without it.
    AloneToo,
    /// Only in their model, whose other meshes hide them.
    InModel,
}

/// For each mesh, primitive of level 0 and triangle, a weight above 0 and up to 1 by how much it is seen.
///
/// Glass and cut-outs hide nothing. A mesh has no weights if it deforms, or if next to none of it is hidden.
/// Only level 0 and the materials' flags are read.
pub fn face_weights(meshes: &[Mesh], setting: Setting) -> Vec<Vec<Vec<f32>>> {
    let is_weighed = |mesh: &Mesh| mesh.triangle_count() >= FEWEST_TRIANGLES && !mesh.deforms();
    let mut in_model = Vec::new();
    if setting == Setting::InModel && is_assembly(meshes) {
        // What deforms may move away, so it hides nothing either.
        let placed = |mesh: &Mesh| mesh.drawn_placements().filter(|_| !mesh.deforms()).collect();
        in_model = view_counts(&meshes.iter().map(|mesh| (mesh, placed(mesh))).collect::<Vec<_>>());
    }
    let weights = |(index, mesh): (usize, &Mesh)| match in_model.get(index) {
        _ if !is_weighed(mesh) => Vec::new(),
        Some(counts) if mesh.scale() > 0.0 => weights_of(counts),
        _ => weights_of(&view_counts(&[(mesh, vec![DAffine3::IDENTITY])])[0]),
    };
    meshes.par_iter().enumerate().with_max_len(1).map(weights).collect()
}

fn weights_of(counts: &ViewCounts) -> Vec<Vec<f32>> {
    let (faces, hidden) = (counts.iter().flatten(), counts.iter().flatten().filter(|&&count| count == 0));
    let hidden_share = hidden.count() as f64 / faces.count() as f64;
    if !(LEAST_HIDDEN_SHARE..1.0).contains(&hidden_share) {
        return Vec::new();
    }
    let weight =
        |&count: &u8| (f32::from(count) / f32::from(VIEWS_OF_A_VISIBLE_FACE)).clamp(HIDDEN_WEIGHT, 1.0);
    counts.iter().map(|counts| counts.iter().map(weight).collect()).collect()
}

/// Draws each mesh at its placements, all together. A view counts once, however many instances it shows a face in.
fn view_counts(subject: &[(&Mesh, Vec<DAffine3>)]) -> Vec<ViewCounts> {
    // Each draw, and where its faces start among those of all meshes.
    let (mut draws, mut first_faces, mut face_count) = (Vec::<Draw>::new(), Vec::new(), 0);
    for (mesh, placements) in subject {
        for &(geometry, material) in &mesh.levels[0].primitives {
            draws.extend(placements.iter().map(|&world_from_mesh| Draw {
                geometry,
                material,
                world_from_mesh,
            }));
            first_faces.resize(draws.len(), face_count);
            face_count += geometry.triangle_count();
        }
    }
    let (turntable, mut counts) =
        (Turntable::new(&draws, Sides::all_around(VIEW_COUNT)), vec![0; face_count]);
    if turntable.diameter().is_normal() {
        let samples = (SAMPLES_PER_TRIANGLE * face_count as f64).clamp(SAMPLE_RANGE[0], SAMPLE_RANGE[1]);
        let views = turntable.views(turntable.spacing_for(&draws, samples));
        let seen = |view| depth::seen_faces(&draws, view, &first_faces, face_count);
        for is_seen in views.par_iter().map(seen).collect::<Vec<_>>() {
            counts.iter_mut().zip(is_seen).for_each(|(count, is_seen)| *count += u8::from(is_seen));
        }
    }
    let mut counts = counts.into_iter();
    let of_mesh = |(mesh, _): &(&Mesh, _)| {
        let primitives = mesh.levels[0].primitives.iter();
        primitives.map(|(geometry, _)| counts.by_ref().take(geometry.triangle_count()).collect()).collect()
    };
    subject.iter().map(of_mesh).collect()
}
