//! Loading on other threads, reloading in place, and giving memory back.

use wsg_runtime::ModelLoader;
use wsg_runtime::formats::{
    self, Blob, BlobBuilder, Interpolation, Property, RestPose, TextureFormat, Track,
};
use wsg_runtime::geometry::Precision;
use wsg_runtime::prelude::*;

use crate::support::*;

/// A quad with `padding` bytes of unused vertices, under a texture that is red above and green below.
fn heavy(padding: usize, texture_side: u32) -> Blob<Vec<u8>> {
    let (mut builder, mut mesh) = (BlobBuilder::new(), packed(vec![quad(2.0)], Precision::Exact));
    let half = |color: [u8; 4]| color.repeat((texture_side * texture_side / 2) as usize);
    let texels = [half([255, 0, 0, 255]), half([0, 255, 0, 255])].concat();
    let mut material = formats::Material { flags: formats::Material::UNLIT, ..Default::default() };
    material.base_color_texture.texture =
        builder.add_texture("", TextureFormat::Rgba8, [texture_side; 2], vec![texels]).unwrap().into();
    let primitive = &mut mesh.levels[0].primitives[0];
    primitive.material = builder.add_material(material).into();
    primitive.vertices.resize(primitive.vertices.len() + padding / 32 * 32, 0);
    builder.add_mesh("heavy", mesh);
    finish(&builder)
}

#[track_caller]
fn assert_shows_heavy(rig: &mut Rig, model: ModelId) {
    let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    let image = rig.render();
    assert_eq!([32, 96].map(|y| pixel(&image, 64, y)), [[255, 0, 0], [0, 255, 0]]);
    rig.scene.remove(entity).unwrap();
}

#[test]
fn models_load_on_other_threads_while_frames_go_on_and_need_no_compiling_afterwards() {
    let mut rig = Rig::dark().with_shadows();
    rig.scene.sun.intensity = 1.0;
    rig.add(&quad(0.25), flat(Vec3::Z), at(0.5, 0.5, 1.0));
    let (before, loader) = (rig.render(), ModelLoader::new(&rig.scene, &rig.renderer).unwrap());
    // Each is staged for the same end of the buffers, where only the first can go.
    let threads = [(6 << 20, 1024), (9 << 20, 16), (0, 16)].map(|(padding, side)| {
        let loader = loader.clone();
        std::thread::spawn(move || loader.load_blob(&heavy(padding, side)).unwrap())
    });
    while !threads.iter().all(|thread| thread.is_finished()) {
        assert_eq!(rig.render(), before);
    }
    let models = threads.map(|thread| rig.scene.add_model(thread.join().unwrap()).unwrap());
    assert_eq!(rig.render(), before);
    for model in models {
        assert_shows_heavy(&mut rig, model);
        assert_eq!(rig.renderer.stats().compiled_pipelines, 0);
    }
}

#[test]
fn adding_a_prepared_model_allocates_nothing_and_dropping_one_frees_it() {
    let mut rig = Rig::dark();
    let loader = ModelLoader::new(&rig.scene, &rig.renderer).unwrap();
    let (blob, empty) = (heavy(6 << 20, 2), rig.allocations());
    drop(loader.load_blob(&blob).unwrap());
    assert_eq!(rig.allocations(), empty);
    let (prepared, staged) = (loader.load_blob(&blob).unwrap(), rig.allocations());
    rig.scene.add_model(prepared).unwrap();
    assert!(rig.allocations().iter().all(|it| staged.contains(it)));
}

#[test]
fn unloading_gives_memory_back_and_what_remains_is_drawn_as_before() {
    let mut rig = Rig::dark();
    rig.render();
    let kibibytes = |rig: &Rig| rig.allocations().iter().map(|it| it.1).sum::<u64>();
    let (empty, blob) = (kibibytes(&rig), heavy(4 << 20, 512));
    let large = [(); 8].map(|()| rig.scene.load_blob(&blob).unwrap());
    // Too large for the gaps, so that they come to lie at the buffers' end.
    let small = rig.scene.load_blob(&heavy(4096, 16)).unwrap();
    rig.add(&shapes::sphere(0.2, 16, 8), flat(Vec3::Z), at(0.5, 0.5, 1.0));
    let before = rig.render();
    assert!(kibibytes(&rig) > empty + 40_000);
    large.into_iter().for_each(|model| rig.scene.unload(model).unwrap());
    assert_eq!(rig.render(), before);
    assert_shows_heavy(&mut rig, small);
    assert!(kibibytes(&rig) < empty + 4200, "{:?}", rig.allocations());
}

#[test]
fn a_run_time_mesh_is_uploaded_without_another_copy_of_it() {
    let (mut rig, geometry) = (Rig::new(), shapes::plane(1.0, 200));
    let (material, mut bytes) = (rig.scene.create_material(Material::default()).unwrap(), 0);
    // On one thread, so that all of the packing is counted.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let [packing, creating] = pool.install(|| {
        let packing = allocation_counter::measure(|| {
            bytes = packed(vec![geometry.clone()], Precision::Exact).levels[0].primitives[0].vertices.len()
                as u64;
        });
        [
            packing,
            allocation_counter::measure(|| _ = rig.scene.create_mesh("plane", &geometry, material).unwrap()),
        ]
    });
    assert!(creating.bytes_total < packing.bytes_total + bytes / 4, "{creating:?} and {packing:?}");
}

/// A unit quad for each of `parts`, with a node, a mesh and an unlit material of that name. Each clip lifts the
/// node "left" by one unit a second.
fn version(parts: &[(&str, f32, Vec3)], clips: &[&str]) -> Blob<Vec<u8>> {
    let mut builder = BlobBuilder::new();
    for &(name, x, color) in parts {
        let (flags, base_color) = (formats::Material::UNLIT, color.extend(1.0).into());
        let material =
            formats::Material { name: builder.add_name(name), flags, base_color, ..Default::default() };
        let mut mesh = packed(vec![quad(1.0)], Precision::Exact);
        mesh.levels[0].primitives[0].material = builder.add_material(material).into();
        let mesh = builder.add_mesh(name, mesh);
        let node = add_node(&mut builder, name, Some(mesh), at(x, 0.0, 0.0));
        builder.add_rig(node, RestPose { translation: [x, 0.0, 0.0], ..Default::default() }, None, &[]);
        for clip in clips.iter().filter(|_| name == "left") {
            let (property, interpolation) = (Property::Translation, Interpolation::Linear);
            let values = &[x, 0.0, 0.0, x, 4.0, 0.0];
            builder.add_clip(clip, &[Track { node, property, interpolation, times: &[0.0, 4.0], values }]);
        }
    }
    finish(&builder)
}

/// The colour at a point of the plane z = 0, in a flat view that is 4 high.
fn color_at(rig: &mut Rig, x: f32, y: f32) -> [u8; 3] {
    pixel(&rig.render(), (64.0 + x * 32.0) as u32, (64.0 - y * 32.0) as u32)
}

#[test]
fn reloading_keeps_entities_handles_and_playback_by_name() {
    for on_a_loader in [false, true] {
        let mut rig = Rig::new();
        rig.look_flat(4.0);
        let old = [
            ("left", -1.0, Vec3::X),
            ("gone", 0.0, Vec3::X),
            ("hidden", 1.0, Vec3::X),
            ("held", 9.0, Vec3::X),
        ];
        let model = rig.scene.load_blob(&version(&old, &["lift"])).unwrap();
        let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
        let [left, gone, hidden] = ["left", "gone", "hidden"].map(|name| rig.scene.find(name).unwrap());
        let [alone, orphan] =
            ["left", "gone"].map(|mesh| rig.scene.spawn(mesh, at(-1.0, -1.0, 0.0)).unwrap());
        let borrower =
            rig.scene.create_mesh("own", &quad(1.0), rig.scene.model_materials(model).unwrap()[0]).unwrap();
        rig.scene.spawn(borrower, at(1.0, -1.0, 0.0)).unwrap();
        rig.scene.set_tint(entity, [1.0, 1.0, 0.0, 1.0]).unwrap();
        rig.scene.set_visible(hidden, false).unwrap();
        rig.scene.set_joints(entity, &[(3, Some(at(1.0, 1.0, 0.0)))]).unwrap();
        rig.scene.play(entity, "lift").unwrap();
        rig.scene.advance(0.5).unwrap();
        rig.render();

        let new = [
            ("held", 9.0, Vec3::Y),
            ("new", 0.0, Vec3::ONE),
            ("hidden", 1.0, Vec3::Y),
            ("left", -1.0, Vec3::Y),
        ];
        let blob = version(&new, &["wave", "lift"]);
        match on_a_loader.then(|| ModelLoader::new(&rig.scene, &rig.renderer).unwrap()) {
            Some(loader) => rig.scene.replace_model(model, loader.load_blob(&blob).unwrap()).unwrap(),
            None => rig.scene.reload_blob(model, &blob).unwrap(),
        }
        rig.scene.advance(0.5).unwrap();
        assert_eq!(
            [entity, left, hidden, alone, gone, orphan].map(|it| rig.scene.contains(it)),
            [true, true, true, true, false, false]
        );
        assert_eq!(rig.scene.playback(entity).map(|it| (it.clip, it.time)), Some((1, 1.0)));
        assert_eq!(
            (rig.scene.find("left"), rig.scene.transform(left).unwrap()),
            (Some(left), at(-1.0, 1.0, 0.0))
        );
        let corners = [(-1.0, 1.0), (1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)];
        assert_eq!(corners.map(|(x, y)| color_at(&mut rig, x, y)), [[0, 255, 0]; 4]);
        assert_eq!([0.0, 1.0].map(|x| color_at(&mut rig, x, 0.0)), [[255, 255, 0], [0; 3]]);
        rig.scene.remove_mesh(borrower).unwrap();
        rig.scene.unload(model).unwrap();
        assert_eq!(rig.scene.entity_count(), 0);
    }
}

#[test]
fn a_reload_that_fails_changes_nothing_and_many_leak_nothing() {
    let mut rig = Rig::new();
    let blob = version(&[("left", 0.0, Vec3::X)], &["lift"]);
    let model = rig.scene.load_blob(&blob).unwrap();
    let entity = rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    rig.scene.play(entity, "lift").unwrap();
    rig.scene.create_mesh("borrower", &quad(1.0), rig.scene.model_materials(model).unwrap()[0]).unwrap();
    let before = rig.render();
    assert!(matches!(
        rig.scene.reload_blob(model, &version(&[("other", 0.0, Vec3::Y)], &[])),
        Err(Error::InUse(_))
    ));
    assert!(matches!(rig.scene.reload(model, "no such file.wsg"), Err(Error::Io { .. })));
    assert!(rig.render() == before && rig.scene.playback(entity).is_some());

    rig.scene.remove_mesh("borrower").unwrap();
    let mut reload = |count| {
        (0..count).for_each(|_| {
            [&heavy(0, 16), &blob].into_iter().for_each(|it| rig.scene.reload_blob(model, it).unwrap())
        });
        assert_eq!((rig.render(), rig.scene.playback(entity)), (before.clone(), None));
        rig.allocations()
    };
    assert_eq!(reload(2), reload(50));
}
