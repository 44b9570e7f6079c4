//! The general proof that a triangle lies near a mesh: carve it into convex pieces that each lie near one face.
//!
//! The distance to one face is convex, so a piece is near if its corners are. Where no face is near
//! enough, the true distance is looked up, and the tolerance grows with it.

use glam::DVec3;

use super::triangle::Triangle;
use super::{Surface, tolerance};

/// Shares of the tolerance. A face serves a piece whose centre is `NEAR`; the piece is trimmed a little
/// further out, so that what is cut off needs another face; and it may overhang a side by `MARGIN`.
const NEAR: f64 = 0.96;
const TRIM: f64 = 0.975;
const MARGIN: f64 = 0.2;
const MOST_TRIMS: usize = 24;
/// Past this depth a piece's own bound is taken for the distance, which can only overstate it.
const MOST_CUTS: u16 = 400;
/// Likewise, the tolerance doubles after this much work, as on a needle to a stray vertex far away.
const MOST_PIECES_PER_FACE: usize = 64;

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
}

impl Carver {
    /// Raises `found` until all of `triangle` lies within its tolerance of `target`. Returns a face near it.
    pub fn carve(&mut self, triangle: [DVec3; 3], target: &Surface, face: usize, found: &mut f64) -> usize {
        self.stack.extend(triangle);
        self.pieces.push(Piece { first: 0, face, depth: 0 });
        let (mut last, mut settled) = (face, 0_usize);
        while let Some(mut piece) = self.pieces.pop() {
            settled += 1;
            if settled.is_multiple_of(MOST_PIECES_PER_FACE * (target.mesh.faces.len() + 64)) {
                *found = 2.0 * tolerance(*found);
            }
            self.corners.clear();
            self.corners.extend(self.stack.drain(piece.first..));
            piece.depth += 1;
            self.settle(&mut piece, target, found);
            last = piece.face;
        }
        last
    }

    fn farthest_corner(&self, face: &Triangle) -> (DVec3, f64) {
        let distances = self.corners.iter().map(|&corner| (corner, face.squared_distance(corner)));
        let (corner, squared) = distances.fold((DVec3::ZERO, 0.0), |a, b| if b.1 > a.1 { b } else { a });
        (corner, squared.sqrt())
    }

    /// Accepts the present piece, or replaces it with smaller ones.
    fn settle(&mut self, piece: &mut Piece, target: &Surface, found: &mut f64) {
        let mut face = Triangle::new(target.mesh, piece.face);
        let (worst, distance) = self.farthest_corner(&face);
        if distance <= tolerance(*found) {
            return;
        }
        if piece.depth > MOST_CUTS {
            *found = distance;
            return;
        }
        let center = self.corners.iter().sum::<DVec3>() / self.corners.len() as f64;
        if face.squared_distance(center).sqrt() > NEAR * tolerance(*found) {
            let mut nearest = |point: DVec3| {
                let enough = NEAR * tolerance(*found);
                let (face, distance) = target.nearest(point, piece.face, enough);
                *found = if distance > enough { distance } else { *found };
                face
            };
            // The worst corner of a piece that lies too high is the likeliest to set a new record.
            if (worst - face.corners[0]).dot(face.normal).abs() > 0.5 * distance {
                nearest(worst);
            }
            piece.face = nearest(center);
            face = Triangle::new(target.mesh, piece.face);
        }

        let reach = tolerance(*found);
        let area: f64 =
            self.corners.windows(2).map(|pair| (pair[0] - center).cross(pair[1] - center).length()).sum();
        // Carving small faces out of a large piece would leave long shards.
        if area > 16.0 * (face.area + reach * reach) {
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

    /// Cuts the piece in two across its length.
    fn halve(&mut self, piece: Piece) {
        let farthest = |from: DVec3| {
            self.corners.iter().copied().fold(from, |best, to| {
                if from.distance_squared(to) > from.distance_squared(best) { to } else { best }
            })
        };
        let start = farthest(self.corners[0]);
        let end = farthest(start);
        self.cut((start + end) * 0.5, end - start, piece);
        if !self.corners.is_empty() {
            self.push(piece);
        }
    }
}
