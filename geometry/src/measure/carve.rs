//! The general proof that a triangle lies near a mesh: carve it into convex pieces that each lie near one face.
//!
//! The distance to one face is convex, so a piece is near if its corners are. Where no face is near
//! enough, the true distance is looked up, and the tolerance grows with it.

use glam::DVec3;

use super::record::Record;
use super::tree::Surface;
use crate::math::lanes::four;
use crate::math::triangle::Triangle;

/// Shares of the tolerance. A face serves a piece whose centre is `NEAR`; the piece is trimmed a little
/// further out, so that what is cut off needs another face; and it may overhang a side by `MARGIN`.
const NEAR: f64 = 0.96;
const TRIM: f64 = 0.975;
const MARGIN: f64 = 0.2;
/// A piece that is still too far after this many trims is halved instead.
const MOST_TRIMS: usize = 24;
/// Past this depth a piece's own bound is taken for the distance, which can only overstate it.
const MOST_CUTS: u16 = 400;
/// The tolerance doubles after this many pieces for each face of the mesh, as on a needle to a stray vertex.
const MOST_PIECES_PER_FACE: usize = 64;
/// A piece with more than this many times the doubled area of its face is halved, since carving small faces out of
/// it would leave long shards.
const LARGEST_TO_CARVE: f64 = 16.0;
/// As a share of a triangle's largest coordinate: what `f64` loses in cutting it, with a margin.
const ROUNDING: f64 = 1e-14;
/// An unproven piece is halved until it spans at most this many tolerances, or this share of its triangle.
const LARGEST_UNPROVEN: (f64, f64) = (2.0, 0.25);

/// The way to the mesh that really counts, when triangles are proven near a stand-in or stand in for others.
#[derive(Clone, Copy)]
pub(super) struct Detour<'a> {
    /// What the stand-in takes of the tolerance.
    pub bound: f64,
    /// A true distance near a point that seems far, or zero if that is within the given one.
    pub true_distance: &'a (dyn Fn(DVec3, f64) -> f64 + Sync),
}

/// What carving has come to.
pub(super) struct Findings<'a> {
    pub record: Record,
    pub detour: Option<Detour<'a>>,
    /// What is too far to be proven by way of the detour.
    pub unproven: Vec<[DVec3; 3]>,
    pub recent_faces: [u32; 4],
}

impl Findings<'_> {
    #[inline(always)]
    pub fn tolerance(&self) -> f64 {
        self.record.tolerance() - self.detour.map_or(0.0, |detour| detour.bound)
    }

    /// Looks up a face near `point`, and raises the record if there is none. Also returns that face's distance.
    fn nearest(&mut self, target: &Surface, point: DVec3, guess: usize) -> (usize, f64) {
        let enough = NEAR * self.tolerance();
        let (face, distance) = target.nearest(point, guess, enough, &mut self.recent_faces);
        match self.detour {
            _ if distance <= enough => {}
            None => self.record.raise(distance),
            Some(_) if distance <= self.record.found => {}
            Some(detour) => self.record.raise((detour.true_distance)(point, self.record.found)),
        }
        (face, distance)
    }
}

#[derive(Clone, Copy)]
struct Piece {
    /// Where its corners start on the stack.
    first: usize,
    face: usize,
    depth: u16,
}

/// Scratch space for carving.
#[derive(Default)]
pub(super) struct Carver {
    pieces: Vec<Piece>,
    stack: Vec<DVec3>,
    corners: Vec<DVec3>,
    spare: Vec<DVec3>,
    /// Of the triangle that is being carved, along an axis.
    extent: f64,
}

impl Carver {
    /// Raises the record until all of `triangle` lies within the tolerance of `target`, or is set aside as
    /// unproven. Returns a face near it.
    pub fn carve(
        &mut self,
        triangle: [DVec3; 3],
        target: &Surface,
        face: usize,
        findings: &mut Findings,
    ) -> usize {
        let [a, b, c] = triangle;
        let rounding = ROUNDING * a.abs().max(b.abs()).max(c.abs()).max_element();
        if rounding > findings.record.tolerance() {
            findings.record.raise(rounding);
        }
        self.extent = (a.max(b).max(c) - a.min(b).min(c)).max_element();
        self.stack.extend(triangle);
        self.pieces.push(Piece { first: 0, face, depth: 0 });
        let (mut last, mut pieces_left) = (face, 0);
        while let Some(mut piece) = self.pieces.pop() {
            if pieces_left == 0 {
                findings.record.raise(if piece.depth > 0 { 2.0 * findings.record.tolerance() } else { 0.0 });
                pieces_left = MOST_PIECES_PER_FACE * (target.mesh.faces.len() + 64);
            }
            pieces_left -= 1;
            self.corners.clear();
            self.corners.extend(self.stack.drain(piece.first..));
            piece.depth += 1;
            self.settle(&mut piece, target, findings);
            last = piece.face;
        }
        last
    }

    fn farthest_corner(&self, face: &Triangle) -> (DVec3, f64) {
        let (mut farthest, mut squared) = (0, 0.0);
        for first in (0..self.corners.len()).step_by(4) {
            for (index, distance) in (first..).zip(face.squared_distances(four(&self.corners, first))) {
                (farthest, squared) = std::hint::select_unpredictable(
                    distance > squared,
                    (index, distance),
                    (farthest, squared),
                );
            }
        }
        let corner = self.corners.get(farthest).copied().unwrap_or_default();
        (corner, squared.sqrt())
    }

    /// Accepts the present piece, or replaces it with smaller ones.
    fn settle(&mut self, piece: &mut Piece, target: &Surface, findings: &mut Findings) {
        let mut face = Triangle::new(target.mesh.triangle(piece.face));
        let (worst, distance) = self.farthest_corner(&face);
        if distance <= findings.tolerance() {
            return;
        }
        if piece.depth > MOST_CUTS {
            return findings.record.raise(distance + findings.detour.map_or(0.0, |detour| detour.bound));
        }
        let center = self.corners.iter().sum::<DVec3>() / self.corners.len() as f64;
        if face.squared_distance(center).sqrt() > NEAR * findings.tolerance() {
            // The worst corner of a piece that lies too high is the likeliest to set a new record.
            if findings.detour.is_none() && (worst - face.corners[0]).dot(face.normal).abs() > 0.5 * distance
            {
                findings.nearest(target, worst, piece.face);
            }
            let distance;
            (piece.face, distance) = findings.nearest(target, center, piece.face);
            if findings.detour.is_some() && distance > NEAR * findings.tolerance() {
                return self.set_aside(*piece, findings);
            }
            face = Triangle::new(target.mesh.triangle(piece.face));
        }

        let reach = findings.tolerance();
        let doubled_area: DVec3 =
            self.corners.windows(2).map(|pair| (pair[0] - center).cross(pair[1] - center)).sum();
        if doubled_area.length() > LARGEST_TO_CARVE * (face.area + reach * reach) {
            return self.halve(*piece);
        }
        // Cut along the face's sides, so that the rest can go to the faces beyond them.
        for side in 0..3 {
            let (origin, outward) =
                (face.corners[side], face.side(side).cross(face.normal).normalize_or_zero());
            let beyond = |point: DVec3| (point - origin).dot(outward) / reach;
            if let Some(twin) = target.mesh.faces[piece.face].twins[side].get()
                && beyond(center) < 0.5 * MARGIN
                && self.corners.iter().any(|&corner| beyond(corner) > MARGIN)
            {
                self.cut(
                    origin + outward * (0.5 * MARGIN * reach),
                    outward,
                    Piece { face: twin.face(), ..*piece },
                );
            }
        }
        // Cut off what is still too far, by planes that touch the rounded hull around the face.
        for _ in 0..MOST_TRIMS {
            let (worst, distance) = self.farthest_corner(&face);
            if distance <= reach {
                return;
            }
            let outward = face.offset(worst) / distance;
            self.cut(worst - outward * (distance - TRIM * reach), outward, *piece);
        }
        self.halve(*piece);
    }

    /// Lists the present piece as unproven, or halves it if much of it may be near enough after all.
    fn set_aside(&mut self, piece: Piece, findings: &mut Findings) {
        let (start, end) = self.longest_span();
        if start.distance(end)
            > (LARGEST_UNPROVEN.0 * findings.tolerance()).max(LARGEST_UNPROVEN.1 * self.extent)
        {
            return self.halve(piece);
        }
        // Rounding can leave a piece with fewer than three corners.
        let corner = |at: usize| self.corners[at.min(self.corners.len() - 1)];
        findings
            .unproven
            .extend((2..self.corners.len().max(3)).map(|at| [corner(0), corner(at - 1), corner(at)]));
    }

    fn push(&mut self, piece: Piece) {
        self.pieces.push(Piece { first: self.stack.len(), ..piece });
        self.stack.extend(&self.corners);
    }

    /// Sets aside, as `beyond`, what lies on the side of a plane that `normal` points to.
    fn cut(&mut self, origin: DVec3, normal: DVec3, beyond: Piece) {
        let height = |corner: DVec3| (corner - origin).dot(normal);
        let Some(mut from) =
            self.corners.last().copied().filter(|_| self.corners.iter().any(|&c| height(c) > 0.0))
        else {
            return;
        };
        self.pieces.push(Piece { first: self.stack.len(), ..beyond });
        for &to in &self.corners {
            let (before, after) = (height(from), height(to));
            if (before > 0.0) != (after > 0.0) {
                let crossing = from + (to - from) * (before / (before - after));
                self.stack.push(crossing);
                self.spare.push(crossing);
            }
            if after > 0.0 {
                self.stack.push(to)
            } else {
                self.spare.push(to)
            }
            from = to;
        }
        std::mem::swap(&mut self.corners, &mut self.spare);
        self.spare.clear();
    }

    /// Two corners of the present piece that are about as far apart as any.
    fn longest_span(&self) -> (DVec3, DVec3) {
        let farthest = |from: DVec3| {
            self.corners.iter().copied().fold(from, |best, to| {
                if from.distance_squared(to) > from.distance_squared(best) { to } else { best }
            })
        };
        let start = farthest(self.corners[0]);
        (start, farthest(start))
    }

    /// Cuts the piece in two across its length.
    fn halve(&mut self, piece: Piece) {
        let (start, end) = self.longest_span();
        self.cut((start + end) * 0.5, end - start, piece);
        if !self.corners.is_empty() {
            self.push(piece);
        }
    }
}
