//! How different a group's replacement looks, as a length.

use crate::chain::Reduction;
use crate::math::lanes::{lesser, row};
use crate::mesh::{Block, Channel, Channels, Mesh, NONE, Probe, Seams, SurfacePoint};
use crate::source::Source;

/// A dropped part counts as having moved by this share of its size.
const DROPPED_DRIFT: f64 = 0.25;

/// How much a drift in `channel` shows, against the same length of distance.
fn visibility(channel: Channel) -> f32 {
    match channel {
        Channel::Uvs | Channel::Normal => 0.25,
        Channel::Color => 0.5,
        _ => 0.0,
    }
}

/// The mean over `source` of the squared distance to its reduction, with the drift of attributes as lengths, in
/// working coordinates. It is sampled at the centroids of the source's faces.
pub(super) fn mean_square(source: &Source, reduction: &Reduction) -> f64 {
    let area = |face: usize| f64::from(source.mesh.normal(face).length());
    let (mut faces, mut probes, mut dropped_area) = (Vec::new(), Vec::new(), 0.0);
    for (face, &over) in reduction.level_face_of().iter().enumerate() {
        if over == NONE {
            dropped_area += area(face);
            continue;
        }
        let [a, b, c] = source.mesh.triangle(face);
        faces.push(face);
        probes.push(Probe::new(row(a, 0.0), row(((b - a) + (c - a)) / 3.0, 0.0), over));
    }
    reduction.mesh().locate(&mut probes, Seams::Stop);

    let dropped = f64::from(reduction.dropped_size()) * DROPPED_DRIFT;
    let (mut sum, mut total) = (dropped_area * dropped * dropped, dropped_area);
    for (&face, point) in faces.iter().zip(probes.iter().map(Probe::surface_point)) {
        let squared = point.squared_distance + squared_attribute_drift(source, face, reduction.mesh(), point);
        if squared.is_finite() {
            (sum, total) = (sum + area(face) * f64::from(squared), total + area(face));
        }
    }
    if total > 0.0 { sum / total } else { 0.0 }
}

/// Between the centroid of a `face` of `source` and the `point` of `coarse` that stands for it.
fn squared_attribute_drift(source: &Source, face: usize, coarse: &Mesh, point: &SurfacePoint) -> f32 {
    let (fine, channels) = (&source.mesh, &source.channels);
    let (over, [a, b, c, _]) = (point.face as usize, point.projected.to_array());
    let (primitive, normal) = (fine.faces[face].primitive(), coarse.normal(over));
    // A difference in shading blurs away once the face that has it is smaller than a pixel.
    let span = normal.length().sqrt();
    let mut squares = Block::ZERO;
    if channels.faceted[primitive] || channels.find(Channel::Normal).is_none() {
        let tilt = normal.normalize_or_zero() - fine.normal(face).normalize_or_zero();
        let drift = row(tilt * (span * visibility(Channel::Normal)), 0.0);
        squares = drift * drift;
    }
    for (block, &channel) in
        channels.list.iter().enumerate().filter(|(_, channel)| visibility(**channel) > 0.0)
    {
        let value = |mesh: &Mesh, face: usize, shares: [f32; 3]| {
            Channels::blend(channel, mesh.wedges[face].map(|wedge| mesh.blocks(wedge)[block]), shares)
        };
        let difference = value(fine, face, [1.0 / 3.0; 3]) - value(coarse, over, [a, b, c]);
        let length = (difference * channels.length(channel, primitive, span)).abs();
        // A larger difference is the other side of a seam.
        let drift = lesser(length, Block::splat(span)) * visibility(channel);
        squares += drift * drift;
    }
    Channels::sum(squares)
}
