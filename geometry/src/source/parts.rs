//! Finds the connected parts of a mesh.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::math::parallel::{Selection, TASK, indices};
use crate::mesh::Mesh;

/// Numbers the parts of a compact mesh in the order of their lowest vertices, which is a spatial order.
pub(super) fn label(mesh: &mut Mesh) {
    // Union-find whose roots are always the lowest vertex, so the order of the unions leaves no trace.
    let parents: Vec<AtomicU32> = indices(mesh.vertices.len()).map(|v| AtomicU32::new(v as u32)).collect();
    let root = |mut vertex: u32| loop {
        let parent = parents[vertex as usize].load(Relaxed);
        let grandparent = parents[parent as usize].load(Relaxed);
        if parent == grandparent {
            return parent;
        }
        parents[vertex as usize].store(grandparent, Relaxed);
        vertex = grandparent;
    };
    let unite = |mut a: u32, mut b: u32| loop {
        (a, b) = (root(a), root(b));
        if a == b || parents[a.max(b) as usize].compare_exchange(a.max(b), a.min(b), Relaxed, Relaxed).is_ok()
        {
            return a.min(b);
        }
    };
    mesh.faces.par_iter().with_min_len(TASK).for_each(|face| {
        unite(unite(face.vertices[0], face.vertices[1]), face.vertices[2]);
    });
    let roots = Selection::new(parents.len(), |vertex| parents[vertex].load(Relaxed) == vertex as u32);
    mesh.part_count = roots.kept.len();
    if mesh.part_count > 1 {
        let faces = mesh.faces.par_iter_mut().with_min_len(TASK);
        faces.for_each(|face| face.part = roots.rank[root(face.vertices[0]) as usize]);
    }
}
