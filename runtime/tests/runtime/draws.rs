//! The draw arguments that the GPU writes.

use wsg_runtime::geometry::Precision;
use wsg_runtime::prelude::*;
use wsg_runtime::{DrawArgs, DrawView, loader};

use crate::support::*;

/// The level and the arguments of each of the camera's draws that is not all zero.
fn drawn(rig: &mut Rig) -> Vec<(u32, DrawArgs)> {
    let draws = rig.dump().draws.into_iter().filter(|draw| !matches!(draw.view, DrawView::Shadow(_)));
    draws.filter(|draw| draw.args != DrawArgs::default()).map(|draw| (draw.level, draw.args)).collect()
}

#[test]
fn arguments_are_the_blobs_table_plus_the_allocations_base() {
    let mut rig = Rig::new();
    let (first, blob) =
        (blob_of([packed(vec![shapes::cube(1.0)], Precision::Quantized)]), blob_of([ball_chain()]));
    // The same uploads in the same order give the same offsets.
    let mut buffers = loader::MeshBuffers::new(&rig.gpu);
    let base =
        [&first, &blob].map(|blob| buffers.upload(blob).unwrap().allocation).into_iter().next_back().unwrap();
    assert!(base.vertex_bytes().start > 0 && base.index_bytes().start > 0);
    let model = [&first, &blob].map(|blob| rig.scene.load_blob(blob).unwrap())[1];
    rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();

    for (distance, level) in [(2.0, 0), (7.0, 1), (20.0, 2), (100.0, 3), (2.0, 0)] {
        rig.look(Vec3::Z * distance, Vec3::ZERO);
        let record = blob.primitives()[level as usize];
        let expected = DrawArgs {
            index_count: record.index_count,
            instance_count: 1,
            first_index: record.first_index + base.index_bytes().start as u32 / 2,
            base_vertex: (record.base_vertex + base.vertex_bytes().start as u32 / 24) as i32,
            first_instance: 0,
        };
        assert_eq!(drawn(&mut rig), [(level, expected)], "at {distance}");
    }
}

#[test]
fn arguments_are_zero_when_culled_and_culling_can_be_toggled() {
    let mut rig = Rig::new();
    let ball = rig.ball();
    rig.scene.spawn(ball, at(0.0, 0.0, 10.0)).unwrap();
    for enabled in [true, false, true] {
        rig.renderer.set_culling_enabled(enabled);
        assert_eq!(drawn(&mut rig).len(), usize::from(!enabled));
    }
    assert!(rig.dump().draws.len() >= 4);
}

#[test]
fn lod_off_and_a_one_level_mesh_give_level_zeros_arguments() {
    let mut rig = Rig::new();
    let ball = rig.ball();
    let entity = rig.scene.spawn(ball, Affine3A::IDENTITY).unwrap();
    rig.look(Vec3::Z * 2.0, Vec3::ZERO);
    let near = drawn(&mut rig);
    rig.look(Vec3::Z * 100.0, Vec3::ZERO);
    let far = drawn(&mut rig);
    assert_eq!((near[0].0, far[0].0), (0, 3));
    rig.scene.set_forced_level(entity, Some(3)).unwrap();
    for enabled in [false, true, false] {
        rig.renderer.set_lod_enabled(enabled);
        assert_eq!(&drawn(&mut rig), if enabled { &far } else { &near });
    }

    rig.renderer.set_lod_enabled(true);
    rig.scene.remove(entity).unwrap();
    let single = rig.mesh(&shapes::icosphere(1.0, 3), Material::default());
    rig.scene.spawn(single, Affine3A::IDENTITY).unwrap();
    let record = rig.scene.mesh(single).unwrap().levels[0].primitives[0];
    let (first_index, base_vertex) = (record.first_index, record.base_vertex as i32);
    assert_eq!(drawn(&mut rig), [(0, DrawArgs { first_index, base_vertex, ..near[0].1 })]);
}

#[test]
fn instance_lists_tile_without_gaps() {
    let mut rig = Rig::new();
    rig.renderer.set_culling_enabled(false);
    let mut random = fastrand::Rng::with_seed(2);
    // More buckets than the prefix sum has threads.
    let model = rig.scene.load_blob(&blob_of(vec![ball_chain(); 70])).unwrap();
    for mesh in rig.scene.model_meshes(model).unwrap().to_vec() {
        let transform =
            |index| Affine3A::from_scale(Vec3::new(1.0, 1.0, if index % 3 == 0 { -1.0 } else { 1.0 }));
        let transforms = (0..9)
            .map(|index| Affine3A::from_translation(random_point(&mut random) * 30.0) * transform(index));
        rig.scene.spawn_batch(mesh, transforms).unwrap();
    }
    let mut draws = drawn(&mut rig);
    draws.sort_by_key(|(_, args)| args.first_instance);
    let end = draws.iter().fold(0, |next, (_, args)| {
        assert_eq!(args.first_instance, next);
        next + args.instance_count
    });
    assert_eq!(end, 630);
    let triangles: u32 = draws.iter().map(|(_, args)| args.instance_count * args.index_count / 3).sum();
    let tally = rig.renderer.wait_for_stats().unwrap().drawn();
    assert_eq!((tally.instances, tally.triangles), (630, triangles.into()));
}

#[test]
fn material_switches_do_not_grow_with_entities_or_levels() {
    let switches = |meshes: usize, entities: usize, levels: u32| {
        let mut rig = Rig::new().with_shadows();
        let materials =
            [0.2, 0.5, 0.8].map(|grey| rig.scene.create_material(Material::new([grey; 3])).unwrap());
        for index in 0..meshes {
            let ball = shapes::icosphere(1.0, 3);
            let mesh = rig.scene.create_mesh(&index.to_string(), &ball, materials[index % 3]).unwrap();
            for level in 1..levels {
                rig.scene.add_mesh_lod(mesh, level as usize, &shapes::icosphere(1.0, 3 - level)).unwrap();
            }
            rig.scene
                .spawn_batch(mesh, (0..entities).map(|step| at(index as f32, 0.0, step as f32 * -3.0)))
                .unwrap();
        }
        rig.render();
        (rig.renderer.stats().material_switches, rig.renderer.stats().draw_calls)
    };
    // Three materials in the main and the late pass, and one draw for each cascade.
    assert_eq!(switches(3, 1, 1), (6, 9));
    assert_eq!(switches(9, 100, 4), (6, 9));
}

#[test]
fn frozen_culling_keeps_what_the_first_camera_saw() {
    let mut rig = Rig::new();
    let ball = rig.ball();
    let seen = rig.scene.spawn(ball, at(0.0, 0.0, 3.0)).unwrap();
    rig.scene.spawn(ball, at(8.0, 0.0, 3.0)).unwrap();
    rig.render();
    rig.configure(|config| config.debug.frozen_culling = true);
    rig.look([4.0, 0.0, 25.0], [4.0, 0.0, 0.0]);
    let frozen = covered(&rig.render());
    assert_eq!(rig.level_of(seen), 0);
    rig.configure(|config| config.debug.frozen_culling = false);
    assert!(frozen > 100 && covered(&rig.render()) > frozen * 3 / 2);
    assert_eq!(rig.level_of(seen), 2);
}

#[test]
fn statistics_arrive_without_being_waited_for() {
    let mut rig = Rig::new().with_shadows();
    rig.configure(|config| *config = config.with_hdr().with_bloom(BloomConfig::default()));
    rig.add(&shapes::cube(1.0), Material::default(), Affine3A::IDENTITY);
    let target = rig.target();
    rig.renderer.render(&mut rig.scene, &target).unwrap();
    assert_eq!((rig.renderer.stats().frame, rig.renderer.stats().measured_frame), (1, 0));
    // As a window's loop does, this only submits frames: it reads nothing back, and never polls the device.
    while rig.renderer.stats().measured_frame == 0 {
        assert!(rig.renderer.stats().frame < 10_000, "no statistics ever came");
        std::thread::sleep(std::time::Duration::from_millis(10));
        rig.renderer.render(&mut rig.scene, &target).unwrap();
    }
    let stats = rig.renderer.stats();
    assert!(stats.measured_frame < stats.frame && stats.levels[0].triangles == 12);
    assert!(stats.shadows.instances > 0 && stats.gpu_time.is_some());
    let passes: Vec<_> = stats.passes.iter().map(|pass| pass.0).collect();
    assert_eq!(passes, ["cull", "shadows", "main", "occlusion", "late", "bloom", "tone map"]);
}
