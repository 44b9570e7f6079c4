//! Skins, morph targets and clips.

use glam::{Affine3A, Vec3};
use serde_json::json;
use wsg_formats::{Interpolation, Property};
use wsg_geometry::{Geometry, Pose};
use wsg_testdata::{Gltf, arm};

use crate::support::*;

const ARM_VERTICES: usize = 17 * 33;

fn error(blob: &Owned, level: usize) -> f32 {
    blob.levels_of(&blob.meshes()[0])[level].error
}

fn with_attribute<T: bytemuck::Pod>(mut gltf: Gltf, name: &str, value: [T; 4], component_type: u32) -> Gltf {
    gltf.json["meshes"][0]["primitives"][0]["attributes"][name] =
        gltf.accessor(&[value; ARM_VERTICES], component_type).into();
    gltf
}

#[test]
fn the_blob_carries_skins_targets_and_clips() {
    let (blob, warnings) = try_bake("arm.glb", arm().glb(), &levels(3)).unwrap();
    assert_eq!(warnings, [""; 0]);
    let joints: Vec<_> = blob
        .joints_of(&blob.skins()[0])
        .iter()
        .map(|joint| (blob.name(blob.nodes()[joint.node as usize].name), joint.joint_from_mesh[3]))
        .collect();
    assert_eq!(joints, [("shoulder", [0.0; 3]), ("elbow", [0.0, -1.0, 0.0])]);
    assert_eq!(blob.name(blob.morph_targets_of(blob.mesh_deformation(0).unwrap())[0].name), "muscle");
    assert!((0..3).all(|primitive| {
        blob.primitive_deformation(primitive).is_some_and(|record| record.target_count == 1)
    }));
    let clips = blob.clips().iter().flat_map(|clip| {
        blob.tracks_of(clip).map(|track| {
            (
                blob.name(clip.name),
                blob.name(blob.nodes()[track.node as usize].name),
                track.property,
                track.interpolation,
            )
        })
    });
    let expected = [
        ("bend", "elbow", Property::Rotation, Interpolation::Linear),
        ("flex", "arm", Property::Weights, Interpolation::Cubic),
        ("hop", "shoulder", Property::Translation, Interpolation::Step),
    ];
    assert_eq!(clips.collect::<Vec<_>>(), expected);
}

#[test]
fn a_static_model_has_no_section_for_motion() {
    let blob = bake(&wsg_testdata::terrain(), &levels(2));
    assert!(blob.deformation_bytes().is_empty() && blob.skins().is_empty() && blob.clips().is_empty());
    assert!((0..blob.nodes().len()).all(|node| blob.rig(node).is_none()));
}

#[test]
fn weights_and_offsets_stay_with_their_vertices() {
    let blob = bake(&arm(), &levels(1));
    let deformation = blob.primitive_deformation(0).unwrap();
    let (influences, offsets) = (blob.influences_of(deformation), blob.morph_offsets_of(deformation));
    for (at, vertex) in blob.vertices_of(&blob.primitives()[0]).enumerate() {
        let on_elbow: f32 = (0..4)
            .filter(|&slot| influences[at].joints[slot] == 1)
            .map(|slot| influences[at].weights[slot])
            .sum();
        assert_eq!(on_elbow, ((vertex.position[1] - 0.75) * 2.0).clamp(0.0, 1.0));
        let from_muscle = Vec3::from(vertex.position).distance_squared(glam::vec3(0.2, 0.5, 0.0));
        assert!((offsets[3 * at] - 0.15 * (-30.0 * from_muscle).exp()).abs() < 1e-6);
    }
}

#[test]
fn the_error_covers_the_clips_poses_in_mesh_units() {
    let mut stretching = arm();
    let sizes = stretching.floats(&[[1.0; 3], [5.0; 3], [1.0; 3]]);
    stretching.json["animations"][2]["samplers"][0]["output"] = sizes.into();
    stretching.json["animations"][2]["channels"][0]["target"]["path"] = "scale".into();
    // Until its rings lose vertices, the tube is exact at rest, and so at any scale.
    let plain = error(&bake(&arm(), &levels(7)), 6);
    let stretched = error(&bake(&stretching, &levels(7)), 6);
    assert!(stretched > 2.0 * plain, "{stretched} against {plain}");

    let mut in_metres = arm();
    in_metres.json["scenes"][0]["nodes"][1] = in_metres
        .push("nodes", json!({ "children": [2], "scale": [64, 64, 64], "translation": [900, 0, 0] }))
        .into();
    assert!((0.5..2.0).contains(&(error(&bake(&in_metres, &levels(7)), 6) / plain)));
}

/// The largest distance from a corner or the middle of a face of `from` to the surface of `to`.
fn farthest(from: &Geometry, to: &Geometry) -> f32 {
    let faces = |of: &Geometry| -> Vec<_> {
        of.triangles().iter().map(|face| face.map(|at| Vec3::from(of.positions[at as usize]))).collect()
    };
    let distance = |point: Vec3, &[a, b, c]: &[Vec3; 3]| {
        let (normal, edges) = ((b - a).cross(c - a).normalize(), [(a, b - a), (b, c - b), (c, a - c)]);
        if edges.iter().all(|&(start, edge)| edge.cross(point - start).dot(normal) >= 0.0) {
            return (point - a).dot(normal).abs();
        }
        let to_edge = |(start, edge): (Vec3, Vec3)| {
            point.distance(start + edge * ((point - start).dot(edge) / edge.length_squared()).clamp(0.0, 1.0))
        };
        edges.map(to_edge).into_iter().fold(f32::MAX, f32::min)
    };
    let (surface, middles) = (faces(to), faces(from).into_iter().map(|[a, b, c]| (a + b + c) / 3.0));
    let points = from.positions.iter().map(|&point| Vec3::from(point)).chain(middles);
    points
        .map(|point| surface.iter().map(|face| distance(point, face)).fold(f32::MAX, f32::min))
        .fold(0.0, f32::max)
}

#[test]
fn a_rig_without_clips_stays_within_its_error_when_bent_at_a_right_angle() {
    /// A few steps of an `f32` at the arm's length, in which this test poses and measures.
    const ROUNDING: f32 = 2e-6;
    let blob = bake_file(&testdata("looks/elbow.glb"), &levels(5));
    for axis in [Vec3::Z, Vec3::NEG_X, Vec3::new(1.0, 0.0, 1.0).normalize(), Vec3::new(0.6, 0.0, 0.8)] {
        let bend = Affine3A::from_translation(Vec3::Y)
            * Affine3A::from_axis_angle(axis, std::f32::consts::FRAC_PI_2)
            * Affine3A::from_translation(-Vec3::Y);
        let pose = Pose::new([Affine3A::IDENTITY, bend].map(|it| it.to_cols_array_2d()).into(), Vec::new());
        let bent = |level: usize| {
            let primitive = &blob.primitives()[level];
            let positions = blob.vertices_of(primitive).map(|vertex| vertex.position).collect();
            let mut geometry = Geometry::new(positions, blob.indices_of(primitive).collect());
            geometry.influences = Some(blob.influences_of(blob.primitive_deformation(level).unwrap()));
            geometry.posed(&pose)
        };
        for level in 1..blob.levels_of(&blob.meshes()[0]).len() {
            let distance = farthest(&bent(0), &bent(level)).max(farthest(&bent(level), &bent(0)));
            assert!(
                distance <= error(&blob, level) + ROUNDING,
                "level {level} about {axis}: {distance}, {}",
                error(&blob, level)
            );
        }
    }
    assert!(triangle_counts(&blob, 0).last() <= Some(&128));
}

#[test]
fn an_export_keeps_the_motion_at_every_level() {
    let scratch = Scratch::with_models(".", &["arm.glb"]);
    scratch.run("arm.glb --levels 3").exits(0).prints("flex");
    let blob = scratch.blob("arm.wsg");
    for level in 0..3 {
        scratch.run(&format!("export arm.wsg --level {level} -o back.glb")).exits(0);
        let back = bake_file(&scratch.path("back.glb"), &levels(1));
        assert!(
            blob.clips()
                .iter()
                .zip(back.clips())
                .filter(|(a, b)| blob.tracks_of(a).eq(back.tracks_of(b)))
                .count()
                == 3
        );
        assert_eq!(blob.joints_of(&blob.skins()[0]), back.joints_of(&back.skins()[0]));
        let moved = |blob: &Owned, primitive: usize| {
            let deformation = blob.primitive_deformation(primitive).unwrap();
            let (influences, offsets) = (blob.influences_of(deformation), blob.morph_offsets_of(deformation));
            let elbow = |at: usize| {
                (0..4)
                    .map(|slot| f32::from(influences[at].joints[slot]) * influences[at].weights[slot])
                    .sum::<f32>()
            };
            let vertices = blob.vertices_of(&blob.primitives()[primitive]).enumerate();
            let mut rows: Vec<_> = vertices
                .map(|(at, vertex)| {
                    (
                        vertex.position.map(f32::to_bits),
                        offsets[3 * at].to_bits(),
                        (elbow(at) * 999.0).round() as u32,
                    )
                })
                .collect();
            rows.sort_unstable();
            rows.dedup();
            rows
        };
        assert!(moved(&blob, level) == moved(&back, 0));
    }
}

#[test]
fn a_joint_out_of_range_is_an_error() {
    assert_refused(
        "a.glb",
        with_attribute(arm(), "JOINTS_0", [7_u8, 1, 0, 0], 5121).glb(),
        r#"joint index 7 is out of range: skin "rig" has 2 joints"#,
    );
    assert_eq!(
        warnings_of(&with_attribute(arm(), "JOINTS_0", [0_u8, 1, 99, 99], 5121)),
        [""; 0],
        "a joint without weight may be anything"
    );
}

#[test]
fn weights_are_normalised_and_zero_or_surplus_ones_warn() {
    let first_weights = |gltf: &Gltf| {
        let blob = bake(gltf, &levels(1));
        blob.influences_of(blob.primitive_deformation(0).unwrap())[0]
    };
    let zero = with_attribute(arm(), "WEIGHTS_0", [0.0_f32; 4], 5126);
    assert!(
        matches!(&warnings_of(&zero)[..], [only] if only.contains("sum to zero") && only.contains("arm"))
    );
    assert_eq!(first_weights(&zero).weights, [1.0, 0.0, 0.0, 0.0]);

    let mut many = with_attribute(
        with_attribute(arm(), "JOINTS_0", [0_u8, 1, 2, 3], 5121),
        "WEIGHTS_0",
        [1.0_f32, 2.0, 2.0, 4.0],
        5126,
    );
    many = with_attribute(
        with_attribute(many, "JOINTS_1", [4_u8; 4], 5121),
        "WEIGHTS_1",
        [8.0_f32, 0.0, 0.0, 0.0],
        5126,
    );
    let joints: Vec<_> = (0..5).map(|_| many.root(json!({}))).collect();
    many.json["skins"][0] = json!({ "joints": joints });
    assert!(matches!(&warnings_of(&many)[..], [only] if only.contains("four strongest")));
    assert_eq!(
        (first_weights(&many).joints, first_weights(&many).weights),
        ([4, 3, 1, 2], [0.5, 0.25, 0.125, 0.125])
    );
}

#[test]
fn key_times_out_of_order_are_an_error_and_early_ones_are_moved() {
    let with_times = |times: [f32; 3]| {
        let mut gltf = arm();
        gltf.json["animations"][0]["samplers"][0]["input"] = gltf.floats(&times.map(|time| [time])).into();
        gltf
    };
    assert_refused(
        "a.glb",
        with_times([0.0, 2.0, 1.0]).glb(),
        r#"animation "bend", channel 0: its key times are out of order: key 2 at 1 s follows 2 s"#,
    );
    let (blob, warnings) = try_bake("a.glb", with_times([-1.0, 0.0, 2.0]).glb(), &levels(1)).unwrap();
    assert_eq!((blob.clips()[0].duration, warnings.len()), (3.0, 1));
}
