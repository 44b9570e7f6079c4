//! How different a group's replacement looks, as a length.

use wide::f32x4;

use super::tune;
use crate::chain::Reduction;
use crate::math::lanes::row;
use crate::mesh::{Block, Channel, Channels, NONE, Probe, Seams};
use crate::source::Source;

/// The mean over `source` of the squared distance to its reduction, with the drift of attributes as lengths, in
/// working coordinates.
pub(super) fn mean_square(source: &Source, reduction: &Reduction) -> f64 {
    let (fine, coarse, channels) = (&source.mesh, reduction.mesh(), &source.channels);
    let area = |face: usize| f64::from(fine.normal(face).length());
    let (mut faces, mut probes, mut dropped_area) = (Vec::new(), Vec::new(), 0.0);
    for (face, &over) in reduction.level_face_of().iter().enumerate() {
        if over == NONE {
            dropped_area += area(face);
            continue;
        }
        let [a, b, c] = fine.triangle(face);
        faces.push(face);
        probes.push(Probe::new(row(a, 0.0), row(((b - a) + (c - a)) / 3.0, 0.0), over));
    }
    coarse.locate(&mut probes, Seams::Stop);

    let (wn, wu, wc) = (tune("WN", 0.15), tune("WU", 0.35), tune("WC", 0.5));
    let visibility = |channel: Channel| match channel {
        Channel::Uvs => wu,
        Channel::Normal => wn,
        Channel::Color => wc,
        _ => 0.0,
    };
    let dropped = f64::from(reduction.dropped_size()) * 0.25;
    let (mut sum, mut total) = (dropped_area * dropped * dropped, dropped_area);
    for (&face, probe) in faces.iter().zip(&probes) {
        let point = probe.surface_point();
        let (over, shares) = (point.face as usize, point.projected.to_array());
        let (primitive, normal) = (fine.faces[face].primitive(), coarse.normal(over));
        // Differences in shading blur away once the face that has them is smaller than a pixel.
        let span = normal.length().sqrt();
        let mut drift = Block::ZERO;
        if !channels.list.contains(&Channel::Normal) || channels.faceted[primitive] {
            let tilt = normal.normalize_or_zero() - fine.normal(face).normalize_or_zero();
            drift = row(tilt * tilt, 0.0) * (span * wn) * (span * wn);
        }
        for (block, &channel) in channels.list.iter().enumerate() {
            let blend = |mesh: &crate::mesh::Mesh, face: usize, shares: [f32; 3]| {
                Channels::blend(channel, mesh.wedges[face].map(|wedge| mesh.blocks(wedge)[block]), shares)
            };
            let difference =
                blend(fine, face, [1.0 / 3.0; 3]) - blend(coarse, over, [shares[0], shares[1], shares[2]]);
            let length = (difference * channels.length(channel, primitive, span)).abs();
            // Across a seam, a value says nothing.
            let length = crate::math::lanes::lesser(length, f32x4::splat(span)) * visibility(channel);
            drift += length * length;
        }
        let squared = f64::from(point.squared_distance) + f64::from(Channels::sum(drift));
        if squared.is_finite() {
            (sum, total) = (sum + area(face) * squared, total + area(face));
        }
    }
    if total > 0.0 { sum / total } else { 0.0 }
}
