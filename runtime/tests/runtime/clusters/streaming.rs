//! Pages on their way into the pool, and what is drawn without them.

use wsg_runtime::formats::Blob;
use wsg_runtime::prelude::*;
use wsg_runtime::{ModelLoader, View, Viewport};

use super::{CAVE, CAVE_TRIANGLES, holes};
use crate::support::*;

/// Too small for level 0 to be uploaded beside it.
const SMALL_POOL: u64 = 2800 << 10;

fn rig_with_pool(size: u64) -> Rig {
    let mut rig = Rig::new();
    rig.scene.set_cluster_pool_size(size);
    rig.scene.set_lod_policy(LodPolicy::PixelError(0.05)).unwrap();
    rig
}

#[test]
fn a_mesh_larger_than_any_buffer_of_the_device_draws_from_its_first_frame() {
    let mut rig = Rig::limited(|it| it.required_limits.max_buffer_size = 900 << 10);
    rig.size = [96, 96];
    let (mesh, _) = rig.enter_cave();
    let resident: Vec<_> = rig.scene.mesh(mesh).unwrap().levels.iter().map(|it| it.resident).collect();
    assert_eq!(resident, [false, true]);
    let first = rig.glimpse();
    assert_eq!((holes(&first), rig.renderer.wait_for_stats().unwrap().levels[1].instances), (0, 1));

    let mut roomy = Rig::new();
    roomy.size = rig.size;
    roomy.enter_cave();
    let [before, after] = [first, rig.render()].map(|image| differing(&image, &roomy.render(), 4));
    assert!(before > 1000 && 20 * after < before, "{before} and {after}");
}

#[test]
fn frames_that_never_wait_get_all_pages_and_no_hole_on_the_way() {
    let mut rig = rig_with_pool(SMALL_POOL);
    rig.enter_cave();
    let mut waiting = rig_with_pool(SMALL_POOL);
    waiting.enter_cave();
    let expected = waiting.render();
    let mut frames =
        std::iter::repeat_with(|| rig.glimpse()).inspect(|it| assert_eq!(holes(it), 0)).take(2000);
    assert!(frames.any(|frame| frame == expected));
}

#[test]
fn a_full_pool_gives_a_coarser_picture_and_makes_room_for_what_comes_into_view() {
    let mut random = fastrand::Rng::with_seed(2);
    let triangles = [SMALL_POOL, 600 << 10, 200 << 10, 100].map(|size| {
        let mut rig = rig_with_pool(size);
        rig.enter_cave();
        let (start, (image, [triangles, _])) = (rig.scene.camera, rig.settled());
        for _ in 0..8 {
            rig.look_anywhere(&mut random);
            assert_eq!([holes(&rig.glimpse()), holes(&rig.render())], [0; 2], "in a pool of {size}");
        }
        rig.scene.camera = start;
        let (again, pool) = (rig.settled().1[0], rig.scene.cluster_pool());
        assert!(holes(&image) == 0 && 3 * again > 2 * triangles, "{again}, but at first {triangles}");
        assert!(
            pool.used <= pool.size && pool.size <= size && (pool.missing_pages == 0) == (size == SMALL_POOL),
            "{pool:?}"
        );
        triangles
    });
    assert!(triangles.is_sorted_by(|a, b| a > b), "{triangles:?}");
}

#[test]
fn any_damaged_page_gives_a_coarser_picture() {
    let groups = CAVE.cluster_groups(0);
    let pages_start = CAVE.bytes().len()
        - groups.iter().map(|it| it.page_size as usize).sum::<usize>().next_multiple_of(16);
    let finest = |rig: &mut Rig, blob: &Blob<Vec<u8>>| {
        rig.scene.set_cluster_pool_size(SMALL_POOL);
        let model = rig.scene.load_blob(blob).unwrap();
        rig.scene.set_cluster_pool_size(4 * SMALL_POOL);
        rig.enter(model);
        let (image, [triangles, _]) = rig.settled();
        let damaged = rig.scene.cluster_pool().damaged_pages;
        rig.scene.unload(model).unwrap();
        (holes(&image), triangles, damaged)
    };
    let mut rig = rig_with_pool(SMALL_POOL);
    rig.configure(|config| (config.lod, config.culling) = (false, wsg_runtime::Culling::NONE));
    assert_eq!(finest(&mut rig, &CAVE), (0, CAVE_TRIANGLES, 0));
    for group in [0, 2, groups.len() / 2, groups.len() - 1] {
        let mut bytes = CAVE.bytes().to_vec();
        let end: u64 = groups[..=group].iter().map(|it| it.page_size).sum();
        bytes[pages_start + end as usize - 7] ^= 1;
        let (holes, triangles, damaged) = finest(&mut rig, &Blob::open(bytes).unwrap());
        assert!(
            (holes, damaged) == (0, 1) && triangles < CAVE_TRIANGLES,
            "{holes} {triangles} {damaged} for {group}"
        );
    }
}

#[test]
fn pages_come_from_a_file_that_is_gone_and_not_from_one_that_is_cut_short() {
    let folder = tempfile::tempdir().unwrap();
    let [replaced, cut_short] = [true, false].map(|is_replaced| {
        let (mut rig, path) = (rig_with_pool(SMALL_POOL), folder.path().join("cave.wsg"));
        std::fs::write(&path, CAVE.bytes()).unwrap();
        let prepared = ModelLoader::new(&rig.scene, &rig.renderer).unwrap().load(&path).unwrap();
        let model = rig.scene.add_model(prepared).unwrap();
        rig.enter(model);
        if is_replaced {
            std::fs::remove_file(&path).unwrap();
        }
        std::fs::write(&path, "").unwrap();
        let (image, [triangles, _]) = rig.settled();
        assert_eq!((holes(&image), rig.renderer.stats().compiled_pipelines), (0, 0));
        (triangles, rig.scene.cluster_pool().damaged_pages)
    });
    assert!(
        replaced.0 > 2000 && replaced.1 == 0 && cut_short.0 <= 200 && cut_short.1 > 0,
        "{replaced:?} {cut_short:?}"
    );
}

#[test]
fn levels_that_were_left_in_the_file_are_uploaded_for_blending_and_for_edits() {
    let pictures = [SMALL_POOL, 1 << 30].map(|size| {
        let mut rig = rig_with_pool(size);
        // Something before and after it, whose offsets must survive the gap.
        let blob = blob_of([ball_chain(), super::clustered(vec![super::cave(6)], None), ball_chain()]);
        let model = rig.scene.load_blob(&blob).unwrap();
        let meshes = rig.scene.model_meshes(model).unwrap().to_vec();
        for (&mesh, x) in meshes.iter().zip([-2.0, 0.0, 2.0]) {
            rig.scene.spawn(mesh, at(x, 0.0, 0.0)).unwrap();
        }
        assert_eq!(rig.scene.mesh(meshes[1]).unwrap().levels[0].resident, size > SMALL_POOL);
        rig.look([0.0, 0.0, 8.0], [0.0; 3]);
        let mut glass = Material::new([0.9, 0.2, 0.1]);
        (glass.alpha_mode, glass.base_color.w) = (AlphaMode::Blend, 0.5);
        let glass = rig.scene.create_material(glass).unwrap();
        rig.scene.set_mesh_material(meshes[1], glass).unwrap();
        let blended = rig.render();
        rig.scene.reload_blob(model, &blob).unwrap();
        rig.scene.add_mesh_lod(meshes[1], 2, &super::cave(1)).unwrap();
        let edited = rig.render();
        assert_eq!(rig.scene.cluster_pool().size, 0);
        [blended, edited]
    });
    assert!(covered(&pictures[0][0]) > 2000 && pictures[0] == pictures[1]);
}

#[test]
fn uploading_levels_for_blending_leaves_the_frames_scene_unchanged() {
    let mut rig = rig_with_pool(SMALL_POOL);
    let (mesh, entity) = rig.enter_cave();
    let glass = rig.scene.create_material(Material::default().with_alpha(0.5)).unwrap();
    rig.scene.set_mesh_material(mesh, glass).unwrap();
    assert_eq!(rig.level_of(entity), 0);
}

#[test]
fn a_mesh_that_became_blended_in_a_frame_that_failed_is_drawn_in_the_next() {
    let (mut rig, folder) = (rig_with_pool(SMALL_POOL), tempfile::tempdir().unwrap());
    let path = folder.path().join("cave.wsg");
    std::fs::write(&path, CAVE.bytes()).unwrap();
    let (ball, model) = (rig.ball(), rig.scene.load(&path).unwrap());
    let glass = rig.scene.create_material(flat(Vec3::ONE).with_alpha(0.5)).unwrap();
    for mesh in [ball, rig.scene.model_meshes(model).unwrap()[0]] {
        rig.scene.spawn(mesh, Affine3A::IDENTITY).unwrap();
        rig.scene.set_mesh_material(mesh, glass).unwrap();
    }
    std::fs::write(&path, "").unwrap();
    assert!(matches!(rig.try_render(), Err(Error::Format { .. })));
    rig.scene.unload(model).unwrap();
    assert_color(centre(&rig.render()), [0.5; 3]);
}

#[test]
fn requests_that_arrive_after_their_mesh_has_gone_are_dropped() {
    let mut rig = rig_with_pool(SMALL_POOL);
    let [seen, unseen] = [(); 2].map(|()| rig.scene.load_blob(&CAVE).unwrap());
    rig.enter(seen);
    rig.render();
    let ask_and_unload = |rig: &mut Rig, model, successor: Option<&Blob<Vec<u8>>>| {
        rig.glimpse();
        rig.scene.unload(model).unwrap();
        let successor = successor.map(|blob| rig.scene.load_blob(blob).unwrap());
        rig.renderer.view_mut().wait_for_pages(&mut rig.scene).unwrap();
        successor
    };
    // It takes over the indices of the groups that were asked for.
    let successor = ask_and_unload(&mut rig, seen, Some(&CAVE)).unwrap();
    assert_eq!(rig.scene.cluster_pool().pages, 0);

    // Nothing does, and then the table of groups shrinks.
    rig.enter(successor);
    ask_and_unload(&mut rig, successor, None);
    rig.scene.unload(unseen).unwrap();
    assert!(!rig.renderer.view_mut().wait_for_pages(&mut rig.scene).unwrap());
}

#[test]
fn two_views_share_the_pool_and_unloading_gives_it_back() {
    let mut rig = rig_with_pool(SMALL_POOL);
    let model = rig.scene.load_blob(&CAVE).unwrap();
    rig.enter(model);
    let texture = rig.texture(wsg_runtime::wgpu::TextureFormat::Rgba8UnormSrgb, [256, 128], |_| {});
    let target = texture.create_view(&Default::default());
    let cameras = [rig.scene.camera, rig.scene.camera.looking_at(Vec3::NEG_X * 0.5, Vec3::NEG_X)];
    let mut views = [0, 1].map(|side| {
        let mut view = View::new();
        view.camera = Some(cameras[side]);
        view.viewport = Some(Viewport { x: 128 * side as u32, y: 0, width: 128, height: 128 });
        view
    });
    let mut draw = || {
        let mut encoder = rig.gpu.device.create_command_encoder(&Default::default());
        for view in &mut views {
            rig.renderer.prepare(&mut rig.scene, view, &target).unwrap().finish(&mut encoder).unwrap();
        }
        rig.gpu.queue.submit([encoder.finish()]);
        assert_eq!(holes(&rig.gpu.read_image(&texture).unwrap()), 0);
        views.each_mut().map(|view| view.wait_for_pages(&mut rig.scene).unwrap())
    };
    assert!((0..6).any(|_| draw() == [false; 2]));
    let both = rig.gpu.read_image(&texture).unwrap();
    for (side, camera) in (0..).zip(cameras) {
        rig.scene.camera = camera;
        assert!(pixels(&rig.render()).all(|(x, y, color)| color == pixel(&both, 128 * side + x, y)));
    }
    drop(views);
    rig.scene.unload(model).unwrap();
    rig.render();
    assert_eq!((rig.scene.cluster_pool().size, rig.scene.cluster_pool().pages), (0, 0));
    assert!(
        rig.allocations()
            .iter()
            .all(|(name, kibibytes)| !name.contains("pool of clusters") || *kibibytes == 0)
    );
}
