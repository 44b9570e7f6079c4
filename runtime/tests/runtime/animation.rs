//! Skinning, morphing and clips, against meshes that were posed on the CPU.

use std::f32::consts::FRAC_PI_2;

use wsg_runtime::Image;
use wsg_runtime::formats::{
    Blob, BlobBuilder, Influence, Interpolation, Joint, Node, Property, RestPose, Track,
};
use wsg_runtime::geometry::{Level, Morph, Pose, Precision, pack_mesh};
use wsg_runtime::prelude::*;

use crate::support::*;

/// A spindle from y = -2 to 2, whose upper half follows joint 1. Target 0 swells it and target 1 leans it.
fn limb(segments: u32) -> Geometry {
    let mut limb = shapes::sphere(1.0, segments, segments * 2);
    limb.positions.iter_mut().for_each(|it| *it = [it[0] * 0.4, it[1] * 2.0, it[2] * 0.4]);
    let influence = |position: &[f32; 3]| {
        let upper = (position[1] + 0.5).clamp(0.0, 1.0);
        Influence { joints: [0, 0, 0, 1], weights: [(1.0 - upper) * 0.25, 0.0, (1.0 - upper) * 0.75, upper] }
    };
    let each = |offset: fn(&[f32; 3]) -> [f32; 3]| limb.positions.iter().map(offset).collect::<Vec<_>>();
    let (swell, mut lean) =
        (Morph::new(each(|it| [it[0], 0.0, it[2]])), Morph::new(each(|it| [0.0, 0.0, it[1] * 0.3])));
    (lean.normals, lean.tangents) = (Some(each(|it| [0.0, -0.5, it[0]])), Some(each(|_| [0.0, 0.8, 0.0])));
    limb.tangents = Some(
        each(|it| [it[2], 0.01, -it[0]])
            .iter()
            .map(|&it| Vec3::from(it).normalize().extend(1.0).into())
            .collect(),
    );
    (limb.influences, limb.morphs) =
        (Some(limb.positions.iter().map(influence).collect()), vec![swell, lean]);
    limb
}

/// The limb in two levels under a root that is scaled by `scale`. In 2 s, "bend" turns its elbow by a
/// right angle and swells it.
fn arm(precision: Precision, scale: Vec3) -> Blob<Vec<u8>> {
    let mut builder = BlobBuilder::new();
    let mut mesh = pack_mesh(&[16, 6].map(|segments| Level::new(vec![limb(segments)])), precision).unwrap();
    mesh.levels[1].switch_error = 0.2;
    let mesh = builder.add_mesh("limb", mesh);
    let mut node = |name, parent: Option<u32>, mesh: Option<u32>, transform: Affine3A| {
        let (name, parent_from_node) = (builder.add_name(name), transform.to_cols_array_2d());
        builder.add_node(Node { name, parent: parent.into(), mesh: mesh.into(), parent_from_node })
    };
    let root = node("root", None, None, Affine3A::from_scale(scale) * at(0.0, -2.0, 0.0));
    let elbow = node("elbow", Some(root), None, at(0.0, 2.0, 0.0));
    // A skinned mesh's own transform counts for nothing.
    let skinned = node("skin", None, Some(mesh), at(50.0, 0.0, 0.0));
    let joint = |node, y| Joint { node, joint_from_mesh: at(0.0, y, 0.0).to_cols_array_2d() };
    let skin = builder.add_skin("", &[joint(root, 2.0), joint(elbow, 0.0)]);
    builder.add_rig(elbow, RestPose { translation: [0.0, 2.0, 0.0], ..Default::default() }, None, &[]);
    builder.add_rig(skinned, RestPose::default(), Some(skin), &[0.0, 0.5]);
    let turn = [Quat::IDENTITY, Quat::from_rotation_z(FRAC_PI_2)].map(|it| it.to_array());
    let track = |node, property, values| Track {
        node,
        property,
        interpolation: Interpolation::Linear,
        times: &[0.0, 2.0],
        values,
    };
    let tracks = [
        track(skinned, Property::Weights, &[0.0, 0.0, 1.0, 0.0]),
        track(elbow, Property::Rotation, turn.as_flattened()),
    ];
    builder.add_clip("bend", &tracks);
    finish(&builder)
}

fn stage() -> Rig {
    let mut rig = Rig::new().with_shadows();
    rig.size = [256, 256];
    rig.scene.sun.shadow_distance = 12.0;
    rig.add(&shapes::plane(20.0, 1), Material::default(), at(0.0, -2.2, 0.0));
    rig.look([2.0, 3.0, 6.0], Vec3::ZERO);
    rig
}

/// The stage with a static mesh, posed on the CPU, in place of `entity`.
fn reference(
    rig: &mut Rig,
    entity: Entity,
    posed: &Geometry,
    material: Material,
    transform: Affine3A,
) -> Image {
    rig.scene.set_visible(entity, false).unwrap();
    let empty = rig.render();
    let twin = rig.add(posed, material, transform);
    let image = rig.render();
    assert!(differing(&image, &empty, 8) > 1500);
    rig.scene.remove(twin).unwrap();
    rig.scene.set_visible(entity, true).unwrap();
    image
}

#[track_caller]
fn assert_bent(rig: &mut Rig, entity: Entity, segments: u32, (angle, weights): (f32, [f32; 2]), scale: Vec3) {
    let joints = [Affine3A::IDENTITY, Affine3A::from_rotation_z(angle)].map(|it| it.to_cols_array_2d());
    let posed = limb(segments).posed(&Pose::new(joints.into(), weights.into()));
    let default = Material::default().with_metallic(1.0).with_roughness(1.0);
    let expected = reference(rig, entity, &posed, default, Affine3A::from_scale(scale));
    let differing = differing(&rig.render(), &expected, 3);
    assert!(differing <= 12, "{differing} pixels");
}

fn spawn(rig: &mut Rig, blob: &Blob<Vec<u8>>) -> (ModelId, Entity) {
    let model = rig.scene.load_blob(blob).unwrap();
    (model, rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap())
}

#[test]
fn gpu_posed_vertices_match_the_cpu_reference_in_seeded_poses() {
    let (mut rig, mut random) = (stage(), fastrand::Rng::with_seed(6));
    // Positions show in the outline and the shadow, normals in the light, and tangents through the map.
    let mut material = Material::new([0.8, 0.5, 0.2]);
    material.normal_texture =
        Some(rig.scene.create_texture([1, 1], &[190, 170, 255, 255], false).unwrap().into());
    let transform = Affine3A::from_scale_rotation_translation(
        Vec3::new(1.2, 0.8, 1.0),
        Quat::from_rotation_y(0.5),
        Vec3::X,
    );
    rig.add(&limb(5), material.clone(), at(99.0, 0.0, 0.0));
    let entity = rig.add(&limb(16), material.clone(), transform);
    for _ in 0..8 {
        let joints = [(); 2].map(|()| {
            let [scale, turn, shift] = [(); 3].map(|()| random_point(&mut random) * 0.4);
            Affine3A::from_scale_rotation_translation(scale + 1.0, Quat::from_scaled_axis(turn * 2.0), shift)
        });
        let weights = [random.f32().round() * random.f32(), random.f32() * 2.0 - 1.0];
        rig.scene.set_joint_matrices(entity, &joints).unwrap();
        rig.scene.set_morph_weights(entity, &weights).unwrap();
        let posed = limb(16).posed(&Pose::new(joints.map(|it| it.to_cols_array_2d()).into(), weights.into()));
        let expected = reference(&mut rig, entity, &posed, material.clone(), transform);
        assert!(differing(&rig.render(), &expected, 2) <= 3, "{}", differing(&rig.render(), &expected, 2));
    }
}

#[test]
fn a_clip_poses_each_level_and_layout_also_under_a_mirrored_root() {
    let mut rig = stage();
    for (precision, scale) in
        [(Precision::Exact, Vec3::ONE), (Precision::Quantized, Vec3::new(-0.9, 0.9, 0.9))]
    {
        let (model, entity) = spawn(&mut rig, &arm(precision, scale));
        assert_bent(&mut rig, entity, 16, (0.0, [0.0, 0.5]), scale);
        rig.scene.play(entity, "bend").unwrap();
        rig.scene.advance(1.5).unwrap();
        for (level, segments) in [(0, 16), (1, 6)] {
            rig.scene.set_forced_level(entity, Some(level)).unwrap();
            assert_bent(&mut rig, entity, segments, (FRAC_PI_2 * 0.75, [0.75, 0.0]), scale);
        }
        rig.scene.unload(model).unwrap();
    }
}

#[test]
fn a_programs_joints_and_weights_win_over_the_clip_until_released() {
    let mut rig = stage();
    let (model, entity) = spawn(&mut rig, &arm(Precision::Exact, Vec3::ONE));
    let elbow = rig.scene.find_node(model, "elbow").unwrap();
    let bent = rig.scene.rest_transform(model, elbow).unwrap() * Affine3A::from_rotation_z(-1.0);
    rig.scene.play(entity, "bend").unwrap();
    rig.scene.set_joints(entity, &[(elbow, Some(bent))]).unwrap();
    rig.scene.set_morph_weights(entity, &[-0.3, 1.0]).unwrap();
    rig.scene.advance(1.0).unwrap();
    assert_bent(&mut rig, entity, 16, (-1.0, [-0.3, 1.0]), Vec3::ONE);
    assert!(
        rig.scene.node_transform(entity, elbow).unwrap().abs_diff_eq(Affine3A::from_rotation_z(-1.0), 1e-6)
    );

    rig.scene.set_joints(entity, &[(elbow, None)]).unwrap();
    rig.scene.set_morph_weights(entity, &[]).unwrap();
    assert_bent(&mut rig, entity, 16, (FRAC_PI_2 / 2.0, [0.5, 0.0]), Vec3::ONE);
    rig.scene.set_playback(entity, None).unwrap();
    assert_bent(&mut rig, entity, 16, (0.0, [0.0, 0.5]), Vec3::ONE);
}

#[test]
fn a_cross_fade_blends_joints_and_weights_while_both_clips_go_on() {
    let mut rig = stage();
    let (_, entity) = spawn(&mut rig, &arm(Precision::Exact, Vec3::ONE));
    // From the rest pose, a quarter of the way to the clip's middle.
    rig.scene.cross_fade(entity, "bend", 4.0).unwrap();
    rig.scene.advance(1.0).unwrap();
    assert_bent(&mut rig, entity, 16, (FRAC_PI_2 / 8.0, [0.125, 0.375]), Vec3::ONE);

    let bend = |rig: &Rig| {
        Quat::from_affine3a(&rig.scene.node_transform(entity, 1).unwrap()).to_scaled_axis().z / FRAC_PI_2
    };
    let mut held = Playback::new(0);
    (held.time, held.speed) = (2.0, 0.0);
    // A fade that interrupts another starts from what shows, and that goes on beneath it.
    rig.scene.fade_to_playback(entity, Some(held), 2.0).unwrap();
    for (seconds, expected) in [(0.0, 0.125), (0.5, 0.75 * (0.375 * 0.75) + 0.25), (1.5, 1.0), (9.0, 1.0)] {
        rig.scene.advance(seconds).unwrap();
        assert!((bend(&rig) - expected).abs() < 1e-3, "{} is not {expected}", bend(&rig));
        assert_eq!(rig.scene.playback(entity), Some(held));
    }
    rig.scene.fade_to_playback(entity, None, 1.0).unwrap();
    for expected in [0.5, 0.0] {
        rig.scene.advance(0.5).unwrap();
        assert!((bend(&rig) - expected).abs() < 1e-3);
    }
    assert!(matches!(rig.scene.cross_fade(entity, "bend", f32::NAN), Err(Error::OutOfRange(_))));
}

#[test]
fn each_entity_has_its_own_time_speed_and_looping() {
    let mut rig = Rig::new();
    let model = rig.scene.load_blob(&arm(Precision::Exact, Vec3::ONE)).unwrap();
    assert_eq!(
        rig.scene.clips(model).unwrap().iter().map(|it| (it.name(), it.duration())).collect::<Vec<_>>(),
        [("bend", 2.0)]
    );
    let entities = [(1.0, true), (1.0, false), (-0.5, true), (0.0, true)].map(|(speed, looping)| {
        let (entity, mut playback) =
            (rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap(), Playback::new(0));
        (playback.time, playback.speed, playback.looping) = (0.25, speed, looping);
        rig.scene.set_playback(entity, Some(playback)).unwrap();
        entity
    });
    rig.scene.advance(2.5).unwrap();
    for (entity, time) in entities.into_iter().zip([0.75, 2.0, 1.0, 0.25]) {
        assert_eq!(rig.scene.playback(entity).unwrap().time, time);
        let elbow = rig.scene.node_transform(entity, 1).unwrap();
        assert!(elbow.abs_diff_eq(Affine3A::from_rotation_z(FRAC_PI_2 * time / 2.0), 1e-5));
    }
    // The list of changed entities gets its room in the first frame that follows an upload.
    for _ in 0..2 {
        rig.scene.advance(0.1).unwrap();
        rig.render();
    }
    assert_eq!(allocation_counter::measure(|| rig.scene.advance(0.1).unwrap()).count_total, 0);
}

#[test]
fn bounds_follow_the_pose_so_a_limb_in_view_is_not_culled() {
    let mut rig = Rig::new();
    let entity = rig.add(&limb(8), flat(Vec3::ONE), at(30.0, 0.0, 0.0));
    rig.look_flat(4.0);
    let frame = |rig: &mut Rig| {
        (0..2).map(|_| (covered(&rig.render()) > 100, rig.renderer.stats().drawn().instances)).last()
    };
    assert_eq!(frame(&mut rig), Some((false, 0)));
    rig.scene.set_joint_matrices(entity, &[Affine3A::IDENTITY, at(-30.0, 0.0, 0.0)]).unwrap();
    assert_eq!(frame(&mut rig), Some((true, 1)));
    rig.scene.set_joint_matrices(entity, &[Affine3A::IDENTITY; 2]).unwrap();
    assert_eq!(frame(&mut rig), Some((false, 0)));
    rig.scene.set_morph_weights(entity, &[80.0, 0.0]).unwrap();
    assert_eq!(frame(&mut rig), Some((true, 1)));
}

#[test]
fn a_joint_that_enlarges_the_mesh_enlarges_its_error() {
    let mut rig = Rig::new();
    rig.scene.load_blob(&arm(Precision::Exact, Vec3::ONE)).unwrap();
    let entity = rig.scene.spawn("limb", at(0.0, 0.0, -100.0)).unwrap();
    assert_eq!(rig.level_of(entity), 1);
    rig.scene.set_joint_matrices(entity, &[Affine3A::from_scale(Vec3::splat(5.0)); 2]).unwrap();
    assert_eq!(rig.level_of(entity), 0);
}

#[test]
fn a_posed_mesh_takes_matching_levels_and_new_geometry() {
    let mut rig = stage();
    let (_, entity) = spawn(&mut rig, &arm(Precision::Exact, Vec3::ONE));
    rig.scene.play(entity, "bend").unwrap();
    rig.scene.advance(2.0).unwrap();
    assert!(matches!(
        rig.scene.add_mesh_lod("limb", 2, &limb(4).posed(&Pose::default())),
        Err(Error::Count { .. })
    ));
    rig.scene.add_mesh_lod("limb", 2, &limb(4)).unwrap();
    rig.scene.set_forced_level(entity, Some(2)).unwrap();
    assert_bent(&mut rig, entity, 4, (FRAC_PI_2, [1.0, 0.0]), Vec3::ONE);
    rig.scene.update_geometry("limb", &limb(8).posed(&Pose::default())).unwrap();
    assert_bent(&mut rig, entity, 8, (0.0, [0.0, 0.0]), Vec3::ONE);
}

#[test]
fn misuse_is_a_typed_error() {
    let mut rig = Rig::new();
    let (_, entity) = spawn(&mut rig, &arm(Precision::Exact, Vec3::ONE));
    let (part, scene) = (rig.scene.find("skin").unwrap(), &mut rig.scene);
    assert!(matches!(scene.play(entity, "run"), Err(Error::UnknownName { .. })));
    assert!(matches!(scene.play(part, "bend"), Err(Error::NotAModel)));
    assert!(matches!(scene.set_playback(entity, Some(Playback::new(1))), Err(Error::OutOfRange(_))));
    assert!(matches!(scene.set_joints(entity, &[(9, None)]), Err(Error::OutOfRange(_))));
    assert!(matches!(
        scene.set_morph_weights(entity, &[1.0]),
        Err(Error::Count { expected: 2, given: 1, .. })
    ));
    assert!(matches!(scene.set_morph_weights(part, &[f32::NAN; 2]), Err(Error::OutOfRange(_))));
    assert!(matches!(scene.set_joint_matrices(part, &[Affine3A::IDENTITY]), Err(Error::Count { .. })));
}

#[test]
fn a_damaged_animated_blob_is_refused_or_played() {
    let blob = arm(Precision::Exact, Vec3::ONE);
    let mut rig = Rig::new();
    let played = damaged_copies(&blob, 400).filter(|damaged| {
        let model = rig.scene.load_blob(damaged).unwrap();
        let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY);
        let played = entity
            .and_then(|it| rig.scene.set_playback(it, Some(Playback::new(0))))
            .and(rig.scene.advance(0.7));
        rig.size = [16, 16];
        rig.render();
        rig.scene.unload(model).unwrap();
        played.is_ok()
    });
    assert!(played.count() > 120);
}
