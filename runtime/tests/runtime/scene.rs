//! Entities, models and their handles.

use wsg_runtime::formats::{Blob, BlobBuilder, Node};
use wsg_runtime::geometry::Precision;
use wsg_runtime::prelude::*;

use crate::support::*;

/// A unit quad under two nodes, at x = -1 and at x = 1, and one that is in no scene.
fn pair() -> Blob<Vec<u8>> {
    let mut builder = BlobBuilder::new();
    let mesh = builder.add_mesh("quad", packed(vec![quad(1.0)], Precision::Exact));
    let mut node = |name, parent: Option<u32>, x| {
        let (name, parent_from_node) = (builder.add_name(name), at(x, 0.0, 0.0).to_cols_array_2d());
        builder.add_node(Node { name, parent: parent.into(), mesh: mesh.into(), parent_from_node })
    };
    let left = node("left", None, -1.0);
    node("right", Some(left), 2.0);
    node("spare", None, 0.0);
    builder.add_scene("", &[left]);
    finish(&builder)
}

#[test]
fn entities_move_hide_and_go() {
    let mut rig = Rig::new();
    rig.look_flat(4.0);
    let entity = rig.add(&quad(1.0), flat(Vec3::ONE), Affine3A::IDENTITY);
    assert_eq!(centre(&rig.render()), [255; 3]);
    rig.scene.set_transform(entity, at(1.0, 1.0, 0.0)).unwrap();
    let moved = rig.render();
    assert_eq!((centre(&moved), pixel(&moved, 96, 32)), ([0; 3], [255; 3]));
    assert_eq!(rig.scene.transform(entity).unwrap(), at(1.0, 1.0, 0.0));
    for visible in [false, true] {
        rig.scene.set_visible(entity, visible).unwrap();
        assert_eq!((covered(&rig.render()) > 0, rig.scene.is_visible(entity).unwrap()), (visible, visible));
    }
    rig.scene.remove(entity).unwrap();
    assert_eq!((covered(&rig.render()), rig.scene.entity_count()), (0, 0));
}

#[test]
fn a_stale_handle_never_reaches_the_slots_next_occupant() {
    let mut rig = Rig::new();
    let ball = rig.ball();
    rig.look(Vec3::Z * 2.0, Vec3::ZERO);
    let old = rig.scene.spawn(ball, Affine3A::IDENTITY).unwrap();
    rig.scene.set_name(old, "ball").unwrap();
    assert_eq!((rig.level_of(old), rig.scene.find("ball")), (0, Some(old)));
    rig.scene.remove(old).unwrap();
    // Just past level 1's bound: with the old one's history it would stay at level 0.
    let new = rig.scene.spawn(ball, at(0.0, 0.0, -2.0)).unwrap();
    assert!(matches!(rig.scene.set_visible(old, false), Err(Error::Stale("entity"))));
    assert!(matches!(rig.scene.remove(old), Err(Error::Stale("entity"))));
    assert_eq!((rig.level_of(new), rig.scene.find("ball")), (1, None));
}

#[test]
fn bad_transforms_and_names_are_refused_and_change_nothing() {
    let mut rig = Rig::new();
    let (ball, nowhere) = (rig.ball(), at(f32::NAN, 0.0, 0.0));
    assert!(matches!(rig.scene.spawn_batch(ball, [Affine3A::IDENTITY, nowhere]), Err(Error::OutOfRange(_))));
    assert_eq!(rig.scene.entity_count(), 0);
    let entities = rig.scene.spawn_batch(ball, [Affine3A::IDENTITY; 2]).unwrap();
    assert!(matches!(rig.scene.set_transform(entities[0], nowhere), Err(Error::OutOfRange(_))));
    rig.scene.set_name(entities[0], "a").unwrap();
    assert!(matches!(rig.scene.set_name(entities[1], "a"), Err(Error::DuplicateName { .. })));
    rig.scene.set_name(entities[0], "b").unwrap();
    assert_eq!(["a", "b"].map(|name| rig.scene.find(name)), [None, Some(entities[0])]);
}

#[test]
fn a_model_moves_hides_and_goes_with_its_parts() {
    let mut rig = Rig::new();
    rig.look_flat(4.0);
    let model = rig.scene.load_blob(&pair()).unwrap();
    let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    assert_eq!((covered(&rig.render()), rig.scene.find("spare")), (2 * 32 * 32, None));
    let right = rig.scene.find("right").unwrap();
    rig.scene.set_transform(entity, at(0.0, 1.0, 0.0)).unwrap();
    assert_eq!(rig.scene.transform(right).unwrap(), at(1.0, 1.0, 0.0));
    assert_eq!(rig.scene.bounds_of(entity).unwrap().unwrap().center, Vec3::Y);

    rig.scene.remove(right).unwrap();
    rig.scene.set_transform(entity, Affine3A::IDENTITY).unwrap();
    assert_eq!(covered(&rig.render()), 32 * 32);
    rig.scene.set_visible(entity, false).unwrap();
    assert_eq!((covered(&rig.render()), rig.scene.bounds()), (0, None));
    rig.scene.remove(entity).unwrap();
    assert_eq!(rig.scene.entity_count(), 0);
}

#[test]
fn a_part_that_was_hidden_stays_hidden_when_its_model_is_shown() {
    let mut rig = Rig::new();
    rig.look_flat(4.0);
    let model = rig.scene.load_blob(&pair()).unwrap();
    let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    let right = rig.scene.find("right").unwrap();
    let steps = [
        (right, false, 1),
        (entity, false, 0),
        (entity, true, 1),
        (entity, false, 0),
        (right, true, 1),
        (entity, true, 2),
    ];
    for (changed, visible, quads) in steps {
        rig.scene.set_visible(changed, visible).unwrap();
        assert_eq!(covered(&rig.render()), quads * 32 * 32);
    }
    assert_eq!([right, entity].map(|it| rig.scene.parent(it)), [Some(entity), None]);
}

#[test]
fn unloading_removes_every_entity_of_the_model() {
    let mut rig = Rig::new();
    let model = rig.scene.load_blob(&pair()).unwrap();
    rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    rig.scene.spawn("quad", Affine3A::IDENTITY).unwrap();
    let other = rig.add(&quad(1.0), flat(Vec3::ONE), Affine3A::IDENTITY);
    assert!(matches!(rig.scene.remove_mesh("quad"), Err(Error::OwnedByModel(_))));
    rig.scene.unload(model).unwrap();
    assert!(rig.scene.contains(other) && rig.scene.entity_count() == 1);
    assert!(matches!(rig.scene.unload(model), Err(Error::Stale("model"))));
    assert_eq!(centre(&rig.render()), [255; 3]);
}

#[test]
fn two_renderers_can_share_a_scene_and_one_can_draw_two() {
    let mut rig = Rig::new();
    let entity = rig.add(&quad(1.0), flat(Vec3::X), at(9.0, 0.0, 0.0));
    rig.render();
    rig.scene.set_transform(entity, Affine3A::IDENTITY).unwrap();
    let mut second = Renderer::new(&rig.gpu, rig.renderer.config()).unwrap();
    assert_eq!(second.render_to_image(&mut rig.scene, 128, 128).unwrap(), rig.render());

    let first_scene = std::mem::replace(&mut rig.scene, Scene::new(&rig.gpu));
    rig.add(&quad(1.0), flat(Vec3::Y), Affine3A::IDENTITY);
    assert_eq!(centre(&rig.render()), [0, 255, 0]);
    assert!(matches!(rig.renderer.debug_dump(&first_scene), Err(Error::Stale(_))));
}

#[test]
fn a_scene_far_from_the_origin_looks_the_same() {
    let [home, away] = [0.0, 131_072.0].map(|x| {
        let mut rig = Rig::new();
        rig.add(&shapes::torus(0.05, 0.02, 32, 16), Material::default(), at(x, 0.0, 0.0));
        rig.look([x + 0.125, 0.125, 0.125], [x, 0.0, 0.0]);
        rig.render()
    });
    assert!(covered(&home) > 2000);
    assert_eq!(differing(&home, &away, 0), 0);
}
