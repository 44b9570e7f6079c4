//! Which level shows, and how one gives way to the next.

use std::collections::HashSet;

use bevy::camera::visibility::VisibilityRange;
use bevy::prelude::*;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::world_serialization::WorldInstanceReady;
use bevy_wsg::LevelMesh;

use crate::stage::*;

#[test]
fn a_level_comes_in_where_its_error_covers_a_pixel() {
    let mut stage = Stage::new();
    let blob = stage.bake("models/pebble.ply", "pebble.wsg", "--levels 5 --looks=false");
    let (mesh, model) = (&blob.meshes()[0], stage.spawn("pebble.wsg"));
    let (center, radius, camera) = (Vec3::from(mesh.bounds.center), mesh.bounds.radius, stage.camera);
    for (fov, scale, pixel_error) in [(0.8_f32, 1.0, 1.0), (0.3, 1.0, 1.0), (0.8, 7.0, 1.0), (0.8, 1.0, 0.25)]
    {
        stage.world().entity_mut(camera).insert(Projection::from(PerspectiveProjection { fov, ..default() }));
        stage.world().entity_mut(model).insert(Transform::from_scale(Vec3::splat(scale)));
        stage.change_settings(|settings| settings.pixel_error = pixel_error);
        let focal_px = SIDE as f32 / 2.0 / (fov / 2.0).tan();
        let error = blob.levels_of(mesh)[3].switch_error;
        // Coming closer, it is level 3 up to the threshold. Going away again, only from a quarter beyond it.
        for (share, level) in [(1.3, 3), (1.02, 3), (0.98, 2), (1.2, 2), (1.3, 3)] {
            stage.look(center * scale, scale * (radius + share * error * focal_px / pixel_error));
            assert_eq!(stage.shown(), [(level, false)], "at {share} with {fov}, {scale} and {pixel_error}");
        }
    }
}

#[test]
fn a_model_is_its_parts_when_near_and_one_proxy_when_far_and_looks_the_same() {
    let mut stage = Stage::new();
    let blob = stage.bake("models/showpiece.glb", "showpiece.wsg", "--far proxy --triangles 3000");
    let model = stage.spawn("showpiece.wsg");
    let far = blob.far().unwrap();
    let (center, radius) = (Vec3::from(far.nodes()[0].parent_from_node[3]), far.meshes()[0].bounds.radius);
    for (radii, is_proxy, covered) in [(2.5, false, 3000..30_000), (16.0, true, 100..1000)] {
        stage.change_settings(|settings| settings.pixel_error = 1.0);
        stage.look(center, radii * radius);
        let (picture, shown) = (stage.picture(), stage.shown());
        assert!(shown.iter().all(|it| it.1 == is_proxy) && (shown.len() == 1) == is_proxy, "{shown:?}");
        stage.change_settings(|settings| settings.pixel_error = 0.0);
        let exact = stage.picture();
        assert!(stage.shown().iter().all(|&it| it == (0, false)));
        assert!(covered.contains(&exact.covered()), "{}", exact.covered());
        assert!(exact.difference(&picture) < 0.3, "{} at {radii} radii", exact.difference(&picture));
    }

    stage.change_settings(|settings| settings.pixel_error = 1.0);
    stage.world().entity_mut(model).insert(Transform::from_xyz(0.0, 0.1, 0.0));
    stage.settle();
    assert_eq!(stage.shown().len(), 1, "moving the whole model keeps its proxy");
    let part = stage.find(blob.name(blob.nodes()[blob.far_members()[0].node as usize].name));
    stage.world().entity_mut(part).insert(Visibility::Hidden);
    stage.settle();
    assert!(stage.shown().iter().all(|it| !it.1), "a proxy would show the hidden part");

    // A program that edits a model as soon as it is spawned does so before the plugin first sees it.
    let name = stage.world().get::<Name>(part).unwrap().clone();
    stage.world().despawn(model);
    stage.world().add_observer(
        move |_: On<WorldInstanceReady>, mut nodes: Query<(&Name, &mut Transform)>| {
            nodes.iter_mut().filter(|node| *node.0 == name).for_each(|mut node| node.1.translation.x += 0.1);
        },
    );
    stage.spawn("showpiece.wsg");
    let shown = stage.shown();
    assert!(shown.len() > 1 && shown.iter().all(|it| !it.1), "a proxy would show the part where it was");
}

#[test]
fn a_part_that_is_despawned_or_taken_off_ends_the_proxy_and_outlives_its_model() {
    let mut stage = Stage::new();
    stage.bake("models/showpiece.glb", "showpiece.wsg", "--far proxy --levels 3");
    stage.look(Vec3::ZERO, 5.0);
    stage.change_settings(|settings| settings.pixel_error = 1e6);
    let spawn = |stage: &mut Stage| {
        let model = stage.spawn("showpiece.wsg");
        assert!(matches!(stage.shown()[..], [(_, true)]));
        (model, stage.find("ember 0"))
    };

    let (model, part) = spawn(&mut stage);
    stage.world().despawn(part);
    stage.settle();
    let shown = stage.shown();
    assert!(shown.len() > 1 && shown.iter().all(|it| !it.1), "a proxy would show the despawned part");
    stage.world().despawn(model);

    let (model, part) = spawn(&mut stage);
    let hand = stage.world().spawn((Transform::from_xyz(1.0, 0.0, 0.0), Visibility::default())).id();
    stage.world().entity_mut(part).insert(ChildOf(hand));
    stage.settle();
    assert_eq!(stage.shown().len(), shown.len() + 1, "a proxy would show the part on the model");
    stage.world().despawn(model);
    stage.change_settings(|settings| settings.pixel_error = 0.0);
    stage.settle();
    assert_eq!(stage.shown(), [(0, false)]);
}

#[test]
fn a_program_may_despawn_meshes_as_they_come() {
    let mut stage = Stage::new();
    stage.bake("models/arm.glb", "arm.wsg", "--levels 2");
    stage.change_settings(|settings| settings.fade_seconds = FRAME_SECONDS);
    stage.world().add_observer(|added: On<Add, LevelMesh>, mut commands: Commands| {
        commands.entity(added.entity).despawn();
    });
    stage.spawn("arm.wsg");
    assert_eq!(stage.shown(), []);
}

#[test]
fn a_fade_leaves_no_hole_and_takes_small_steps_with_few_distinct_ranges() {
    let mut stage = Stage::new();
    let blob = stage.bake("models/rock.glb", "rock.wsg", "");
    stage.change_settings(|settings| {
        (settings.fade_seconds, settings.pixel_error) = (10.0 * FRAME_SECONDS, 0.0)
    });
    let bounds = blob.meshes()[0].bounds;
    stage.look(bounds.center.into(), 3.0 * bounds.radius);
    stage.spawn("rock.wsg");
    let (mut pictures, mut ranges) = (vec![stage.picture()], HashSet::new());
    let (sender, receiver) = std::sync::mpsc::channel();
    stage.change_settings(|settings| settings.pixel_error = 1000.0);
    for frame in 0..12 {
        let (screenshot, sender) = (Screenshot::image(stage.bevy.target.clone()), sender.clone());
        let send = move |captured: On<ScreenshotCaptured>| _ = sender.send((frame, captured.image.clone()));
        stage.world().spawn(screenshot).observe(send);
        stage.bevy.frame();
        let world = stage.world();
        ranges.extend(world.query::<&VisibilityRange>().iter(world).cloned());
    }
    let last = stage.picture();
    let mut frames: Vec<_> = receiver.try_iter().collect();
    frames.sort_by_key(|frame| frame.0);
    pictures.extend(frames.into_iter().map(|frame| Picture::of(frame.1)));
    assert!(pictures.len() == 13 && pictures[12] == last && matches!(stage.shown()[..], [(_, true)]));
    assert!((10..=31).contains(&ranges.len()), "{}", ranges.len());

    let pop = pictures[0].difference(&last);
    let step = pictures.windows(2).map(|pair| pair[0].difference(&pair[1])).fold(0.0, f32::max);
    assert!(pop > 0.02 && 4.0 * step < pop, "{step} and {pop}");
    let is_lit = |picture: &Picture, pixel: usize| picture.0[pixel].max_element() > 0.0;
    for pixel in (0..last.0.len()).filter(|&pixel| is_lit(&pictures[0], pixel) && is_lit(&last, pixel)) {
        assert!(pictures.iter().all(|picture| is_lit(picture, pixel)), "a hole at {pixel}");
    }
}
