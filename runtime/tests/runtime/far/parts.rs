//! The parts of a model behave the same whether it has far levels or not.

use wsg_runtime::prelude::*;

use super::blobs::*;
use super::{FAR, OPEN, drawn, with_trio};
use crate::picking::pick;
use crate::support::*;

fn askew() -> Affine3A {
    Affine3A::from_scale_rotation_translation(
        Vec3::new(-1.2, 0.7, 1.0),
        Quat::from_rotation_y(0.5),
        Vec3::X * 0.25,
    )
}

#[test]
fn a_closed_model_answers_as_one_without_far_levels() {
    let answers = [trio(), &model(&TRIO, &[])].map(|blob| {
        let mut rig = Rig::new();
        rig.look(Vec3::Z * 50.0, Vec3::ZERO);
        let model = rig.scene.load_blob(blob).unwrap();
        let entity = rig.scene.spawn_model(model, askew()).unwrap();
        rig.scene.set_tint(entity, [0.5, 1.0, 1.0, 1.0]).unwrap();
        rig.render();
        let scene = &rig.scene;
        let parts: Vec<_> = scene.parts(entity).collect();
        assert_eq!([scene.find("green"), scene.find_part(entity, "green")], [Some(parts[1]); 2]);
        assert!(
            parts.iter().all(|&part| scene.parent(part) == Some(entity) && scene.parts(part).count() == 0)
        );
        let meshes = parts.iter().map(|&part| scene.mesh_of(part).unwrap().unwrap());
        assert!(meshes.eq(scene.model_meshes(model).unwrap().iter().copied()));
        assert_eq!((scene.mesh_of(entity).unwrap(), scene.find_mesh("far")), (None, None));
        let of_part = |&it: &Entity| {
            (scene.transform(it).unwrap(), scene.tint(it).unwrap(), scene.bounds_of(it).unwrap())
        };
        let counts = [scene.entity_count(), scene.model_materials(model).unwrap().len()];
        (
            parts.iter().map(of_part).collect::<Vec<_>>(),
            scene.bounds(),
            scene.bounds_of(entity).unwrap(),
            counts,
        )
    });
    assert_eq!(answers[0], answers[1]);
}

#[test]
fn a_model_keeps_its_parts_while_one_is_changed() {
    type Change = fn(&mut Scene, ModelId, [Entity; 2], bool) -> Result<(), Error>;
    let changes: [Change; 8] = [
        |scene, _, [whole, part], on| scene.set_transform(if on { part } else { whole }, Affine3A::IDENTITY),
        |scene, _, [_, part], on| scene.set_visible(part, !on),
        |scene, _, [_, part], on| scene.set_tint(part, Vec4::splat(if on { 0.5 } else { 1.0 })),
        |scene, _, [_, part], on| scene.set_forced_level(part, on.then_some(0)),
        |scene, _, [whole, _], on| scene.set_tint(whole, [0.5, 0.5, 0.5, if on { 0.5 } else { 1.0 }]),
        |scene, _, [whole, _], on| scene.set_joints(whole, &[(1, on.then_some(at(0.0, 1.0, 0.0)))]),
        |scene, _, _, on| scene.set_mesh_lod_policy("green", on.then_some(LodPolicy::PixelError(0.1))),
        |scene, model, _, on| match on {
            true => scene.set_material(scene.model_materials(model)?[1], Material::default()),
            false => scene.reload_blob(model, trio()),
        },
    ];
    let (mut rig, model, mut entity) = with_trio(Rig::new(), 50.0);
    rig.configure(|config| config.culling.occlusion = false);
    for (index, change) in changes.into_iter().enumerate() {
        let entities = [entity, rig.scene.find("green").unwrap()];
        change(&mut rig.scene, model, entities, true).unwrap();
        assert_eq!(drawn(&mut rig), if index == 1 { (2, 2560) } else { OPEN }, "change {index}");
        change(&mut rig.scene, model, entities, false).unwrap();
        assert_eq!(drawn(&mut rig), FAR[2], "change {index}");
        rig.scene.remove(entity).unwrap();
        entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    }
    let part = rig.scene.find("green").unwrap();
    rig.scene.set_name(part, "leaf").unwrap();
    assert_eq!(drawn(&mut rig), FAR[2]);
    rig.scene.remove(part).unwrap();
    rig.size = [16, 128];
    assert!((0..100).all(|_| drawn(&mut rig) == (2, 2560)));
    assert!(matches!(rig.scene.transform(part), Err(Error::Stale(_))) && rig.scene.find("leaf").is_none());

    rig.scene.remove(entity).unwrap();
    rig.scene.set_mesh_material("red", rig.scene.model_materials(model).unwrap()[1]).unwrap();
    rig.render();
    rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    assert_eq!(drawn(&mut rig), OPEN);
}

#[test]
fn moving_a_model_uploads_one_transform_and_its_parts_follow() {
    let wheeled = model(&TRIO, &[Group { balls: 0..2, impostor_error: None, ..TRIO_GROUP }]);
    let mut rig = Rig::new();
    let ball = rig.ball();
    rig.scene.spawn_batch(ball, [at(0.0, 0.0, 99.0); 9]).unwrap();
    for (blob, distance) in [(trio(), 50.0), (trio(), 4.0), (&wheeled, 4.0), (&model(&TRIO, &[]), 4.0)] {
        rig.look(Vec3::Z * distance, Vec3::ZERO);
        let model = rig.scene.load_blob(blob).unwrap();
        if distance < 5.0 {
            let glass = rig.scene.model_materials(model).unwrap()[2];
            rig.scene.set_material(glass, Material::default().with_alpha(0.5)).unwrap();
        }
        let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
        rig.render();
        rig.scene.set_transform(entity, at(50.0, 0.0, 0.0) * askew()).unwrap();
        rig.render();
        rig.scene.set_transforms(&[entity], |_| askew()).unwrap();
        let moved = rig.render();
        assert_eq!(rig.renderer.stats().uploaded_bytes, 16 + 64);
        if distance < 5.0 {
            for part in rig.scene.parts(entity).collect::<Vec<_>>() {
                let mesh = rig.scene.mesh_of(part).unwrap().unwrap();
                rig.scene.spawn(mesh, rig.scene.transform(part).unwrap()).unwrap();
            }
            rig.scene.remove(entity).unwrap();
            assert!(covered(&moved) > 1500 && differing(&moved, &rig.render(), 1) < 4);
        }
        rig.scene.unload(model).unwrap();
    }
}

#[test]
fn picking_finds_the_parts_of_a_closed_model() {
    let (mut rig, _, entity) = with_trio(Rig::new(), 40.0);
    let parts: Vec<_> = rig.scene.parts(entity).map(Some).collect();
    assert_eq!(
        [[62, 63], [66, 63], [64, 61], [70, 70]].map(|pixel| pick(&mut rig, pixel)),
        [parts[0], parts[1], parts[2], None]
    );
    assert_eq!(drawn(&mut rig), FAR[2]);
}

#[test]
fn a_closed_model_takes_its_tint_and_its_far_mesh_is_not_the_programs() {
    for distance in [10.0, 40.0] {
        let (mut rig, _, entity) = with_trio(Rig::dark(), distance);
        rig.look_flat(distance);
        rig.scene.sun.direction = Vec3::NEG_Z;
        rig.scene.sun.intensity = 3.0;
        let red = |rig: &mut Rig| pixels(&rig.render()).map(|it| it.2[0]).max().unwrap();
        assert!(red(&mut rig) > 200);
        rig.scene.set_tint(entity, [0.0, 1.0, 1.0, 1.0]).unwrap();
        assert!(red(&mut rig) < 60 && drawn(&mut rig).0 == 1);

        let draw = rig.dump().draws.into_iter().find(|draw| draw.args.instance_count > 0).unwrap();
        let triangles = rig.scene.mesh(draw.mesh).unwrap().levels[draw.level as usize].triangle_count();
        assert!(draw.far && triangles == drawn(&mut rig).1);
        assert!(matches!(rig.scene.spawn(draw.mesh, Affine3A::IDENTITY), Err(Error::OwnedByModel(_))));
        assert!(matches!(rig.scene.update_geometry(draw.mesh, &quad(1.0)), Err(Error::OwnedByModel(_))));
    }
}

#[test]
fn many_models_are_spawned_all_or_none() {
    let (mut rig, model, _) =
        with_trio(Rig::limited(|it| it.required_limits.max_storage_buffer_binding_size = 1 << 20), 50.0);
    let bad = rig.scene.spawn_models(model, [Affine3A::IDENTITY, at(f32::NAN, 0.0, 0.0)]);
    let many = rig.scene.spawn_models(model, vec![Affine3A::IDENTITY; 16384]);
    assert!(matches!((bad, many), (Err(Error::OutOfRange(_)), Err(Error::Limit { .. }))));
    assert_eq!(rig.scene.entity_count(), 4);
    // Their parts would not fit, which shows only when they all have to open.
    rig.scene.spawn_models(model, vec![at(0.0, 0.0, 999.0); 16000]).unwrap();
    assert_eq!(drawn(&mut rig), FAR[2]);
    rig.renderer.set_lod_enabled(false);
    assert!(matches!(rig.try_render(), Err(Error::Limit { .. })));
    rig.renderer.set_lod_enabled(true);
    assert_eq!(drawn(&mut rig), FAR[2]);
}
