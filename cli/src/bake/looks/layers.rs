//! Keeps triangles on what lies close over a surface of another colour: hoops, straps, trims and labels.
//!
//! By distance alone they would lose their corners first, being small, and then sink into what they lie on.

use super::colors::Colors;
use crate::Mesh;

/// The factor on the cost of collapsing such a face. With twice this, what it lies on loses too much.
const OVERLAY_WEIGHT: f32 = 3.0;

/// Raises those of the `weights` of `mesh`, which are by primitive and triangle, or empty if all are 1.
pub(super) fn weigh_overlays(
    mesh: &Mesh,
    drawn: &wsg_look::Mesh,
    colors: &Colors,
    weights: &mut Vec<Vec<f32>>,
) {
    if !colors.may_vary(mesh) {
        return;
    }
    for [face, _] in wsg_look::overlays(drawn).into_iter().filter(|&faces| colors.contrast(mesh, faces)) {
        if weights.is_empty() {
            weights.extend(mesh.primitives.iter().map(|geometry| vec![1.0; geometry.triangle_count()]));
        }
        weights[face.primitive][face.triangle] *= OVERLAY_WEIGHT;
    }
}
