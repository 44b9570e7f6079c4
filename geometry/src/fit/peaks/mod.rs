//! Lowers a level's largest distances, which least squares all but ignores.
//!
//! The worst point is pulled part of the way in, again and again. That may raise another, so moves that
//! never lead to a new record are undone at the end. Few vertices move, and the mean hardly changes.

mod probe;
mod ranking;

use glam::{DVec3, Vec3};

pub(crate) use self::probe::Peak;
pub(super) use self::probe::PeakEstimate;
use self::probe::Prober;
use self::ranking::Ranking;
use super::samples::FacesOver;
use super::{MOST_FACES, toppled};
use crate::math::hull::Hull;
use crate::math::lanes::{Vec3x4, four};
use crate::measure::Surface;
use crate::mesh::Mesh;

/// A peak is pulled in to this share of the record.
const AIM: f64 = 0.85;
/// Pulls without a new record, before giving up.
const PATIENCE: usize = 16;
/// A corner with less of the peak's barycentric coordinates is not moved.
const LEAST_SHARE: f64 = 0.05;
/// With a lower sum of the squared shares of the corners that move, they would have to move too far.
const LEAST_LEVERAGE: f64 = 0.1;

/// Moves the peak's point by `step`, with the least movement of its face's corners, and lists the faces
/// that change. Returns the old positions, or nothing if it cannot be done.
fn pull(
    mesh: &mut Mesh,
    hull: &Hull,
    peak: &Peak,
    step: DVec3,
    changed: &mut Vec<u32>,
) -> Option<[(usize, Vec3); 3]> {
    let old = mesh.faces[peak.face].vertices.map(|v| (v as usize, mesh.vertices[v as usize].position));
    let [a, b, c] = old.map(|(_, position)| position.as_dvec3() - peak.point);
    let areas = DVec3::new(b.cross(c).length(), c.cross(a).length(), a.cross(b).length());
    let mut shares = areas / areas.element_sum();
    changed.clear();
    for (side, &(vertex, _)) in old.iter().enumerate() {
        if shares[side] < LEAST_SHARE
            || mesh.vertices[vertex].is_locked()
            || mesh.fan(vertex).nth(MOST_FACES).is_some()
        {
            shares[side] = 0.0;
        } else {
            changed.extend(mesh.fan(vertex).map(|corner| corner.face() as u32));
        }
    }
    changed.sort_unstable();
    changed.dedup();
    let leverage = Some(shares.length_squared()).filter(|&leverage| leverage > LEAST_LEVERAGE)?;
    let normals = |mesh: &Mesh| -> Vec<Vec3x4> {
        (0..changed.len()).step_by(4).map(|first| mesh.normals(four(changed, first))).collect()
    };
    let before = normals(mesh);
    for (side, &(vertex, position)) in old.iter().enumerate() {
        let step = (step * (shares[side] / leverage)).as_vec3();
        mesh.vertices[vertex].position += step + hull.correction(position, step);
    }
    if before.into_iter().zip(normals(mesh)).all(|(old, new)| toppled(old, new) == 0) {
        return Some(old);
    }
    old.iter().for_each(|&(vertex, position)| mesh.vertices[vertex].position = position);
    None
}

/// Returns the highest peak that is left, as far as it was found.
pub(super) fn lower(
    reference: Surface,
    hull: &Hull,
    mesh: &mut Mesh,
    over: &FacesOver,
    estimates: Vec<PeakEstimate>,
) -> Peak {
    let mut prober = Prober::new(reference, mesh, over);
    let mut ranking = Ranking::new(prober.heights(mesh, &estimates));
    let (mut record, mut since_record, mut changed) = (None::<Peak>, Vec::new(), Vec::new());
    while let Some((probed, peak)) = ranking.highest(&mut prober, mesh) {
        if record.is_none_or(|record| peak.distance < record.distance) {
            record = Some(peak);
            since_record.clear();
        }
        let step = peak.gap * (1.0 - AIM * record.unwrap_or(peak).distance / peak.distance);
        let mut attempts = [1.0, 0.5, 0.25].into_iter().filter(|_| since_record.len() < PATIENCE);
        let Some(old) = attempts.find_map(|share| pull(mesh, hull, &peak, step * share, &mut changed)) else {
            break;
        };
        since_record.push(old);
        // The face that was probed need not be the one that holds its peak.
        changed.extend((!changed.contains(&probed)).then_some(probed));
        // No point of a face has moved further than its corners, so most need no new probe.
        for &face in &changed {
            let corners = old
                .iter()
                .filter(|(vertex, _)| mesh.faces[face as usize].vertices.contains(&(*vertex as u32)));
            let moved = corners
                .map(|&(vertex, position)| position.distance(mesh.vertices[vertex].position))
                .fold(0.0, f32::max);
            ranking.raise(face, moved);
        }
    }
    for &(vertex, position) in since_record.iter().rev().flatten() {
        mesh.vertices[vertex].position = position;
    }
    record.or_else(|| ranking.highest_known()).unwrap_or_default()
}
