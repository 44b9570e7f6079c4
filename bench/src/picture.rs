//! A small rasteriser, to compare how levels look: base colour, vertex normals, two lights and a highlight.
//!
//! It shares no code with `wsg-look`, whose pictures guide the baker and so cannot judge it fairly.

use glam::{Affine3A, Mat3, Vec2, Vec3};
use rayon::prelude::*;
use wsg_geometry::Geometry;

/// Pictures are drawn at twice this size and averaged down.
const SIZE: usize = 384;
const VIEWS: usize = 8;

/// A primitive's base colour.
#[derive(Clone, Default)]
pub struct Paint {
    /// Multiplies the texture.
    pub factor: Vec3,
    /// Width, height and RGBA bytes.
    pub texture: Option<(usize, usize, Vec<u8>)>,
}

/// A mesh with a paint for each primitive, and where its instances stand.
pub struct Prop {
    pub primitives: Vec<Geometry>,
    pub paints: Vec<Paint>,
    pub placements: Vec<Affine3A>,
}

impl Paint {
    fn at(&self, uv: Vec2) -> Vec3 {
        let Some((width, height, rgba)) = &self.texture else { return self.factor };
        let point = uv * Vec2::new(*width as f32, *height as f32) - 0.5;
        let (corner, share) = (point.floor(), point - point.floor());
        let texel = |dx: i64, dy: i64| {
            let (x, y) = (
                (corner.x as i64 + dx).rem_euclid(*width as i64),
                (corner.y as i64 + dy).rem_euclid(*height as i64),
            );
            Vec3::from_array(std::array::from_fn(|channel| {
                f32::from(rgba[4 * (y as usize * width + x as usize) + channel]) / 255.0
            }))
        };
        texel(0, 0).lerp(texel(1, 0), share.x).lerp(texel(0, 1).lerp(texel(1, 1), share.x), share.y)
            * self.factor
    }
}

fn shade(color: Vec3, normal: Vec3) -> Vec3 {
    let (key, fill) = (Vec3::new(0.48, 0.6, 0.64), Vec3::new(-0.8, 0.0, 0.6));
    let highlight = normal.dot((key + Vec3::Z).normalize()).max(0.0).powi(32);
    color * (0.2 + 0.6 * normal.dot(key).max(0.0) + 0.3 * normal.dot(fill).max(0.0)) + 0.25 * highlight
}

/// The nearest surface at each sample, before shading.
type Fragment<'a> = Option<(f32, &'a Paint, Vec2, Vec3)>;

fn draw<'a>(fragments: &mut [Fragment<'a>], mesh: &Geometry, paint: &'a Paint, screen_from_mesh: Affine3A) {
    let side = 2 * SIZE;
    let turn = Mat3::from(screen_from_mesh.matrix3).inverse().transpose();
    for triangle in mesh.triangles().iter().map(|triangle| triangle.map(|index| index as usize)) {
        let [a, b, c] =
            triangle.map(|vertex| screen_from_mesh.transform_point3(mesh.positions[vertex].into()));
        let face = (b - a).cross(c - a);
        let normals = triangle
            .map(|vertex| mesh.normals.as_ref().map_or(face, |normals| turn * Vec3::from(normals[vertex])));
        let uvs = triangle.map(|vertex| mesh.uv0.as_ref().map_or(Vec2::ZERO, |uvs| uvs[vertex].into()));
        let (low, high) = (a.min(b).min(c).ceil(), a.max(b).max(c).min(Vec3::splat(side as f32 - 1.0)));
        for (y, x) in (low.y as usize..=high.y as usize)
            .flat_map(|y| (low.x as usize..=high.x as usize).map(move |x| (y, x)))
        {
            let [p, q, r] = [a, b, c].map(|corner| corner.truncate() - Vec2::new(x as f32, y as f32));
            let shares = Vec3::new(q.perp_dot(r), r.perp_dot(p), p.perp_dot(q)) / face.z;
            let depth = shares.dot(Vec3::new(a.z, b.z, c.z));
            if shares.cmpge(Vec3::ZERO).all()
                && fragments[y * side + x].is_none_or(|nearest| depth > nearest.0)
            {
                let normal =
                    (normals[0] * shares.x + normals[1] * shares.y + normals[2] * shares.z) * face.z.signum();
                fragments[y * side + x] =
                    Some((depth, paint, uvs[0] * shares.x + uvs[1] * shares.y + uvs[2] * shares.z, normal));
            }
        }
    }
}

/// Orthographic views from all around of `props`, each prop shown as the matching entry of `meshes`.
pub fn views(props: &[Prop], meshes: &[Vec<Geometry>]) -> Vec<Vec3> {
    let mut points = Vec::new();
    for (prop, placement) in
        props.iter().flat_map(|prop| prop.placements.iter().map(move |placement| (prop, placement)))
    {
        points.extend(
            prop.primitives
                .iter()
                .flat_map(|mesh| &mesh.positions)
                .map(|&point| placement.transform_point3(point.into())),
        );
    }
    let center = points
        .iter()
        .copied()
        .fold(Vec3::INFINITY, Vec3::min)
        .midpoint(points.iter().copied().fold(Vec3::NEG_INFINITY, Vec3::max));
    let radius = points.iter().map(|point| point.distance(center)).fold(0.0, f32::max);
    let view = |view: usize| {
        let turn = Mat3::from_rotation_x((0.9 - 1.4 * view as f32 / VIEWS as f32).asin())
            * Mat3::from_rotation_y(view as f32 * 2.4);
        let screen_from_world =
            Affine3A::from_mat3_translation(turn * (SIZE as f32 / radius), Vec3::splat(SIZE as f32))
                * Affine3A::from_translation(-center);
        let mut fragments = vec![None; 4 * SIZE * SIZE];
        for (prop, meshes) in props.iter().zip(meshes) {
            for (mesh, paint) in meshes.iter().zip(&prop.paints) {
                prop.placements
                    .iter()
                    .for_each(|&placement| draw(&mut fragments, mesh, paint, screen_from_world * placement));
            }
        }
        let color = |at: usize| {
            fragments[at].map_or(Vec3::splat(0.5), |(_, paint, uv, normal)| {
                shade(paint.at(uv), normal.normalize_or_zero())
            })
        };
        let pixel = |at: usize| {
            [0, 1, 2 * SIZE, 2 * SIZE + 1]
                .map(|offset| color(at / SIZE * 4 * SIZE + at % SIZE * 2 + offset))
                .iter()
                .sum::<Vec3>()
                / 4.0
        };
        (0..SIZE * SIZE).map(pixel).collect::<Vec<_>>()
    };
    (0..VIEWS).into_par_iter().flat_map_iter(view).collect()
}

/// The root mean square difference, in units of full scale.
pub fn difference(a: &[Vec3], b: &[Vec3]) -> f64 {
    (a.iter().zip(b).map(|(a, b)| f64::from(a.distance_squared(*b))).sum::<f64>() / (3 * a.len()) as f64)
        .sqrt()
}
