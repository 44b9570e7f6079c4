//! Removes faces whose three distinct vertices lie on one line, without opening the surface.

use glam::Vec3;
use rayon::prelude::*;

use crate::math::lanes::{each, greater};
use crate::math::parallel::{by_fours, indices};
use crate::mesh::{Channels, Corner, Face, LARGEST_FAN, Mesh, NONE};

/// One flip can expose the next, as along a chain of stitched T-junctions.
const MOST_ROUNDS: usize = 16;

/// Of a face's width over its length, squared: what `f32` cannot tell from a line.
const FLATTEST: f32 = 1e-14;

/// Whether each of `faces` has no area.
#[inline(always)]
fn are_flat(mesh: &Mesh, faces: [u32; 4]) -> [bool; 4] {
    let [a, b, c] = mesh.triangles(faces);
    let longest =
        greater(greater((b - a).length_squared(), (c - b).length_squared()), (a - c).length_squared());
    let flat = (b - a).cross(c - a).length_squared().simd_le(longest * FLATTEST * longest).to_bitmask();
    each(|lane| flat >> lane & 1 == 1)
}

/// The longest side of a face that has no area.
fn flat_side(mesh: &Mesh, face: usize) -> Option<Corner> {
    let [a, b, c] = mesh.triangle(face);
    let lengths = [b - a, c - b, a - c].map(|side| side.length_squared());
    let longest =
        (1..3).fold(0, |longest, side| if lengths[side] > lengths[longest] { side } else { longest });
    (mesh.faces[face].is_alive() && are_flat(mesh, [face as u32; 4])[0]).then(|| Corner::new(face, longest))
}

/// A border edge between two pinned points stays, since another surface may have it too.
pub(super) fn remove_flat_faces(mesh: &mut Mesh, channels: &Channels, is_pinned: impl Fn(Vec3) -> bool) {
    let at_first = by_fours(mesh.faces.len(), |faces| are_flat(mesh, faces));
    let mut flat: Vec<usize> = indices(at_first.len()).filter(|&face| at_first[face]).collect();
    for _ in 0..MOST_ROUNDS {
        for &face in &flat {
            let is_held = |corner: Corner| is_pinned(mesh.vertices[mesh.vertex_at(corner) as usize].position);
            match flat_side(mesh, face) {
                Some(side) if mesh.twin(side) == Corner::NONE && is_held(side) && is_held(side.next()) => {}
                Some(side) if mesh.twin(side) == Corner::NONE => peel(mesh, side),
                Some(side) => flip(mesh, side, channels),
                None => {}
            }
        }
        flat.retain(|&face| flat_side(mesh, face).is_some());
    }
    if mesh.face_count < mesh.faces.len() {
        mesh.compact();
    }
}

/// Deletes a flat face from a border, unless that would leave a vertex with two fans.
fn peel(mesh: &mut Mesh, long: Corner) {
    let [ahead, behind] = [long.next(), long.previous()].map(|side| mesh.twin(side).get());
    if ahead.is_some() && behind.is_some() && mesh.is_on_border(mesh.vertex_at(long.previous()) as usize) {
        return;
    }
    for corner in [long, long.next(), long.previous()] {
        let vertex = mesh.vertex_at(corner) as usize;
        match mesh.twin(corner.previous()).get() {
            Some(next) => {
                mesh.vertices[vertex].corner = next;
                mesh.faces[next.face()].twins[next.side()] = Corner::NONE;
            }
            None if mesh.vertices[vertex].corner == corner => mesh.vertices[vertex].corner = Corner::NONE,
            None => {}
        }
    }
    mesh.faces[long.face()].kill(NONE);
    mesh.face_count -= 1;
}

/// Splits the face across the long side at the flat face's middle vertex. The surface stays the same.
fn flip(mesh: &mut Mesh, long: Corner, channels: &Channels) {
    let across = mesh.twin(long);
    let [a, b, middle, far] =
        [long, long.next(), long.previous(), across.previous()].map(|c| mesh.vertex_at(c));
    let near_far =
        |corner: Corner| [corner.next(), corner.previous()].iter().any(|&c| mesh.vertex_at(c) == far);
    let blocked =
        mesh.fan(middle as usize).enumerate().any(|(step, corner)| step == LARGEST_FAN || near_far(corner));
    if blocked || middle == far || flat_side(mesh, across.face()).is_some() {
        return;
    }

    let (flat, whole) = (mesh.faces[long.face()], mesh.faces[across.face()]);
    let (left, right) = (long.face(), across.face());
    if !mesh.wedges.is_empty() {
        let [at_b, at_a, at_far] =
            [across, across.next(), across.previous()].map(|c| mesh.wedges[right][c.side()]);
        let mut at_middle = mesh.wedges[left][long.previous().side()];
        if [at_a, at_b] != [long, long.next()].map(|c| mesh.wedges[left][c.side()]) {
            let [a, b, middle] = [a, b, middle].map(|vertex| mesh.vertices[vertex as usize].position);
            let share = a.distance(middle) / a.distance(b);
            for (block, &channel) in channels.list.iter().enumerate() {
                let ends =
                    [at_a, at_b, at_a].map(|wedge| mesh.values[wedge as usize * channels.stride() + block]);
                mesh.values.push(Channels::blend(channel, ends, [1.0 - share, share, 0.0]));
            }
            if let Some(end) = mesh.cell_starts.last_mut() {
                at_middle = end.wedge;
                end.wedge += 1;
            }
        }
        (mesh.wedges[left], mesh.wedges[right]) = ([at_middle, at_a, at_far], [at_middle, at_far, at_b]);
    }

    mesh.faces[left] = Face::new([middle, a, far], whole.primitive(), flat.part);
    mesh.faces[right] = Face::new([middle, far, b], whole.primitive(), whole.part);
    mesh.faces[left].twins[2] = Corner::new(right, 0);
    mesh.faces[right].twins[0] = Corner::new(left, 2);
    let crossed_seam = flat.is_seam(long.side());
    let outer = [
        (Corner::new(left, 0), flat, long.previous(), crossed_seam),
        (Corner::new(left, 1), whole, across.next(), false),
        (Corner::new(right, 1), whole, across.previous(), false),
        (Corner::new(right, 2), flat, long.next(), crossed_seam),
    ];
    for (side, old_face, old_side, crossed_seam) in outer {
        let (twin, seam) =
            (old_face.twins[old_side.side()], crossed_seam || old_face.is_seam(old_side.side()));
        mesh.faces[side.face()].twins[side.side()] = twin;
        if twin != Corner::NONE {
            mesh.faces[twin.face()].twins[twin.side()] = side;
            [side, twin].iter().for_each(|corner| mesh.faces[corner.face()].mark_seam(corner.side(), seam));
        }
    }
    for (side, ..) in outer {
        let vertex = mesh.vertex_at(side) as usize;
        if [left, right].contains(&mesh.vertices[vertex].corner.face()) {
            mesh.vertices[vertex].corner = side;
        }
    }
}
