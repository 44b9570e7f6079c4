//! The options that shape a chain.

use std::collections::BTreeSet;

use glam::Vec3;
use serde_json::json;
use wsg_testdata::{Gltf, ply, rock, terrain, terrain_tile};

use crate::support::*;

fn rock_with(flags: &str) -> (Owned, Run) {
    let scratch = Scratch::new();
    scratch.write("rock.ply", ply(&rock(4)));
    let run = scratch.run(&format!("rock.ply {flags}")).exits(0);
    (scratch.blob("rock.wsg"), run)
}

/// The z of a level's vertices that lie on the plane at `x`.
fn edge(blob: &Owned, mesh: usize, level: usize, x: f32) -> BTreeSet<u32> {
    corners(blob, mesh, level)
        .iter()
        .filter(|corner| corner.position[0] == x)
        .map(|corner| corner.position[2].to_bits())
        .collect()
}

#[test]
fn ratio_ratios_and_auto_set_the_counts() {
    assert_eq!(triangle_counts(&rock_with("--levels 3 --ratio 0.25").0, 0), [2048, 512, 128]);
    assert_eq!(triangle_counts(&rock_with("--ratios 0.75,0.125").0, 0), [2048, 1536, 256]);
    assert_eq!(triangle_counts(&rock_with("--levels 1").0, 0), [2048]);
    assert_eq!(triangle_counts(&rock_with("").0, 0), [2048, 1024, 512, 256, 128, 64, 32, 16]);
}

#[test]
fn max_error_ends_the_chain_in_units_or_as_a_percentage() {
    for (flag, limit) in [("0.02", 0.02), ("1%", 0.0)] {
        let (blob, run) = rock_with(&format!("--max-error {flag} --strict"));
        let (mesh, bounds) = (&blob.meshes()[0], blob.meshes()[0].bounds);
        let limit = if limit > 0.0 {
            limit
        } else {
            0.0101 * (Vec3::from(bounds.max) - Vec3::from(bounds.min)).max_element()
        };
        let errors: Vec<_> = blob.levels_of(mesh).iter().map(|level| level.error).collect();
        assert!((2..8).contains(&errors.len()) && errors.iter().all(|&error| error <= limit), "{errors:?}");
        run.complains("note: rock.ply: mesh 0, level ").complains("the error limit is reached");
    }
}

#[test]
fn locked_borders_stay_and_the_missed_target_is_reported() {
    let scratch = Scratch::new();
    scratch.write("tile.glb", Gltf::of(&terrain_tile(0, 16)).glb());
    scratch
        .run("--lock-borders tile.glb --strict")
        .exits(0)
        .complains("wanted ")
        .complains(": borders are locked");
    assert_eq!(edge(&scratch.blob("tile.wsg"), 0, 15, 0.0).len(), 17);
    scratch.run("tile.glb").exits(0);
    assert!(edge(&scratch.blob("tile.wsg"), 0, 15, 0.0).len() < 17);
}

#[test]
fn a_border_that_two_meshes_share_is_pinned_without_asking() {
    let pinned = |gltf: &Gltf| {
        let blob = bake(gltf, &levels(4));
        assert!(edge(&blob, 0, 3, 0.0).len() < 17, "the outer border is free");
        [edge(&blob, 0, 3, 1.0), edge(&blob, 1, 3, 0.0)].iter().all(|edge| edge.len() == 17)
    };
    let mut gltf = terrain();
    assert!(pinned(&gltf));

    gltf.json["nodes"][1]["translation"] = json!([1.00003, 0, 0]);
    let turned = json!({ "children": [0, 1], "rotation": [0.5, 0.5, 0.5, 0.5], "scale": [100, 100, 100], "translation": [5000, 0, 0] });
    gltf.json["scenes"][0]["nodes"] = json!([gltf.push("nodes", turned)]);
    assert!(pinned(&gltf), "through transforms, and across a rounding gap");

    gltf.json["nodes"][1]["translation"] = json!([1.01, 0, 0]);
    assert!(!pinned(&gltf), "a real gap");

    let mut apart = terrain();
    apart.json["scenes"] = json!([{ "nodes": [0] }, { "nodes": [1] }]);
    assert!(!pinned(&apart), "different scenes");
}

#[test]
fn derived_normals_are_flat_for_gltf_and_creased_for_the_rest() {
    let is_flat = |blob: &Owned, level| {
        triangles(blob, 0, level).iter().all(|[a, b, c]| a.normal == b.normal && b.normal == c.normal)
    };
    let gltf = bake(&Gltf::of(&rock(4)), &levels(2));
    assert!(is_flat(&gltf, 0) && is_flat(&gltf, 1));
    let (smooth, _) = rock_with("--levels 2 --crease-angle 70");
    assert_eq!(smooth.primitives()[0].vertex_count, 1026);
    assert!(!is_flat(&smooth, 1));
    // Its sharpest edges turn by 65 degrees.
    assert!((1027..2000).contains(&rock_with("--levels 1").0.primitives()[0].vertex_count));
    assert!(rock_with("--levels 1 --crease-angle 1").0.primitives()[0].vertex_count > 4000);

    let cube =
        try_bake("cube.stl", wsg_testdata::stl(&wsg_geometry::shapes::cube(1.0)), &levels(1)).unwrap().0;
    assert!(is_flat(&cube, 0) && cube.primitives()[0].vertex_count == 24);
}

#[test]
fn generated_tangents_follow_gltfs_convention_on_every_level() {
    let mut gltf = Gltf::default();
    let mut sheet = wsg_testdata::surface([8, 8], |u, v| glam::dvec3(u, v, 0.05 * u * u));
    // The right half mirrors the left.
    sheet.uv0.iter_mut().flatten().for_each(|uv| uv[0] = uv[0].min(1.0 - uv[0]));
    let normals = gltf.texture("normals", &wsg_testdata::png(4, |_, _| glam::dvec4(0.5, 0.5, 1.0, 1.0)));
    let material = gltf.push("materials", json!({ "normalTexture": normals }));
    gltf.mesh("sheet", &[(&sheet, Some(material))]);
    let blob = bake(&gltf, &levels(2));
    for triangle in [triangles(&blob, 0, 0), triangles(&blob, 0, 1)].concat() {
        let along_u =
            if triangle.iter().map(|corner| corner.position[0]).sum::<f32>() < 1.5 { 1.0 } else { -1.0 };
        for corner in triangle {
            let (normal, tangent) = (Vec3::from(corner.normal), Vec3::from_slice(&corner.tangent));
            assert!(
                tangent.is_normalized() && tangent.dot(normal).abs() < 1e-4 && tangent.x * along_u > 0.9,
                "{corner:?}"
            );
            assert!(
                (normal.cross(tangent) * corner.tangent[3]).y > 0.9,
                "the bitangent points up the image: {corner:?}"
            );
        }
    }
}

#[test]
fn a_large_fan_and_its_degenerate_faces_get_the_right_tangents() {
    const SIDES: u32 = 2000;
    let rim = (0..SIDES).map(|at| glam::Vec2::from_angle(at as f32 / SIDES as f32 * std::f32::consts::TAU));
    let points: Vec<_> = rim.chain([glam::Vec2::ZERO]).collect();
    let mut disc = wsg_geometry::Geometry::new(
        points.iter().map(|point| [point.x, point.y, 0.0]).collect(),
        (0..SIDES).flat_map(|at| [SIDES, at, (at + 1) % SIDES, at, at, SIDES]).collect(),
    );
    disc.normals = Some(vec![[0.0, 0.0, 1.0]; points.len()]);
    disc.uv0 = Some(points.iter().map(|point| [point.x, -point.y]).collect());
    let mut gltf = wsg_testdata::Gltf::of(&disc);
    let map = gltf.texture("flat", &wsg_testdata::png(4, |_, _| glam::dvec4(0.5, 0.5, 1.0, 1.0)));
    gltf.json["meshes"][0]["primitives"][0]["material"] =
        gltf.push("materials", serde_json::json!({ "normalTexture": map })).into();
    for corner in corners(&bake(&gltf, &levels(1)), 0, 0) {
        assert!(
            glam::Vec4::from(corner.tangent).abs_diff_eq(glam::vec4(1.0, 0.0, 0.0, 1.0), 1e-3),
            "{corner:?}"
        );
    }
}

#[test]
fn flipped_faces_get_a_warning_and_the_levels_stay_closed() {
    let (scratch, mut rock) = (Scratch::new(), wsg_testdata::rock(4));
    scratch.write("sound.stl", wsg_testdata::stl(&rock));
    scratch.run("sound.stl --levels 3 --strict").exits(0);
    rock.indices.chunks_mut(3).step_by(100).for_each(<[u32]>::reverse);
    scratch.write("a.stl", wsg_testdata::stl(&rock));
    for output in ["a.wsg", "a.glb"] {
        let command = format!("a.stl --levels 3 -o {output}");
        scratch.run(&format!("{command} --strict")).exits(1).complains("wound against their neighbours");
        assert!(!scratch.path(output).exists());
        scratch.run(&command).exits(0).complains("warning: a.stl: faces that").complains("(21 in mesh 0)");
    }
    let blob = scratch.blob("a.wsg");
    let bits = |face: &[u32; 3]| face.map(|vertex| rock.positions[vertex as usize].map(f32::to_bits));
    assert!(shape(&blob, 0, 0) == canonical(rock.triangles().iter().map(bits)));
    for level in 1..3 {
        let edges = shape(&blob, 0, level).into_iter().flat_map(|[a, b, c]| [(a, b), (b, c), (c, a)]);
        let edges: std::collections::BTreeSet<_> = edges.collect();
        assert!(edges.iter().all(|&(from, to)| edges.contains(&(to, from))), "level {level}");
    }
}
