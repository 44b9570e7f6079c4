//! The shapes, and derived normals.

use glam::{Vec2, Vec3};
use wsg_geometry::{Geometry, Shading, shapes};

use crate::checks::{closed_euler_characteristic, triangles};
use crate::meshes::{bare, unwelded};

#[test]
fn shapes_are_closed_and_their_normals_and_tangents_match_their_faces() {
    let closed = [
        shapes::cube(1.0),
        shapes::sphere(1.0, 12, 7),
        shapes::icosphere(1.0, 2),
        shapes::cylinder(1.0, 2.0, 13),
        shapes::cone(1.0, 2.0, 13),
    ];
    closed.iter().for_each(|shape| assert_eq!(closed_euler_characteristic(std::slice::from_ref(shape)), 2));
    let torus = shapes::torus(1.0, 0.3, 17, 9);
    assert_eq!(closed_euler_characteristic(std::slice::from_ref(&torus)), 0);
    for shape in closed.into_iter().chain([torus, shapes::plane(1.0, 3)]) {
        shape.validate().unwrap();
        for triangle in shape.triangles().iter().map(|triangle| triangle.map(|i| i as usize)) {
            let [a, b, c] = triangle.map(|i| Vec3::from(shape.positions[i]));
            let normal = Vec3::from(shape.normals.as_ref().unwrap()[triangle[0]]);
            assert!((b - a).cross(c - a).normalize().dot(normal) > 0.8);
            if let (Some(uvs), Some(tangents)) = (&shape.uv0, &shape.tangents) {
                let [p, q, r] = triangle.map(|i| Vec2::from(uvs[i]));
                let along_u = ((b - a) * (r - p).y - (c - a) * (q - p).y) / (q - p).perp_dot(r - p);
                assert!(
                    (q - p).perp_dot(r - p) < 0.0
                        && along_u.normalize().dot(Vec3::from_slice(&tangents[triangle[0]])) > 0.8
                );
            }
        }
    }
}

#[test]
fn a_crease_angle_splits_only_hard_edges() {
    let vertex_count = |mesh: Geometry, shading| bare(mesh).with_derived_normals(shading).positions.len();
    assert_eq!(vertex_count(shapes::icosphere(1.0, 2), Shading::Crease(0.7)), 162);
    assert_eq!(vertex_count(shapes::icosphere(1.0, 0), Shading::Crease(0.5)), 60);
    assert_eq!(vertex_count(shapes::icosphere(1.0, 2), Shading::Flat), 960);
    assert_eq!(vertex_count(shapes::cube(1.0), Shading::Flat), 24);
}

#[test]
fn smooth_normals_reach_across_split_vertices_and_keep_the_triangles() {
    let source = unwelded(&bare(shapes::icosphere(1e-12, 2)));
    let shaded = source.clone().with_derived_normals(Shading::Crease(0.7));
    for (&position, &normal) in shaded.positions.iter().zip(shaded.normals.as_ref().unwrap()) {
        assert!((Vec3::from(position) * 1e12).dot(normal.into()) > 0.999);
    }
    assert_eq!(triangles(&[shaded]), triangles(&[source]));
    let point = Geometry::unindexed(vec![[1.0; 3]; 3]).with_derived_normals(Shading::Crease(0.7));
    assert_eq!(point.normals.unwrap(), [[0.0, 0.0, 1.0]; 3]);
}
