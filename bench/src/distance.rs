//! Sampled distances between meshes. It shares no code with the decimator, so it can check the stored error.

use glam::DVec3;
use rayon::prelude::*;
use wsg_geometry::Geometry;

type Triangle = [DVec3; 3];

/// A bounding-volume hierarchy, split at the median.
pub struct Surface {
    triangles: Vec<Triangle>,
    /// A binary heap of boxes; a node's triangles are found by halving the list.
    boxes: Vec<(DVec3, DVec3)>,
}

/// Two-sided distances.
#[derive(Clone, Copy, Debug)]
pub struct Distance {
    /// The average of the two area-weighted means.
    pub mean: f64,
    /// The largest at any sample.
    pub max: f64,
}

const LEAF: usize = 4;

fn area([a, b, c]: &Triangle) -> f64 {
    0.5 * (*b - *a).cross(*c - *a).length()
}

fn squared_distance(point: DVec3, &[a, b, c]: &Triangle) -> f64 {
    let normal = (b - a).cross(c - a);
    let sides = [(a, b), (b, c), (c, a)];
    if sides.iter().all(|&(p, q)| (q - p).cross(point - p).dot(normal) > 0.0) {
        return (point - a).dot(normal).powi(2) / normal.length_squared();
    }
    let to_side = |(p, q): (DVec3, DVec3)| {
        point.distance_squared(p + (q - p) * ((point - p).dot(q - p) / p.distance_squared(q)).clamp(0.0, 1.0))
    };
    sides.into_iter().map(to_side).fold(f64::INFINITY, f64::min)
}

fn build(triangles: &mut [Triangle], boxes: &mut [(DVec3, DVec3)], node: usize) {
    let corners = || triangles.iter().flatten().copied();
    boxes[node] =
        (corners().fold(DVec3::INFINITY, DVec3::min), corners().fold(DVec3::NEG_INFINITY, DVec3::max));
    if triangles.len() > LEAF {
        let axis = (boxes[node].1 - boxes[node].0).max_position();
        let key = |[a, b, c]: &Triangle| a[axis] + b[axis] + c[axis];
        let middle = triangles.len() / 2;
        triangles.select_nth_unstable_by(middle, |a, b| key(a).total_cmp(&key(b)));
        let (low, high) = triangles.split_at_mut(middle);
        build(low, boxes, 2 * node);
        build(high, boxes, 2 * node + 1);
    }
}

impl Surface {
    /// Triangles without area are left out.
    pub fn new(primitives: &[Geometry]) -> Self {
        let corners = |primitive: &Geometry, triangle: &[u32; 3]| {
            triangle.map(|i| DVec3::from(primitive.positions[i as usize].map(f64::from)))
        };
        let all = primitives.iter().flat_map(|primitive| {
            primitive.triangles().iter().map(move |triangle| corners(primitive, triangle))
        });
        let mut triangles: Vec<Triangle> = all.filter(|triangle| area(triangle) > 0.0).collect();
        let mut boxes = vec![(DVec3::ZERO, DVec3::ZERO); triangles.len().next_power_of_two() + 2];
        build(&mut triangles, &mut boxes, 1);
        Self { triangles, boxes }
    }

    /// The longest side of the bounding box.
    pub fn size(&self) -> f64 {
        (self.boxes[1].1 - self.boxes[1].0).max_element()
    }

    fn search(&self, point: DVec3, triangles: &[Triangle], node: usize, best: &mut f64) {
        if triangles.len() <= LEAF {
            *best = triangles.iter().map(|triangle| squared_distance(point, triangle)).fold(*best, f64::min);
            return;
        }
        let (low, high) = triangles.split_at(triangles.len() / 2);
        let gap = |node: usize| point.distance_squared(point.clamp(self.boxes[node].0, self.boxes[node].1));
        let mut children = [(gap(2 * node), low, 2 * node), (gap(2 * node + 1), high, 2 * node + 1)];
        if children[1].0 < children[0].0 {
            children.swap(0, 1);
        }
        for (gap, triangles, node) in children {
            if gap < *best {
                self.search(point, triangles, node, best);
            }
        }
    }

    fn distance(&self, point: DVec3) -> f64 {
        let mut best = f64::INFINITY;
        self.search(point, &self.triangles, 1, &mut best);
        best.sqrt()
    }

    /// About `samples` points spread by area give the mean. The maximum also takes in every corner and
    /// the middle of every side, and a fine lattice over the triangles that came out worst.
    fn one_sided(&self, other: &Self, samples: usize) -> Distance {
        let total: f64 = self.triangles.iter().map(area).sum();
        let per_triangle = |(index, triangle): (usize, &Triangle)| {
            let &[a, b, c] = triangle;
            let count = (area(triangle) / total * samples as f64).ceil() as usize;
            let (mut sum, mut max) = (0.0, 0.0_f64);
            for sample in 0..count {
                let step = (index * 7 + sample) as f64;
                let (u, v) =
                    ((step * 0.754_877_666_246_692_7).fract(), (step * 0.569_840_290_998_053_2).fract());
                let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
                let distance = other.distance(a + (b - a) * u + (c - a) * v);
                (sum, max) = (sum + distance, max.max(distance));
            }
            let outline = [a, b, c, a.midpoint(b), b.midpoint(c), c.midpoint(a)];
            (
                sum / count as f64 * area(triangle),
                outline.into_iter().map(|point| other.distance(point)).fold(max, f64::max),
                index,
            )
        };
        let mut results: Vec<(f64, f64, usize)> =
            self.triangles.par_iter().enumerate().map(per_triangle).collect();
        let mean = results.iter().map(|result| result.0).sum::<f64>() / total;
        results.sort_by(|a, b| b.1.total_cmp(&a.1));
        let lattice = |&(_, max, index): &(f64, f64, usize)| {
            const STEPS: usize = 24;
            let [a, b, c] = self.triangles[index];
            let points = (0..=STEPS).flat_map(|i| {
                (0..=STEPS - i).map(move |j| a + ((b - a) * i as f64 + (c - a) * j as f64) / STEPS as f64)
            });
            points.map(|point| other.distance(point)).fold(max, f64::max)
        };
        Distance { mean, max: results.par_iter().take(200).map(lattice).reduce(|| 0.0, f64::max) }
    }

    /// Both ways, with about `samples` points on each side.
    pub fn two_sided(&self, other: &Self, samples: usize) -> Distance {
        let (there, back) = (self.one_sided(other, samples), other.one_sided(self, samples));
        Distance { mean: there.mean.midpoint(back.mean), max: there.max.max(back.max) }
    }
}
