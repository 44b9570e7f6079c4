//! Points of the reference, and the faces of a level that stand in for them.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use rayon::prelude::*;
use wide::f32x4;

use crate::math::lanes::{each, four, sift, turned};
use crate::math::parallel::split_mut;
use crate::mesh::{Corner, Mesh, NONE, Probe, Seams, SurfacePoint};

/// Faces of the reference whose probes fit the first-level cache.
const BATCH: usize = 1 << 8;
const FACES_PER_TASK: usize = 1 << 12;
/// The share of a face's area that its centroid stands for, and that of each vertex. With these, quadratics are
/// integrated exactly on a regular mesh, which has half as many vertices as faces.
const CENTROID_SHARE: f32 = 0.75;
const VERTEX_SHARE: f32 = 0.5;

/// The face of the level over each face and each vertex of the reference; none where the part was dropped.
pub(super) struct FacesOver<'a> {
    pub faces: &'a mut [u32],
    pub vertices: Vec<AtomicU32>,
}

/// The centroid of a face of the reference, or a vertex of it.
pub(super) struct Sample<'a> {
    /// Where it lies on the level.
    pub point: &'a SurfacePoint,
    /// The area that it stands for.
    pub weight: f32,
    pub reference_face: usize,
    /// Which corner of that face it is, if it is a vertex.
    pub side: Option<usize>,
}

impl Sample<'_> {
    /// Its importance over that of the face that it lies on, up to 1. What is hidden must not drag a visible face along.
    #[inline(always)]
    pub fn relative_importance(&self, reference: &Mesh, mesh: &Mesh) -> f32 {
        if !mesh.has_importances {
            return 1.0;
        }
        let corners = reference.faces[self.reference_face]
            .vertices
            .map(|it| reference.vertices[it as usize].importance);
        let own = self.side.map_or(corners[0].min(corners[1]).min(corners[2]), |side| corners[side]);
        (own / mesh.importance(self.point.face as usize)).min(1.0)
    }
}

/// What the samples of one face add up to.
pub(super) trait Sum: Copy + Default + Send {
    fn merge(&mut self, other: &Self);
}

/// One task's sums, one `A` and `count` of `B` for each face: for a run of faces directly, and for any others by
/// way of a list.
struct Sums<'a, A, B> {
    first: usize,
    count: usize,
    own: (&'a mut [A], &'a mut [B]),
    others: (Vec<(u32, A)>, Vec<B>),
    /// Where each face is among `others`.
    slots: HashMap<u32, usize>,
}

impl<A: Sum, B: Sum> Sums<'_, A, B> {
    #[inline(always)]
    fn of(&mut self, face: u32) -> (&mut A, &mut [B]) {
        let own = (face as usize).wrapping_sub(self.first);
        if own < self.own.0.len() {
            return (&mut self.own.0[own], &mut self.own.1[own * self.count..][..self.count]);
        }
        let slot = *self.slots.entry(face).or_insert_with(|| {
            self.others.0.push((face, A::default()));
            self.others.1.resize(self.others.0.len() * self.count, B::default());
            self.others.0.len() - 1
        });
        (&mut self.others.0[slot].1, &mut self.others.1[slot * self.count..][..self.count])
    }
}

/// Locates the samples of the reference's faces from `first` on that `level_face_of` is for.
#[inline(always)]
fn locate(
    reference: &Mesh,
    mesh: &Mesh,
    first: usize,
    (level_face_of, over_vertices): (&mut [u32], &[AtomicU32]),
    mut add: impl FnMut(Sample),
) {
    let faces = sift(
        level_face_of.len(),
        (first as u32..).zip(level_face_of.iter()).map(|(face, &over)| (face, over != NONE)),
    );
    let mut areas = [0.0; BATCH];
    let mut probes = Vec::with_capacity(faces.len() + 3);
    for at in (0..faces.len()).step_by(4) {
        let faces = four(&faces, at);
        let [a, b, c] = reference.triangles(faces);
        let (origins, offsets) =
            (a.to_rows(f32x4::ZERO), (((b - a) + (c - a)) * f32x4::splat(1.0 / 3.0)).to_rows(f32x4::ZERO));
        let own_areas = ((b - a).cross(c - a).length_squared().sqrt() * 0.5).to_array();
        let slots = each(|lane| faces[lane] as usize - first);
        each(|lane| areas[slots[lane]] = own_areas[lane]);
        probes.extend(each(|lane| Probe::new(origins[lane], offsets[lane], level_face_of[slots[lane]])));
    }
    probes.truncate(faces.len());
    mesh.locate(&mut probes, Seams::Stop);
    for (reference_face, probe) in faces.iter().map(|&face| face as usize).zip(&probes) {
        let (point, weight) = (probe.surface_point(), areas[reference_face - first] * CENTROID_SHARE);
        level_face_of[reference_face - first] = point.face;
        add(Sample { point, weight, reference_face, side: None });
    }

    let corners = reference.first_corners(&faces);
    probes.clear();
    probes.extend(corners.iter().map(|&corner| {
        let vertex = &reference.vertices[reference.vertex_at(corner) as usize];
        Probe::new(vertex.row(), f32x4::ZERO, level_face_of[corner.face() - first])
    }));
    mesh.locate(&mut probes, Seams::Stop);
    for (corner, probe) in corners.iter().zip(&probes) {
        let (reference_face, weight) = (corner.face(), areas[corner.face() - first] * VERTEX_SHARE);
        over_vertices[reference.vertex_at(*corner) as usize].store(probe.surface_point().face, Relaxed);
        add(Sample { point: probe.surface_point(), weight, reference_face, side: Some(corner.side()) });
    }
}

/// Finds the face of `mesh` under every sample of `reference`, and has `add` put the sample into that face's sums,
/// or into a part of them. Each face has one of the first kind, and equally many of the second. The order does not
/// depend on the threads. Moves `over` to the faces that it finds.
pub(super) fn sweep<A: Sum, B: Sum>(
    reference: &Mesh,
    mesh: &Mesh,
    over: &mut FacesOver,
    (firsts, seconds): (&mut [A], &mut [B]),
    add: impl Fn(&mut A, &mut [B], Sample) + Sync,
) {
    let (level_face_of, over_vertices) = (&mut *over.faces, &over.vertices[..]);
    // Faces keep their order along a chain, so most samples of a task land on one run of faces.
    let mut starts = vec![0];
    for task in level_face_of.chunks(FACES_PER_TASK).skip(1) {
        let mut some: Vec<u32> = task.iter().copied().filter(|&face| face != NONE).take(15).collect();
        some.sort_unstable();
        starts.push(some.get(some.len() / 2).map_or(0, |&face| face as usize).max(starts[starts.len() - 1]));
    }
    starts.push(firsts.len());
    let (count, lengths) = (seconds.len() / firsts.len(), || starts.windows(2).map(|run| run[1] - run[0]));
    let owned = (split_mut(firsts, lengths()), split_mut(seconds, lengths().map(|length| length * count)));
    let run = |(task, (level_face_of, own)): (usize, (&mut [u32], _))| {
        let mut sums =
            Sums { first: starts[task], count, own, others: Default::default(), slots: HashMap::default() };
        for (batch, level_face_of) in level_face_of.chunks_mut(BATCH).enumerate() {
            locate(
                reference,
                mesh,
                task * FACES_PER_TASK + batch * BATCH,
                (level_face_of, over_vertices),
                #[inline(always)]
                |sample| {
                    let (first, seconds) = sums.of(sample.point.face);
                    add(first, seconds, sample);
                },
            );
        }
        sums.others
    };
    let others: Vec<_> = level_face_of
        .par_chunks_mut(FACES_PER_TASK)
        .zip(owned)
        .enumerate()
        .with_max_len(1)
        .map(run)
        .collect();
    for (faces, more) in &others {
        for (slot, (face, sum)) in faces.iter().enumerate() {
            firsts[*face as usize].merge(sum);
            (0..count).for_each(|at| seconds[*face as usize * count + at].merge(&more[slot * count + at]));
        }
    }
}

/// The weighted products of a face's barycentric coordinates, summed over its samples. A lane is a corner.
#[derive(Clone, Copy, Default)]
pub(super) struct Mass {
    diagonal: f32x4,
    /// Each corner with the next.
    coupling: f32x4,
}

impl Mass {
    /// That of samples spread evenly over `area`. A little of it makes a face with few samples lean on where it is.
    pub fn of_area(area: f32) -> Self {
        Self { diagonal: f32x4::splat(area / 6.0), coupling: f32x4::splat(area / 12.0) }
    }

    /// Returns the weighted coordinates.
    #[inline(always)]
    pub fn add(&mut self, projected: f32x4, weight: f32) -> f32x4 {
        let weighted = projected * weight;
        self.merge(Self { diagonal: weighted * projected, coupling: weighted * turned(projected) });
        weighted
    }

    #[inline(always)]
    pub fn merge(&mut self, other: Self) {
        self.diagonal += other.diagonal;
        self.coupling += other.coupling;
    }

    /// The weights of a corner with itself, with the next corner and with the one before.
    #[inline(always)]
    pub fn around(&self, corner: Corner) -> [f32; 3] {
        let (diagonal, coupling) = (self.diagonal.as_array(), self.coupling.as_array());
        [diagonal[corner.side()], coupling[corner.side()], coupling[corner.previous().side()]]
    }
}
