//! Tight spheres around points and other spheres.

use glam::{DVec3, Vec3};

/// Steps toward the smallest sphere's centre. After `n`, the radius is about one part in `n` too large.
const STEPS: usize = 64;
/// The points that reach furthest along these directions stand for all in that search.
const DIRECTIONS: [[f32; 3]; 7] = [
    [1.0, 0.0, 0.0],
    [0.0, 1.0, 0.0],
    [0.0, 0.0, 1.0],
    [1.0, 1.0, 1.0],
    [-1.0, 1.0, 1.0],
    [1.0, -1.0, 1.0],
    [1.0, 1.0, -1.0],
];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sphere {
    pub center: Vec3,
    pub radius: f32,
}

impl Sphere {
    /// The smallest around both, but for rounding.
    pub fn joined(self, other: Self) -> Self {
        let distance = self.center.distance(other.center);
        let radius = 0.5 * (distance + self.radius + other.radius);
        if radius <= self.radius || radius <= other.radius {
            return if self.radius >= other.radius { self } else { other };
        }
        Self {
            center: self.center + (other.center - self.center) * ((radius - self.radius) / distance),
            radius,
        }
    }

    /// Nearly the smallest around `spheres` and `points` (Badoiu and Clarkson, 2003). There is at least one of either.
    pub fn around(spheres: &[Self], points: impl Iterator<Item = Vec3> + Clone) -> Self {
        let mut core = spheres.to_vec();
        let mut extremes = [[(f32::NEG_INFINITY, Vec3::ZERO); 2]; DIRECTIONS.len()];
        for point in points.clone() {
            for (ends, direction) in extremes.iter_mut().zip(DIRECTIONS) {
                let along = point.dot(direction.into());
                for (end, along) in ends.iter_mut().zip([along, -along]) {
                    if along > end.0 {
                        *end = (along, point);
                    }
                }
            }
        }
        let found = extremes.as_flattened().iter().filter(|end| end.0.is_finite());
        core.extend(found.map(|&(_, center)| Self { center, radius: 0.0 }));

        let reach =
            |from: DVec3, sphere: &Self| from.distance(sphere.center.as_dvec3()) + f64::from(sphere.radius);
        let mut center = core.iter().copied().reduce(Self::joined).unwrap_or_default().center.as_dvec3();
        let mut best = (f64::INFINITY, center);
        for step in 0..STEPS {
            let reaches = core.iter().map(|sphere| (reach(center, sphere), sphere.center.as_dvec3()));
            let Some((radius, farthest)) = reaches.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            best = if radius < best.0 { (radius, center) } else { best };
            center += (farthest - center).normalize_or_zero() * radius / (2 * step + 8) as f64;
        }
        let center = best.1.as_vec3() + 0.0;
        let squared =
            points.map(|point| point.as_dvec3().distance_squared(center.as_dvec3())).fold(0.0, f64::max);
        let radius =
            spheres.iter().map(|sphere| reach(center.as_dvec3(), sphere)).fold(squared.sqrt(), f64::max);
        Self { center, radius: (radius as f32).next_up() }
    }
}
