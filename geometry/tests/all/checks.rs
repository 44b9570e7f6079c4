//! Plain, slow ways to inspect a mesh, which share nothing with the decimator.

use std::collections::{BTreeMap, BTreeSet};

use glam::DVec3;
use rayon::prelude::*;
use wsg_geometry::Geometry;

pub type Point = [u32; 3];

pub fn key(position: [f32; 3]) -> Point {
    position.map(|value| (value + 0.0).to_bits())
}

pub fn triangles(mesh: &[Geometry]) -> Vec<[DVec3; 3]> {
    let corner =
        |primitive: &Geometry, index: u32| DVec3::from(primitive.positions[index as usize].map(f64::from));
    mesh.iter()
        .flat_map(|primitive| primitive.triangles().iter().map(move |t| t.map(|i| corner(primitive, i))))
        .collect()
}

pub fn normal([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a)
}

pub fn area(mesh: &[Geometry]) -> f64 {
    triangles(mesh).into_iter().map(|triangle| 0.5 * normal(triangle).length()).sum()
}

/// How often each directed edge occurs, by position.
pub fn edges(mesh: &[Geometry]) -> BTreeMap<(Point, Point), usize> {
    let mut edges = BTreeMap::new();
    for [a, b, c] in triangles(mesh).into_iter().map(|triangle| triangle.map(|p| key(p.as_vec3().to_array())))
    {
        [(a, b), (b, c), (c, a)].into_iter().for_each(|edge| *edges.entry(edge).or_default() += 1);
    }
    edges
}

pub fn open_edges(mesh: &[Geometry]) -> BTreeSet<(Point, Point)> {
    let edges = edges(mesh);
    edges
        .iter()
        .filter(|&(&(a, b), count)| edges.get(&(b, a)) != Some(count))
        .map(|(&edge, _)| edge)
        .collect()
}

/// The Euler characteristic of a mesh, which must be a closed manifold.
pub fn closed_euler_characteristic(mesh: &[Geometry]) -> i64 {
    let edges = edges(mesh);
    assert!(open_edges(mesh).is_empty() && edges.values().all(|&count| count == 1), "not a closed manifold");
    let vertices: BTreeSet<Point> = edges.keys().map(|edge| edge.0).collect();
    vertices.len() as i64 - edges.len() as i64 / 2 + triangles(mesh).len() as i64
}

fn squared_distance(point: DVec3, [a, b, c]: [DVec3; 3]) -> f64 {
    let (normal, sides) = (normal([a, b, c]), [(a, b), (b, c), (c, a)]);
    if sides.iter().all(|&(p, q)| (q - p).cross(point - p).dot(normal) > 0.0) {
        return (point - a).dot(normal).powi(2) / normal.length_squared();
    }
    let nearest =
        |(p, q): (DVec3, DVec3)| p.lerp(q, ((point - p).dot(q - p) / p.distance_squared(q)).clamp(0.0, 1.0));
    sides.into_iter().map(|side| point.distance_squared(nearest(side))).fold(f64::INFINITY, f64::min)
}

/// The largest two-sided distance over a lattice of `steps` along each side of every triangle.
pub fn dense_distance(a: &[Geometry], b: &[Geometry], steps: usize) -> f64 {
    let one_sided = |from: &[[DVec3; 3]], to: &[[DVec3; 3]]| {
        let boxed: Vec<_> =
            to.iter().map(|&[a, b, c]| ([a, b, c], a.min(b).min(c), a.max(b).max(c))).collect();
        let sweep = |largest: f64, &[a, b, c]: &[DVec3; 3]| {
            let lattice = (0..=steps).flat_map(|i| {
                (0..=steps - i).map(move |j| a + ((b - a) * i as f64 + (c - a) * j as f64) / steps as f64)
            });
            let mut near = to[0];
            lattice.fold(largest, |largest, point| {
                let mut least = squared_distance(point, near);
                for &(triangle, min, max) in &boxed {
                    if least <= largest {
                        break;
                    } else if point.distance_squared(point.clamp(min, max)) >= least {
                        continue;
                    }
                    let squared = squared_distance(point, triangle);
                    (least, near) = if squared < least { (squared, triangle) } else { (least, near) };
                }
                largest.max(least)
            })
        };
        from.par_chunks(512).map(|chunk| chunk.iter().fold(0.0, sweep)).reduce(|| 0.0, f64::max).sqrt()
    };
    let (a, b) = (triangles(a), triangles(b));
    one_sided(&a, &b).max(one_sided(&b, &a))
}

pub fn distance(point: DVec3, mesh: &[Geometry]) -> f64 {
    triangles(mesh)
        .into_iter()
        .map(|triangle| squared_distance(point, triangle))
        .fold(f64::INFINITY, f64::min)
        .sqrt()
}

/// The true distance is at most this many times [`refined_distance`].
pub const REFINED: f64 = 1.005;

/// The largest two-sided distance, by quartering each triangle until no point of it can be much further.
pub fn refined_distance(a: &[Geometry], b: &[Geometry]) -> f64 {
    let one_sided = |from: &[[DVec3; 3]], to: &[[DVec3; 3]], start: f64| {
        let balls: Vec<_> = to.iter().map(|&[a, b, c]| (a, a.distance(b).max(a.distance(c)))).collect();
        let refine = |mut largest: f64, &whole: &[DVec3; 3]| {
            let reach = whole[0].distance(whole[1]).max(whole[0].distance(whole[2])) + 4.0 * start;
            let near = to
                .iter()
                .zip(&balls)
                .filter(|(_, (center, radius))| center.distance(whole[0]) <= reach + radius);
            let mut waiting = vec![(whole, near.map(|(&face, _)| face).collect::<Vec<_>>())];
            while let Some(([a, b, c], mut near)) = waiting.pop() {
                let distances: Vec<_> =
                    near.iter().map(|&face| [a, b, c].map(|p| squared_distance(p, face).sqrt())).collect();
                let least =
                    |of: &dyn Fn(&[f64; 3]) -> f64| distances.iter().map(of).fold(f64::INFINITY, f64::min);
                largest = (0..3).map(|corner| least(&|all| all[corner])).fold(largest, f64::max);
                // The distance to one face is convex, so its largest is at a corner.
                let bound = least(&|[p, q, r]| p.max(*q).max(*r));
                if bound > REFINED * largest {
                    let (mut of_first, size) =
                        (distances.iter().map(|all| all[0]), a.distance(b).max(a.distance(c)));
                    near.retain(|_| of_first.next().unwrap() <= bound + size);
                    let [ab, bc, ca] = [(a + b) / 2.0, (b + c) / 2.0, (c + a) / 2.0];
                    waiting.extend(
                        [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]
                            .map(|part| (part, near.clone())),
                    );
                }
            }
            largest
        };
        from.par_chunks(256).map(|chunk| chunk.iter().fold(start, refine)).reduce(|| start, f64::max)
    };
    let (start, a, b) = (dense_distance(a, b, 1), triangles(a), triangles(b));
    one_sided(&b, &a, one_sided(&a, &b, start))
}
