//! Points of the source, and the faces of a level that stand in for them.

use foldhash::HashMap;
use rayon::prelude::*;
use wide::f32x4;

use crate::math::lanes::{each, four, sift, turned};
use crate::math::parallel::{TASK, split_mut};
use crate::mesh::{Corner, Mesh, NONE, Probe, Seams, SurfacePoint};

/// Source faces whose probes fit the first-level cache.
const BATCH: usize = 1 << 8;

/// The centroid of a source face, or a source vertex.
pub(super) struct Sample<'a> {
    /// Where it lies on the level.
    pub place: &'a SurfacePoint,
    /// The area that it stands for.
    pub weight: f32,
    /// Its source face, and which corner of it if it is a vertex.
    pub guest: usize,
    pub side: Option<usize>,
}

/// What the samples of one face add up to.
pub(super) trait Sum: Copy + Default + Send {
    fn merge(&mut self, other: &Self);
}

/// One task's access to the sums: to a run of faces directly, and to any others by way of a list.
struct Sums<'a, T> {
    first: usize,
    own: &'a mut [T],
    others: Vec<(u32, T)>,
    /// Where each face is among `others`.
    places: HashMap<u32, usize>,
}

impl<T: Sum> Sums<'_, T> {
    #[inline(always)]
    fn of(&mut self, face: u32) -> &mut T {
        if let Some(sum) = self.own.get_mut((face as usize).wrapping_sub(self.first)) {
            return sum;
        }
        let place = *self.places.entry(face).or_insert_with(|| {
            self.others.push((face, T::default()));
            self.others.len() - 1
        });
        &mut self.others[place].1
    }
}

/// Locates the samples of the source faces from `first` on that `level_face_of` is for.
#[inline(always)]
fn locate(source: &Mesh, mesh: &Mesh, first: usize, level_face_of: &mut [u32], mut add: impl FnMut(Sample)) {
    let guests = sift(
        level_face_of.len(),
        (first as u32..).zip(level_face_of.iter()).map(|(guest, &host)| (guest, host != NONE)),
    );
    let mut weights = [0.0; BATCH];
    let mut probes = Vec::with_capacity(guests.len() + 3);
    for at in (0..guests.len()).step_by(4) {
        let guests = four(&guests, at);
        let [a, b, c] = source.triangles(guests);
        let (anchors, offsets) =
            (a.to_rows(f32x4::ZERO), (((b - a) + (c - a)) * f32x4::splat(1.0 / 3.0)).to_rows(f32x4::ZERO));
        // With these shares of the area, quadratics are integrated exactly on a regular mesh.
        let areas = ((b - a).cross(c - a).length_squared().sqrt() * 0.375).to_array();
        let places = each(|lane| guests[lane] as usize - first);
        each(|lane| weights[places[lane]] = areas[lane]);
        probes.extend(each(|lane| Probe::new(anchors[lane], offsets[lane], level_face_of[places[lane]])));
    }
    probes.truncate(guests.len());
    mesh.locate(&mut probes, Seams::Stop);
    for (&guest, probe) in guests.iter().zip(&probes) {
        let guest = guest as usize;
        level_face_of[guest - first] = probe.place().face;
        add(Sample { place: probe.place(), weight: weights[guest - first], guest, side: None });
    }

    let corners = source.first_corners(&guests);
    probes.clear();
    probes.extend(corners.iter().map(|&corner| {
        let vertex = &source.vertices[source.vertex_at(corner) as usize];
        Probe::new(vertex.row(), f32x4::ZERO, level_face_of[corner.face() - first])
    }));
    mesh.locate(&mut probes, Seams::Stop);
    for (corner, probe) in corners.iter().zip(&probes) {
        let (guest, side) = (corner.face(), Some(corner.side()));
        add(Sample { place: probe.place(), weight: weights[guest - first] * (2.0 / 3.0), guest, side });
    }
}

/// Finds the face of `mesh` under every sample of `source`, and has `add` put the sample into that face's sum,
/// or into a part of it. The order does not depend on the threads. Moves `level_face_of` to the faces under the centroids.
pub(super) fn sweep<T: Sum>(
    source: &Mesh,
    mesh: &Mesh,
    level_face_of: &mut [u32],
    sums: &mut [T],
    add: impl Fn(&mut T, Sample) + Sync,
) {
    // Faces keep the order of their origins, so most samples of a task land on one run of faces.
    let mut first = 0;
    let runs: Vec<std::ops::Range<usize>> = (1..=level_face_of.len().div_ceil(TASK))
        .map(|task| {
            let length = mesh.faces[first..].partition_point(|face| (face.origin as usize) < task * TASK);
            first += length;
            first - length..first
        })
        .collect();
    let owned = split_mut(sums, runs.iter().map(ExactSizeIterator::len));
    let run = |(task, (level_face_of, own)): (usize, (&mut [u32], &mut [T]))| {
        let mut sums = Sums { first: runs[task].start, own, others: Vec::new(), places: HashMap::default() };
        for (batch, level_face_of) in level_face_of.chunks_mut(BATCH).enumerate() {
            locate(source, mesh, task * TASK + batch * BATCH, level_face_of, |sample| {
                add(sums.of(sample.place.face), sample)
            });
        }
        sums.others
    };
    let others: Vec<_> =
        level_face_of.par_chunks_mut(TASK).zip(owned).enumerate().with_max_len(1).map(run).collect();
    others.iter().flatten().for_each(|(face, sum)| sums[*face as usize].merge(sum));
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
