//! Keeps the shape of meshes whose coordinates are too large for `f32`, such as a survey's in UTM.
//!
//! Such a mesh is stored relative to an origin near it, and that origin becomes its node's translation.

use glam::DVec3;

use crate::model::bounding_box;

/// The rounding that a mesh accepts, as a share of its size. It is reached some 100 sizes from the origin.
const MAX_ROUNDING: f64 = 1.0 / (1 << 18) as f64;
/// The limit on coordinates. An origin does not lift it.
const MAX_COORDINATE: f64 = 1e18;

/// An origin for each of a file's meshes: zero if `f32` holds them all.
///
/// Otherwise as many as can share the file's centre, so that their common points stay equal.
pub(super) fn choose<Points: Iterator<Item = DVec3>>(
    mesh_count: usize,
    points_of: impl Fn(usize) -> Points,
) -> Vec<DVec3> {
    let boxes: Vec<_> = (0..mesh_count).map(|mesh| bounding_box(points_of(mesh))).collect();
    let keeps_shape = |mesh: usize, origin: DVec3| {
        let [min, max] = boxes[mesh];
        // A single point has no shape to lose.
        let allowed = if min == max { f64::INFINITY } else { (max - min).max_element() * MAX_ROUNDING };
        let coordinates = points_of(mesh).flat_map(|point| (point - origin).to_array());
        let mut rounded = coordinates.filter(|&value| (f64::from(value as f32) - value).abs() > allowed);
        rounded.all(|value| origin == DVec3::ZERO && is_printed_f32(value))
    };
    let is_fine: Vec<bool> = (0..mesh_count).map(|mesh| keeps_shape(mesh, DVec3::ZERO)).collect();
    let file_box = bounding_box(boxes.iter().flatten().copied().filter(|corner| corner.is_finite()));
    if !is_fine.contains(&false) || file_box[0].abs().max(file_box[1].abs()).max_element() > MAX_COORDINATE {
        return vec![DVec3::ZERO; mesh_count];
    }
    let center = |[min, max]: [DVec3; 2]| min.midpoint(max).as_vec3().as_dvec3();
    let is_center_needed = (0..mesh_count).any(|mesh| !is_fine[mesh] && keeps_shape(mesh, center(file_box)));
    let origin = |mesh: usize| match center(file_box) {
        shared if is_center_needed && keeps_shape(mesh, shared) => shared,
        _ if is_fine[mesh] => DVec3::ZERO,
        _ => center(boxes[mesh]),
    };
    (0..mesh_count).map(origin).collect()
}

/// Whether the nearest `f32` prints as the same digits. Most exporters start from one, and then nothing is lost.
fn is_printed_f32(value: f64) -> bool {
    let text = value.to_string();
    let decimals = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    format!("{:.decimals$}", value as f32) == text
}

/// A point's coordinates as its mesh stores them.
pub(super) fn relative(point: DVec3, origin: DVec3) -> [f32; 3] {
    (point - origin).as_vec3().to_array()
}
