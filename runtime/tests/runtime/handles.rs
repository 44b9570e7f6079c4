//! Handles, scenes and textures that are used where they do not belong.

use wsg_runtime::formats::{self, BlobBuilder, TextureFormat};
use wsg_runtime::prelude::*;
use wsg_runtime::{Environment, ModelLoader, wgpu};

use crate::support::*;

#[test]
fn a_handle_of_one_scene_does_nothing_in_another() {
    let gpu = Gpu::headless().unwrap();
    let fill = |scene: &mut Scene| {
        let model = scene.load_blob(&blob_of([ball_chain()])).unwrap();
        let texture = scene.create_texture([1, 1], &[255; 4], true).unwrap();
        let material = scene.create_material(Material::default()).unwrap();
        let mesh = scene.create_mesh("quad", &quad(1.0), material).unwrap();
        (model, texture, material, mesh, scene.spawn(mesh, Affine3A::IDENTITY).unwrap())
    };
    let (model, texture, material, mesh, entity) = fill(&mut Scene::new(&gpu));
    let mut scene = Scene::new(&gpu);
    let (.., own_entity) = fill(&mut scene);
    let mut textured = Material::default();
    textured.base_color_texture = Some(texture.into());
    let attempts = [
        scene.unload(model),
        scene.spawn_model(model, Affine3A::IDENTITY).map(drop),
        scene.remove_texture(texture),
        scene.create_material(textured).map(drop),
        scene.set_mesh_material("quad", material),
        scene.remove_mesh(mesh),
        scene.set_transform(entity, at(1.0, 0.0, 0.0)),
        scene.set_transforms(&[entity], |_| at(1.0, 0.0, 0.0)),
        scene.remove(entity),
    ];
    assert!(attempts.iter().all(|it| matches!(it, Err(Error::OtherScene(_)))), "{attempts:?}");
    assert!(!scene.contains(entity) && scene.transform(own_entity).unwrap() == Affine3A::IDENTITY);
}

#[test]
fn what_was_made_on_another_device_is_refused() {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let [first, sibling] = [(); 2].map(|()| {
        let (device, queue) =
            pollster::block_on(adapter.request_device(&Gpu::device_descriptor(&adapter))).unwrap();
        Gpu::new(device, queue)
    });
    let mut renderer = Renderer::new(&first, RendererConfig::default()).unwrap();
    let loader = ModelLoader::new(&Scene::new(&first), &renderer).unwrap();
    let environment = Environment::from_equirectangular(&first, [1, 1], &[1.0; 3]).unwrap();
    // The first device of another instance compares equal to this one's.
    for other in [sibling, Gpu::headless().unwrap()] {
        let mut scene = Scene::new(&other);
        let attempts = [
            renderer.render_to_image(&mut scene, 8, 8).map(drop),
            ModelLoader::new(&scene, &renderer).map(drop),
            scene.add_model(loader.load_blob(&blob_of([])).unwrap()).map(drop),
            scene.set_environment(Some(environment.clone())),
        ];
        assert!(attempts.iter().all(|it| matches!(it, Err(Error::OtherDevice(_)))), "{attempts:?}");
    }
    let wrapped_again = Gpu::new(first.device.clone(), first.queue.clone());
    renderer.render_to_image(&mut Scene::new(&wrapped_again), 8, 8).unwrap();
}

#[test]
fn a_material_keeps_the_texture_that_it_borrowed_from_an_unloaded_model() {
    let (mut rig, mut builder) = (Rig::dark(), BlobBuilder::new());
    let mut record = formats::Material::default();
    record.base_color_texture.texture =
        builder.add_texture("", TextureFormat::Rgba8, [1, 1], vec![vec![0, 255, 255, 255]]).unwrap().into();
    builder.add_material(record);
    let model = rig.scene.load_blob(&finish(&builder)).unwrap();
    let lent =
        rig.scene.material(rig.scene.model_materials(model).unwrap()[0]).unwrap().clone().without_lighting();
    let borrower = rig.scene.create_material(lent.clone()).unwrap();
    let mesh = rig.scene.create_mesh("quad", &quad(2.0), borrower).unwrap();
    rig.scene.spawn(mesh, Affine3A::IDENTITY).unwrap();
    rig.scene.unload(model).unwrap();

    let mut changed = rig.scene.material(borrower).unwrap().clone();
    changed.base_color.z = 0.0;
    rig.scene.set_material(borrower, changed).unwrap();
    assert_eq!(centre(&rig.render()), [0, 255, 0]);
    rig.scene.set_material(borrower, Material::default()).unwrap();
    assert!(matches!(rig.scene.create_material(lent), Err(Error::Stale("texture"))));
}

#[test]
fn a_material_keeps_a_texture_that_was_removed() {
    let (mut rig, mut material) = (Rig::new(), Material::default());
    material.emissive_texture = rig.texel([255; 4]);
    let (id, texture) =
        (rig.scene.create_material(material.clone()).unwrap(), material.emissive_texture.unwrap().texture);
    rig.scene.remove_texture(texture).unwrap();
    assert!(matches!(rig.scene.remove_texture(texture), Err(Error::Stale(_))));
    rig.scene.set_material(id, material.clone().with_roughness(0.1)).unwrap();
    rig.scene.remove_material(id).unwrap();
    assert!(matches!(rig.scene.create_material(material), Err(Error::Stale("texture"))));
}
