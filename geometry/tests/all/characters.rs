//! Skinned and morphed meshes.

use std::f32::consts::{FRAC_PI_2, TAU};

use glam::{Mat3, Vec3};
use wsg_formats::{Blob, BlobBuilder};
use wsg_geometry::{
    Geometry, GeometryError, Influence, Level, LevelOptions, Morph, Pose, Precision, Targets,
    generate_levels, pack_mesh,
};

use crate::checks::{dense_distance, open_edges};
use crate::meshes::{grid, levels, moved, unwelded};

/// Along Y from -1 to 1, with an elbow in the middle.
fn tube() -> Geometry {
    let mut tube = moved(grid(32), |p| {
        let angle = (p.x + 0.5).fract() * TAU;
        Vec3::new(0.2 * angle.sin(), -2.0 * p.z, 0.2 * angle.cos())
    });
    let influence = |p: &[f32; 3]| {
        let upper = (p[1] / 0.5 + 0.5).clamp(0.0, 1.0);
        Influence { joints: [0, 1, 0, 0], weights: [1.0 - upper, upper, 0.0, 0.0] }
    };
    tube.influences = Some(tube.positions.iter().map(influence).collect());
    tube
}

fn bent() -> Pose {
    let columns = |m: Mat3| [m.x_axis, m.y_axis, m.z_axis, Vec3::ZERO].map(|column| column.to_array());
    Pose::new(
        vec![columns(Mat3::IDENTITY), columns(Mat3::from_axis_angle(Vec3::new(0.6, 0.0, 0.8), FRAC_PI_2))],
        Vec::new(),
    )
}

fn bump() -> Geometry {
    let mut sheet = grid(32);
    let offset = |p: &[f32; 3]| [0.0, 0.3 * (-(p[0] * p[0] + p[2] * p[2]) / 0.01).exp(), 0.0];
    sheet.morphs = vec![Morph::new(sheet.positions.iter().map(offset).collect())];
    sheet
}

#[test]
fn a_bent_tube_has_at_most_half_the_error_of_rest_pose_decimation() {
    let source = tube();
    let posed_error = |level: &Geometry| dense_distance(&[source.posed(&bent())], &[level.posed(&bent())], 6);
    // The comparison is generous: it gets the true weights for wherever its vertices end up.
    let mut blind = Geometry::new(source.positions.clone(), source.indices.clone()).decimated(512).unwrap();
    let weight = |p: &[f32; 3]| (p[1] / 0.5 + 0.5).clamp(0.0, 1.0);
    blind.influences = Some(
        blind
            .positions
            .iter()
            .map(weight)
            .map(|w| Influence { joints: [0, 1, 0, 0], weights: [1.0 - w, w, 0.0, 0.0] })
            .collect(),
    );

    let aware = source.decimated(512).unwrap();
    println!("{} against {}", posed_error(&aware), posed_error(&blind));
    assert!(posed_error(&aware) <= 0.5 * posed_error(&blind));
    assert!(
        aware
            .influences
            .unwrap()
            .iter()
            .all(|influence| (influence.weights.iter().sum::<f32>() - 1.0).abs() < 1e-6)
    );
}

#[test]
fn the_error_covers_the_poses_and_each_morph() {
    let mut options = LevelOptions::new(Targets::Ratios(vec![0.25, 0.03]));
    options.poses = vec![bent()];
    for (source, pose) in [(tube(), bent()), (bump(), Pose::new(Vec::new(), vec![1.0]))] {
        let source = [source];
        for level in generate_levels(&source, &options).unwrap().levels {
            let posed = dense_distance(&[source[0].posed(&pose)], &[level.primitives[0].posed(&pose)], 8);
            let dense = posed.max(dense_distance(&source, &level.primitives, 8));
            assert!(
                (dense..=1.25 * dense + 1e-6).contains(&f64::from(level.error)),
                "{} for {dense}",
                level.error
            );
        }
    }
}

#[test]
fn a_morphed_bump_keeps_its_height() {
    let level = bump().decimated(512).unwrap();
    let height = level.morphs[0].positions.iter().map(|offset| offset[1]).fold(0.0, f32::max);
    println!("{height}");
    assert!((0.95 * 0.3..=1.05 * 0.3).contains(&height), "{height}");
}

#[test]
fn a_pose_opens_no_crack_that_the_source_does_not_have() {
    let mut source = unwelded(&tube());
    let side = |corner: usize| (0..3).map(|i| source.positions[corner / 3 * 3 + i][0]).sum::<f32>().signum();
    source.uv0 = Some(
        source
            .positions
            .iter()
            .enumerate()
            .map(|(corner, p)| [p[2] * side(corner) + side(corner), p[1]])
            .collect(),
    );
    let level = levels(&[source], &[0.2]).remove(0).primitives.remove(0);
    assert_eq!(open_edges(&[level.posed(&bent())]).len(), open_edges(&[level]).len());
}

#[test]
fn weights_that_do_not_sum_to_one_are_refused() {
    let mut source = tube();
    source.influences.as_mut().unwrap()[5].weights = [0.0; 4];
    assert_eq!(source.validate(), Err(GeometryError::Weights { vertex: 5, sum: 0.0 }));
}

#[test]
fn deformation_comes_back_from_a_blob_with_bounds_that_hold_it() {
    let source = vec![tube(), bump()]
        .into_iter()
        .map(|p| p.with_derived_normals(wsg_geometry::Shading::Crease(1.0)))
        .collect::<Vec<_>>();
    let mut builder = BlobBuilder::new();
    builder.add_mesh("", pack_mesh(&[Level::new(source.clone())], Precision::Exact).unwrap());
    let blob = Blob::open(builder.to_bytes().unwrap()).unwrap();
    blob.verify().unwrap();
    let [skinned, morphed] = [0, 1].map(|primitive| blob.primitive_deformation(primitive).unwrap());
    assert!(
        blob.influences_of(skinned).iter().map(|i| i.weights).eq(source[0]
            .influences
            .iter()
            .flatten()
            .map(|i| i.weights))
    );
    assert_eq!(blob.morph_offsets_of(morphed), source[1].morphs[0].positions.as_flattened());
    assert!(blob.morph_offsets_of(skinned).is_empty() && blob.influences_of(morphed).is_empty());
    let mesh = blob.mesh_deformation(0).unwrap();
    assert_eq!(blob.morph_targets_of(mesh)[0].reach, 0.3);
    let upper = blob.joint_bounds_of(mesh)[1];
    assert!(upper.center[1] > 0.3 && (0.6..0.7).contains(&upper.radius));
}
