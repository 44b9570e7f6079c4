//! The general proof that a triangle lies near a mesh: carve it into convex pieces that each lie near one face.
//!
//! The distance to one face is convex, so a piece is near if its corners are. Where no face is near
//! enough, the true distance is looked up, and the tolerance grows with it.

use glam::DVec3;

use super::triangle::Triangle;
use super::{Surface, tolerance};

/// Shares of the tolerance that bound a box around a face. The box lies within the tolerance of the face,
/// except past a sharp corner.
const MARGIN: f64 = 0.2;
const HEIGHT: f64 = 0.975;
/// A piece walks this many faces before it asks the tree.
const MOST_STEPS: u8 = 6;
/// Past this depth a piece's own bound is taken for the distance, which can only overstate it.
const MOST_CUTS: u16 = 400;

#[derive(Clone, Copy)]
struct Piece {
    /// Where its corners start on the stack.
    first: usize,
    face: usize,
    steps: u8,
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
        self.pieces.push(Piece { first: 0, face, steps: 0, depth: 0 });
        let mut last = face;
        while let Some(mut piece) = self.pieces.pop() {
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
        let (corner, squared) = distances.fold((DVec3::ZERO, -1.0), |a, b| if b.1 > a.1 { b } else { a });
        (corner, squared.sqrt())
    }

    /// Accepts the present piece, or replaces it with smaller ones.
    fn settle(&mut self, piece: &mut Piece, target: &Surface, found: &mut f64) {
        let mut face = Triangle::new(target.mesh, piece.face);
        let (mut worst, mut distance) = self.farthest_corner(&face);
        if distance <= tolerance(*found) {
            return;
        }
        let center = self.corners.iter().sum::<DVec3>() / self.corners.len() as f64;
        let center_height = (center - face.corners[0]).dot(face.normal).abs();
        let lost =
            piece.steps >= MOST_STEPS || center_height > HEIGHT * tolerance(*found) || face.area == 0.0;
        if lost {
            *found = found.max(target.nearest(worst, piece.face, *found).1);
            (piece.face, distance) = target.nearest(center, piece.face, *found);
            *found = found.max(distance);
            (piece.steps, face) = (0, Triangle::new(target.mesh, piece.face));
            (worst, distance) = self.farthest_corner(&face);
            if distance <= tolerance(*found) {
                return;
            }
        }
        if piece.depth > MOST_CUTS {
            if crate::tune::t(30, 0.0) > 0.0 {
                eprintln!("deep {} {} {:?}", piece.steps, *found, self.corners);
            }
            *found = found.max(face.squared_distance(worst).sqrt());
            return;
        }

        let reach = tolerance(*found);
        let walls = [0, 1, 2]
            .map(|side| (face.corners[side], face.side(side).cross(face.normal).normalize_or_zero()));
        let outside = |side: usize| (center - walls[side].0).dot(walls[side].1) - 0.5 * MARGIN * reach;
        let exit = (1..3).fold(0, |best, side| if outside(side) > outside(best) { side } else { best });
        let across = |side: usize, steps: u8| match target.mesh.faces[piece.face].twins[side].get() {
            Some(twin) => Piece { face: twin.face(), steps, ..*piece },
            None => Piece { steps: MOST_STEPS, ..*piece },
        };
        if outside(exit) > 0.0 && !lost {
            return self.push(across(exit, piece.steps + 1));
        }
        // Carving small faces out of a large piece would leave long shards.
        let area: f64 =
            self.corners.windows(2).map(|pair| (pair[0] - center).cross(pair[1] - center).length()).sum();
        if outside(exit) > 0.0 || face.area == 0.0 || area > 16.0 * (face.area + reach * reach) {
            return self.halve(*piece);
        }
        let pending = self.pieces.len();
        for (side, (origin, outward)) in walls.into_iter().enumerate() {
            // The cut runs well inside the margin, so that what is cut off is never a mere sliver.
            if self.corners.iter().any(|&corner| (corner - origin).dot(outward) > MARGIN * reach) {
                self.cut(origin + outward * (0.5 * MARGIN * reach), outward, across(side, 0));
            }
        }
        for normal in [face.normal, -face.normal] {
            self.cut(
                face.corners[0] + normal * (HEIGHT * reach),
                normal,
                Piece { steps: MOST_STEPS, ..*piece },
            );
        }
        if self.corners.is_empty() || self.farthest_corner(&face).1 <= reach {
            return;
        }
        match self.pieces.len() == pending || piece.depth.is_multiple_of(4) {
            true => self.halve(Piece { steps: MOST_STEPS, ..*piece }),
            false => self.push(Piece { steps: MOST_STEPS, ..*piece }),
        }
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
