//! Links half-edges to their twins, and splits the vertices that have more than one fan.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use glam::Vec3;
use rayon::prelude::*;
use wide::u32x4;

use crate::math::parallel::{Buckets, TASK, indices, prefix_sums, slots};
use crate::mesh::{Corner, Face, Mesh, NONE, Vertex};

/// Fans up to this size are matched by comparing every pair of corners at once.
const SMALL_FAN: usize = 12;
/// Past this many faces on one edge, they are paired in order, since choosing is quadratic.
const MOST_FACES_TO_CHOOSE_FROM: usize = 16;
/// What pairs two faces on a crowded edge: first the input's own vertices, then its primitives, then their angle,
/// which counts for 0 to 4. The two sides of one triangle come last.
const AFFINITY_PER_SHARED_VERTEX: f32 = 16.0;
const AFFINITY_OF_ONE_PRIMITIVE: f32 = 8.0;
const BACK_TO_BACK_AFFINITY: f32 = -8.0;

struct Linker<'a> {
    points: &'a [Vec3],
    faces: &'a [Face],
    /// Each corner's vertex in the input.
    input: &'a (dyn Fn(Corner) -> u32 + Sync),
    twins: Vec<AtomicU32>,
}

/// Fills in the twins of `faces`, whose vertices are `points`, and makes a mesh of them.
pub(super) fn connect(points: &[Vec3], mut faces: Vec<Face>, input: &(dyn Fn(Corner) -> u32 + Sync)) -> Mesh {
    let dense = |corner: Corner| corner.face() * 3 + corner.side();
    let by_point =
        Buckets::new(faces.len() * 3, points.len(), |corner| faces[corner / 3].vertices[corner % 3]);
    let corners_at =
        |point: usize| by_point.get(point).iter().map(|&c| Corner::new(c as usize / 3, c as usize % 3));
    let linker = Linker { points, faces: &faces, input, twins: slots(faces.len() * 3, NONE) };
    let mut vertices: Vec<Vertex> = indices(points.len())
        .map(|point| {
            let (corner, flags) = match linker.link_simple_fan(corners_at(point)) {
                Some(first) => (first, 0),
                None => (Corner::NONE, linker.link_any_fans(point as u32, corners_at(point))),
            };
            Vertex { position: points[point], corner, flags, drift: 0.0, importance: 1.0, source_vertex: 0 }
        })
        .collect();
    let twins = linker.twins;
    faces.par_iter_mut().with_min_len(TASK).enumerate().for_each(|(index, face)| {
        face.twins = [0, 1, 2].map(|side| Corner(twins[dense(Corner::new(index, side))].load(Relaxed)));
    });
    drop(twins);

    let irregular: Vec<(usize, Vec<Corner>)> = indices(points.len())
        .filter(|&point| !vertices[point].is_alive())
        .map(|point| (point, fan_starts(&faces, &corners_at(point).collect::<Vec<_>>())))
        .collect();
    for (point, starts) in &irregular {
        vertices[*point].corner = starts.first().copied().unwrap_or(Corner::NONE);
    }
    let mut mesh = Mesh { face_count: faces.len(), vertices, faces, ..Mesh::default() };
    if irregular.iter().any(|(_, starts)| starts.len() != 1) {
        split_fans(&mut mesh, &irregular);
    }
    mesh
}

impl Linker<'_> {
    fn vertex(&self, corner: Corner) -> u32 {
        self.faces[corner.face()].vertices[corner.side()]
    }

    fn link(&self, corner: Corner, twin: Corner) {
        self.twins[corner.face() * 3 + corner.side()].store(twin.0, Relaxed);
    }

    /// Links the half-edges that leave a vertex, if its corners make one small fan, and returns the first.
    fn link_simple_fan(&self, corners: impl ExactSizeIterator<Item = Corner>) -> Option<Corner> {
        let count = Some(corners.len()).filter(|count| (1..=SMALL_FAN).contains(count))?;
        let (mut fan, mut ahead, mut behind) =
            ([Corner::NONE; SMALL_FAN], [NONE; SMALL_FAN], [NONE; SMALL_FAN]);
        for (i, corner) in corners.enumerate().take(SMALL_FAN) {
            (fan[i], ahead[i], behind[i]) =
                (corner, self.vertex(corner.next()), self.vertex(corner.previous()));
        }
        let ahead: [u32x4; SMALL_FAN / 4] = bytemuck::cast(ahead);
        let (mut successors, mut followed) = ([0_u32; SMALL_FAN], 0);
        for i in 0..count {
            let matches =
                |quad: usize| ahead[quad].simd_eq(u32x4::splat(behind[i])).to_bitmask() << (4 * quad);
            successors[i] = matches(0) | matches(1) | matches(2);
            if successors[i] & (followed | successors[i].wrapping_sub(1)) != 0 {
                return None;
            }
            followed |= successors[i];
        }
        let first = followed.trailing_ones() as usize % count;
        let (mut at, mut length) = (first, 1);
        while successors[at] & !(1 << first) != 0 {
            (at, length) = (successors[at].trailing_zeros() as usize, length + 1);
        }
        if length != count {
            return None;
        }
        for i in (0..count).filter(|&i| successors[i] != 0) {
            self.link(fan[successors[i].trailing_zeros() as usize], fan[i].previous());
        }
        Some(fan[first])
    }

    /// Links the half-edges that leave any vertex, and returns its flags.
    fn link_any_fans(&self, point: u32, corners: impl Iterator<Item = Corner>) -> u32 {
        // Each half-edge with the far vertex, and whether it runs from the higher vertex to the lower.
        let mut edges: Vec<(u32, bool, Corner)> = corners
            .flat_map(|corner| {
                let (ahead, behind) = (self.vertex(corner.next()), self.vertex(corner.previous()));
                [(ahead, point > ahead, corner), (behind, behind > point, corner.previous())]
            })
            .collect();
        edges.sort_unstable();
        let mut flags = 0;
        for edge in edges.chunk_by(|a, b| a.0 == b.0) {
            let (up, down) = edge.split_at(edge.partition_point(|half| !half.1));
            if up.len() > 1 || down.len() > 1 {
                flags = Vertex::JUNCTION;
            }
            // Both ends of the edge see the same two lists, so they agree on the pairs.
            let pairs = match edge.len() {
                3..=MOST_FACES_TO_CHOOSE_FROM => {
                    self.best_pairs(up.iter().flat_map(|a| down.iter().map(|b| (a.2, b.2))).collect())
                }
                _ => up.iter().zip(down).map(|(a, b)| (a.2, b.2)).collect(),
            };
            for (a, b) in pairs {
                if self.vertex(a) == point { self.link(a, b) } else { self.link(b, a) }
            }
        }
        flags
    }

    /// Picks from the possible `pairs` by falling affinity, so that no half-edge is in two.
    fn best_pairs(&self, mut pairs: Vec<(Corner, Corner)>) -> Vec<(Corner, Corner)> {
        pairs.sort_by(|a, b| self.affinity(*b).total_cmp(&self.affinity(*a)));
        let mut picked: Vec<(Corner, Corner)> = Vec::new();
        for (a, b) in pairs {
            if picked.iter().all(|taken| taken.0 != a && taken.1 != b) {
                picked.push((a, b));
            }
        }
        picked
    }

    /// How likely two faces on a crowded edge are to belong to one surface.
    fn affinity(&self, (a, b): (Corner, Corner)) -> f32 {
        if self.vertex(a.previous()) == self.vertex(b.previous()) {
            return BACK_TO_BACK_AFFINITY;
        }
        let input = self.input;
        let shared = u8::from(input(a) == input(b.next())) + u8::from(input(a.next()) == input(b));
        let same_primitive = self.faces[a.face()].primitive() == self.faces[b.face()].primitive();

        // Failing those, the first face met when turning from `a` through the inside of its solid.
        let point =
            |corner: Corner| self.points[self.vertex(corner) as usize] - self.points[self.vertex(a) as usize];
        let axis = point(a.next()).normalize_or_zero();
        let [from, to] =
            [a, b].map(|corner| point(corner.previous()).reject_from_normalized(axis).normalize_or_zero());
        let (cos, sin) = (from.dot(to), to.cross(from).dot(axis));
        let nearness = if sin > 1e-3 { 3.0 + cos } else { 1.0 - cos };
        f32::from(shared) * AFFINITY_PER_SHARED_VERTEX
            + f32::from(u8::from(same_primitive)) * AFFINITY_OF_ONE_PRIMITIVE
            + nearness
    }
}

/// The first corner of each fan among `corners`, which are sorted.
fn fan_starts(faces: &[Face], corners: &[Corner]) -> Vec<Corner> {
    let twin = |corner: Corner| faces[corner.face()].twins[corner.side()];
    let mut seen = vec![false; corners.len()];
    let mut visit = |corner: Corner| {
        corners.binary_search(&corner).is_ok_and(|at| !std::mem::replace(&mut seen[at], true))
    };
    let open = corners.iter().filter(|&&corner| twin(corner) == Corner::NONE);
    let mut starts = Vec::new();
    for &start in open.chain(corners) {
        if visit(start) {
            starts.push(start);
            let mut corner = start;
            while let Some(next) = twin(corner.previous()).get().filter(|&next| visit(next)) {
                corner = next;
            }
        }
    }
    starts
}

/// Renumbers the vertices so that there is one for each fan, and none without a face.
fn split_fans(mesh: &mut Mesh, irregular: &[(usize, Vec<Corner>)]) {
    let mut first_copy = vec![1; mesh.vertices.len()];
    irregular.iter().for_each(|(point, starts)| first_copy[*point] = starts.len() as u32);
    let copies = mesh
        .vertices
        .iter()
        .zip(&first_copy)
        .flat_map(|(&vertex, &count)| std::iter::repeat_n(vertex, count as usize));
    mesh.vertices = copies.collect();
    prefix_sums(&mut first_copy);
    mesh.faces
        .par_iter_mut()
        .with_min_len(TASK)
        .for_each(|face| face.vertices = face.vertices.map(|v| first_copy[v as usize]));
    let mut fan = Vec::new();
    for (point, starts) in irregular.iter().filter(|(_, starts)| starts.len() > 1) {
        for (copy, &start) in (first_copy[*point] as usize..).zip(starts) {
            mesh.vertices[copy].corner = start;
            mesh.vertices[copy].flags |= Vertex::JUNCTION;
            fan.extend(mesh.fan(copy));
            fan.drain(..).for_each(|corner| mesh.faces[corner.face()].vertices[corner.side()] = copy as u32);
        }
    }
}
