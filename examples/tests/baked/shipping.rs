//! Compressed blobs and shared textures, on their way to a picture.

use std::fs;

use wsg_bake::{Batch, Clusters};
use wsg_runtime::prelude::*;
use wsg_runtime::{ModelLoader, loader};

use super::*;

/// Bakes a model of `testdata` into a folder of its own, as `model.wsg`.
fn baked_folder(name: &str, change: impl FnOnce(&mut wsg_bake::Settings)) -> (tempfile::TempDir, PathBuf) {
    let (folder, mut batch) = (tempfile::tempdir().unwrap(), Batch::new([testdata(name)]));
    let (settings, path) = (&mut batch.options.settings, folder.path().join("model.wsg"));
    (settings.levels, settings.texture_loss) = (Some(Levels::Count(2)), Some("0".parse().unwrap()));
    change(settings);
    assert!(batch.bake(Some(&path)).unwrap()[0].passed());
    (folder, path)
}

impl Studio {
    fn picture_of(
        &mut self,
        load: impl FnOnce(&mut Scene, &Renderer) -> Result<ModelId, Error>,
    ) -> Result<Image, Error> {
        let mut scene = Scene::new(&self.gpu);
        let model = load(&mut scene, &self.renderer)?;
        scene.spawn_model(model, Affine3A::IDENTITY)?;
        scene.frame_all();
        Ok(self.render(&mut scene))
    }
}

#[test]
fn every_way_of_loading_takes_compressed_blobs_and_shared_textures() {
    let mut studio = Studio::new();
    let plain = studio.picture_of(|scene, _| scene.load(&baked_folder("vase.obj", |_| {}).1)).unwrap();
    for (compress, share) in [(true, false), (false, true), (true, true)] {
        let (_folder, path) =
            baked_folder("vase.obj", |it| (it.compress, it.shared_textures) = (Some(compress), Some(share)));
        let mut packed = Blob::open(fs::read(&path).unwrap()).unwrap();
        let unsupplied = studio.picture_of(|scene, _| scene.load_blob(&packed));
        assert_eq!(unsupplied.is_err_and(|it| it.to_string().contains("not been supplied")), share);
        packed.supply_textures(|name| Ok::<_, Error>(fs::read(path.with_file_name(name)).unwrap())).unwrap();
        for picture in [
            studio.picture_of(|scene, _| scene.load(&path)),
            studio.picture_of(|scene, _| scene.load_blob(&packed)),
            studio.picture_of(|scene, _| scene.load_blob(&loader::open(&path)?)),
            studio.picture_of(|scene, renderer| {
                scene.add_model(ModelLoader::new(scene, renderer)?.load(&path)?)
            }),
        ] {
            assert!(covered(&plain) > 3000 && difference(&plain, &picture.unwrap()) < 0.002);
        }
        let Some(name) = packed.texture_file(0) else { continue };
        fs::write(path.with_file_name(&name), packed.bytes()).unwrap();
        let wrong = Scene::new(&studio.gpu).load(&path).unwrap_err();
        fs::remove_file(path.with_file_name(&name)).unwrap();
        for error in
            [wrong, Scene::new(&studio.gpu).load(&path).unwrap_err(), loader::open(&path).unwrap_err()]
        {
            assert!(error.to_string().contains(&format!("model.wsg: its texture file {name}: ")), "{error}");
        }
    }
}

#[test]
fn pages_stream_from_a_compressed_blob() {
    let mut studio = Studio::new();
    let [plain, small] = [false, true].map(|compress| {
        let (_folder, path) =
            baked_folder("rock.glb", |it| (it.compress, it.clusters) = (Some(compress), Some(Clusters::On)));
        let mut scene = Scene::new(&studio.gpu);
        scene.set_cluster_pool_size(0);
        let model = scene.load(&path).unwrap();
        scene.set_cluster_pool_size(8 << 20);
        scene.set_lod_policy(LodPolicy::PixelError(0.01)).unwrap();
        scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
        scene.frame_all();
        let (picture, pool) = (studio.render(&mut scene), scene.cluster_pool());
        assert!(pool.pages > 1 && (pool.missing_pages, pool.damaged_pages) == (0, 0), "{pool:?}");
        (picture, studio.renderer.stats().drawn().triangles)
    });
    assert!(difference(&plain.0, &small.0) < 0.002 && plain.1 == small.1);
}

#[test]
fn a_kit_has_one_copy_of_its_texture_and_one_batch_until_a_material_is_edited() {
    let mut studio = Studio::new();
    let folders = [false, true].map(|share| baked_folder("vase.obj", |it| it.shared_textures = Some(share)));
    let textures = |gpu: &Gpu| {
        gpu.wait().unwrap();
        let report = gpu.device.generate_allocator_report().unwrap();
        report.allocations.iter().filter(|it| it.name.contains("texture's side")).count()
    };
    let mut scene = Scene::new(&studio.gpu);
    let mut add = |index: usize| {
        let model = scene.load(&folders[index % 2].1).unwrap();
        scene.spawn_model(model, Affine3A::from_translation(Vec3::X * index as f32)).unwrap();
        scene.frame_all();
        studio.render(&mut scene);
        let stats = studio.renderer.stats();
        (model, (stats.draw_calls, stats.material_switches, textures(&studio.gpu)))
    };
    let [first, second, .., last] = [0, 1, 2, 3, 4].map(&mut add);
    assert_eq!((first.1, first.1.2), (last.1, 1));

    let before = studio.render(&mut scene);
    let id = scene.model_materials(first.0).unwrap()[0];
    let mut material = scene.material(id).unwrap().clone();
    material.base_color = Vec4::new(0.0, 0.0, 0.0, 1.0);
    scene.set_material(id, material).unwrap();
    let edited = studio.render(&mut scene);
    assert!((0.1..0.3).contains(&difference(&before, &edited)), "{}", difference(&before, &edited));
    for model in [first.0, second.0] {
        scene.unload(model).unwrap();
    }
    let rest = studio.render(&mut scene);
    assert_eq!(studio.renderer.stats().draw_calls, first.1.0);
    let mut fresh = Scene::new(&studio.gpu);
    fresh.camera = scene.camera;
    let model = fresh.load(&folders[0].1).unwrap();
    for x in [2.0, 3.0, 4.0] {
        fresh.spawn_model(model, Affine3A::from_translation(Vec3::X * x)).unwrap();
    }
    assert_eq!(difference(&studio.render(&mut fresh), &rest), 0.0);
}
