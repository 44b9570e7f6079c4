//! Odd sizes, empty scenes, and more than the device holds: a frame or a typed error.

use wsg_runtime::SpotLight;
use wsg_runtime::geometry::Precision;
use wsg_runtime::prelude::*;
use wsg_runtime::wgpu::{self, TextureFormat};

use crate::support::*;

#[test]
fn any_size_gives_a_frame_or_a_typed_error() {
    let mut rig = Rig::new().with_shadows();
    rig.configure(|config| *config = config.with_hdr().with_bloom(BloomConfig::default()));
    let wall = rig.add(&quad(10.0), flat([4.0, 0.0, 0.0]), Affine3A::IDENTITY);
    for msaa in [false, true] {
        rig.configure(|config| config.msaa = msaa);
        for size in [[1, 1], [4096, 1], [1, 4096], [2, 3], [333, 77]] {
            rig.size = size;
            let stretch = Vec3::new(size[0] as f32 / size[1] as f32, 1.0, 1.0);
            rig.scene.set_transform(wall, Affine3A::from_scale(stretch.max(Vec3::splat(0.01)))).unwrap();
            let image = rig.render();
            assert_eq!(([image.width, image.height], image.rgba.len() as u32), (size, size[0] * size[1] * 4));
            assert!(pixels(&image).all(|it| it.2[0] > 240), "{size:?}");
        }
    }
    for size in [[0, 0], [0, 5], [5, 0]] {
        rig.size = size;
        assert!(matches!(rig.try_render(), Err(Error::EmptyTarget { .. })));
    }
    rig.size = [1 << 20, 1];
    assert!(matches!(rig.try_render(), Err(Error::Limit { needed: 1048576, .. })));
}

#[test]
fn an_empty_scene_shows_its_background() {
    let mut rig = Rig::new().with_shadows();
    rig.scene.background = Vec3::new(0.2, 0.4, 0.6);
    let model = rig.scene.load_blob(&blob_of([])).unwrap();
    assert_color(centre(&rig.render()), [0.2, 0.4, 0.6]);
    rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    rig.scene.frame_all();
    assert_color(centre(&rig.render()), [0.2, 0.4, 0.6]);
    assert!(rig.dump().draws.is_empty());
}

#[test]
fn a_blob_past_the_devices_limits_is_refused_and_leaves_the_scene_whole() {
    let mut rig = Rig::limited(|it| it.required_limits.max_buffer_size = 4 << 20);
    rig.add(&quad(1.0), flat(Vec3::ONE), Affine3A::IDENTITY);
    let before = rig.render();
    let large = blob_of([packed(vec![shapes::plane(1.0, 400)], Precision::Exact)]);
    assert!(matches!(rig.scene.load_blob(&large), Err(Error::Limit { limit: 4194304, .. })));
    assert_eq!(rig.render(), before);

    let mut rig = Rig::limited(|it| it.required_limits.max_texture_dimension_2d = 256);
    let mut builder = wsg_runtime::formats::BlobBuilder::new();
    builder
        .add_texture("", wsg_runtime::formats::TextureFormat::Rgba8, [512, 1], vec![vec![0; 2048]])
        .unwrap();
    assert!(matches!(
        rig.scene.load_blob(&finish(&builder)),
        Err(Error::Limit { needed: 512, limit: 256, .. })
    ));
}

#[test]
fn wgpus_default_limits_and_the_required_features_are_enough() {
    let mut rig = Rig::limited(|it| {
        (it.required_limits, it.required_features) = (Default::default(), Gpu::REQUIRED_FEATURES)
    });
    let mut config = RendererConfig::default().with_hdr().with_bloom(BloomConfig::default());
    rig.renderer.set_config(config).unwrap();
    rig.add(&shapes::cube(1.0), Material::default().with_alpha(0.5), Affine3A::IDENTITY);
    assert!(covered(&rig.render()) > 500);
    assert_eq!(rig.renderer.stats().gpu_time, None);
    config.debug.wireframe = true;
    assert!(matches!(rig.renderer.set_config(config), Err(Error::Unsupported(_))));
}

#[test]
fn nonsense_settings_are_typed_errors() {
    let mut rig = Rig::new();
    let bloom = BloomConfig { radius: f32::NAN, ..Default::default() };
    assert!(matches!(
        rig.renderer.set_config(RendererConfig::default().with_bloom(bloom)),
        Err(Error::OutOfRange(_))
    ));
    rig.scene.camera.projection = Projection::Perspective { fov_y: 1.0, near: 0.0 };
    assert!(matches!(rig.try_render(), Err(Error::OutOfRange(_))));
    rig.scene.camera = Camera::default();
    rig.scene.sun.direction = Vec3::ZERO;
    assert!(matches!(rig.try_render(), Err(Error::OutOfRange(_))));
    assert!(matches!(rig.scene.create_texture([2, 2], &[0; 15], true), Err(Error::Count { .. })));
}

#[test]
fn an_applications_own_target_gets_the_same_colours() {
    let mut rig = Rig::new();
    rig.add(&shapes::icosphere(1.0, 2), Material::new([0.8, 0.3, 0.1]), Affine3A::IDENTITY);
    let expected = rig.render();
    let mut render = |format| {
        let texture = rig.texture(format, [128, 128], |_| {});
        rig.renderer.render(&mut rig.scene, &texture.create_view(&Default::default())).map(|()| texture)
    };
    let plain = render(TextureFormat::Rgba8Unorm).unwrap();
    assert!(render(TextureFormat::Rgba16Float).is_ok() && render(TextureFormat::Bgra8UnormSrgb).is_ok());
    assert!(matches!(render(TextureFormat::Depth32Float), Err(Error::BadTarget(_))));
    let floats = render(TextureFormat::Rgba16Float).unwrap();
    assert!(matches!(rig.gpu.read_image(&floats), Err(Error::Unreadable(_))));
    assert_eq!(differing(&rig.gpu.read_image(&plain).unwrap(), &expected, 1), 0);
}

#[test]
fn a_buffer_is_read_only_in_whole_words_inside_it() {
    let rig = Rig::new();
    let buffer = rig.scene.buffers().vertex_buffer();
    assert_eq!(rig.gpu.read_buffer::<u32>(buffer, 4..12).unwrap().len(), 2);
    for [start, end] in [[2, 8], [8, 4], [0, buffer.size() + 4]] {
        assert!(matches!(rig.gpu.read_buffer::<u8>(buffer, start..end), Err(Error::OutOfRange(_))));
    }
}

#[test]
fn a_device_below_the_default_limits_is_a_typed_error() {
    for limits in [wgpu::Limits::downlevel_defaults(), wgpu::Limits::downlevel_webgl2_defaults()] {
        let gpu = limited_gpu(|it| it.required_limits = limits);
        Scene::new(&gpu).create_material(Material::default()).unwrap();
        assert!(matches!(
            Renderer::new(&gpu, RendererConfig::default()),
            Err(Error::Limit { needed: 8, .. })
        ));
    }
}

#[test]
fn the_least_limits_that_are_accepted_are_enough() {
    let mut rig = Rig::limited(|it| {
        it.required_limits = wgpu::Limits {
            max_storage_buffers_per_shader_stage: 8,
            max_uniform_buffers_per_shader_stage: 2,
            max_storage_textures_per_shader_stage: 1,
            max_sampled_textures_per_shader_stage: 10,
            max_samplers_per_shader_stage: 10,
            max_bind_groups: 3,
            max_bindings_per_bind_group: 17,
            max_vertex_attributes: 6,
            max_inter_stage_shader_variables: 9,
            max_texture_array_layers: 6,
            max_compute_workgroup_size_y: 8,
            max_compute_workgroup_storage_size: 1024,
            max_uniform_buffer_binding_size: 2048,
            ..Default::default()
        }
    })
    .with_shadows();
    rig.configure(|config| *config = config.with_hdr().with_bloom(BloomConfig::default()));
    rig.add(&shapes::cube(1.0), Material::default().with_alpha(0.5).with_clearcoat(0.1), Affine3A::IDENTITY);
    rig.renderer.compile_pipelines(&rig.scene).unwrap();
    assert!(covered(&rig.render()) > 500);
}

#[test]
fn lights_that_are_not_numbers_are_typed_errors() {
    const NAN: f32 = f32::NAN;
    fn lamp(intensity: f32) -> PointLight {
        PointLight::new(Vec3::ZERO, Vec3::ONE, intensity)
    }
    let mistakes: [fn(&mut Scene); 11] = [
        |it| it.sun.color.x = NAN,
        |it| it.sun.intensity = f32::INFINITY,
        |it| it.point_lights.push(lamp(NAN)),
        |it| it.point_lights.push(PointLight::new(Vec3::NAN, Vec3::ONE, 1.0)),
        |it| it.spot_lights.push(SpotLight::new(lamp(NAN), Vec3::X, 1.0)),
        |it| it.spot_lights.push(SpotLight::new(lamp(1.0), Vec3::ZERO, 1.0)),
        |it| it.spot_lights.push(SpotLight::new(lamp(1.0), Vec3::X, NAN)),
        |it| it.spot_lights.push(SpotLight::new(lamp(1.0), Vec3::X, 4.0)),
        |it| it.environment_intensity = NAN,
        |it| it.model_light_intensity = NAN,
        |it| it.background.y = NAN,
    ];
    let mut rig = Rig::new();
    for (index, mistake) in mistakes.into_iter().enumerate() {
        rig.scene = Scene::new(&rig.gpu);
        mistake(&mut rig.scene);
        assert!(matches!(rig.try_render(), Err(Error::OutOfRange(_))), "mistake {index}");
    }
}

#[test]
fn materials_that_are_not_numbers_are_typed_errors() {
    const NAN: f32 = f32::NAN;
    let mistakes: [fn(&mut Material); 10] = [
        |it| it.base_color.w = NAN,
        |it| it.emissive.x = f32::INFINITY,
        |it| it.metallic = NAN,
        |it| it.roughness = NAN,
        |it| it.normal_scale = NAN,
        |it| it.occlusion_strength = NAN,
        |it| it.alpha_cutoff = NAN,
        |it| it.clearcoat_roughness = NAN,
        |it| it.normal_texture.iter_mut().for_each(|it| it.rotation = NAN),
        |it| it.normal_texture.iter_mut().for_each(|it| it.scale.x = NAN),
    ];
    let (mut rig, mut sound) = (Rig::new(), Material::default());
    sound.normal_texture = rig.texel([128; 4]);
    let id = rig.scene.create_material(sound.clone()).unwrap();
    for mistake in mistakes {
        let mut material = sound.clone();
        mistake(&mut material);
        assert!(
            matches!(rig.scene.create_material(material.clone()), Err(Error::OutOfRange(_))),
            "{material:?}"
        );
        assert!(matches!(rig.scene.set_material(id, material), Err(Error::OutOfRange(_))));
    }
    assert_eq!(*rig.scene.material(id).unwrap(), sound);
}
