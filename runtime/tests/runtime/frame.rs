//! Drawing inside a frame, and the targets that a frame can go to.

use wsg_runtime::prelude::*;
use wsg_runtime::wgpu::{self, TextureFormat};
use wsg_runtime::{Frame, Image, PassFormat, View};

use crate::support::*;

/// Covers a pass at a depth, with the colour that a WGSL expression gives.
fn cover(gpu: &Gpu, format: PassFormat, depth: Option<f32>, color: &str) -> wgpu::RenderPipeline {
    let depth_type = if format.samples > 1 { "texture_depth_multisampled_2d" } else { "texture_depth_2d" };
    let source = format!(
        "@group(0) @binding(0) var depth: {depth_type};
        @vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {{
            return vec4f(vec2f(vec2u(corner & 1u, corner >> 1u)) * 4.0 - 1.0, {:?}, 1.0);
        }}
        @fragment fn paint(@builtin(position) pixel: vec4f) -> @location(0) vec4f {{ return {color}; }}",
        depth.unwrap_or(0.0)
    );
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let module = &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let blend = Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
    gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: depth.map(|_| format.depth_state(false)),
        multisample: depth.map(|_| format.multisample_state()).unwrap_or_default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(wgpu::ColorTargetState { blend, ..format.color.into() })],
        }),
        multiview_mask: None,
        cache: None,
    })
}

fn draw(pass: &mut wgpu::RenderPass, pipeline: &wgpu::RenderPipeline) {
    pass.set_pipeline(pipeline);
    pass.draw(0..3, 0..1);
}

/// The picture of a frame in which `stages` has been called.
fn staged(rig: &mut Rig, stages: impl FnOnce(&Gpu, &mut Frame, &mut wgpu::CommandEncoder)) -> Image {
    let (target, mut view) = (rig.texture(TextureFormat::Rgba8UnormSrgb, rig.size, |_| {}), View::new());
    let mut encoder = rig.gpu.device.create_command_encoder(&Default::default());
    let mut frame =
        rig.renderer.prepare(&mut rig.scene, &mut view, &target.create_view(&Default::default())).unwrap();
    stages(&rig.gpu, &mut frame, &mut encoder);
    frame.finish(&mut encoder).unwrap();
    rig.gpu.queue.submit([encoder.finish()]);
    rig.gpu.read_image(&target).unwrap()
}

/// A red wall over the left half, and a green pane over the top half. The camera's depths run from 1 at z = 5
/// to 0 at z = -5.
fn wall_and_pane() -> Rig {
    let mut rig = Rig::new();
    rig.scene.camera.projection = Projection::Orthographic { height: 2.0, near: 0.0, far: 10.0 };
    rig.add(&quad(2.0), flat(Vec3::X), at(-1.0, 0.0, 0.0));
    rig.add(&quad(2.0), flat(Vec3::Y).with_alpha(0.5), at(0.0, 1.0, 1.0));
    rig
}

#[test]
fn a_caller_draws_between_the_stages_against_the_depth() {
    let mut rig = wall_and_pane();
    for (msaa, occlusion) in [(false, true), (true, true), (true, false)] {
        rig.configure(|config| (config.msaa, config.culling.occlusion) = (msaa, occlusion));
        let image = staged(&mut rig, |gpu, frame, encoder| {
            let sky = cover(gpu, frame.pass_format(), Some(0.0), "vec4f(0.0, 0.0, 1.0, 1.0)");
            let mist = cover(gpu, frame.pass_format(), Some(0.4), "vec4f(0.25, 0.0, 0.0, 0.5)");
            let mut pass = frame.draw_opaque(encoder).unwrap();
            draw(&mut pass, &sky);
            pass.set_scissor_rect(0, 0, 1, 1);
            frame.draw_blended(&mut pass).unwrap();
            draw(&mut pass, &mist);
        });
        assert_color(pixel(&image, 32, 96), [1.0, 0.0, 0.0]);
        assert_color(pixel(&image, 32, 32), [0.5, 0.5, 0.0]);
        assert_color(pixel(&image, 96, 96), [0.25, 0.0, 0.5]);
        assert_color(pixel(&image, 96, 32), [0.25, 0.25, 0.25]);
    }
}

#[test]
fn finishing_does_the_stages_that_were_left_out() {
    let mut rig = wall_and_pane();
    rig.configure(|config| config.msaa = true);
    let whole = rig.render();
    assert_eq!(staged(&mut rig, |_, _, _| {}), whole);
    assert_eq!(staged(&mut rig, |_, frame, encoder| drop(frame.draw_opaque(encoder).unwrap())), whole);
    let out_of_order = staged(&mut rig, |_, frame, encoder| {
        assert!(matches!(frame.begin_pass(encoder), Err(Error::StageOrder(_))));
        let mut pass = frame.draw_opaque(encoder).unwrap();
        frame.draw_blended(&mut pass).unwrap();
        assert!(matches!(frame.draw_blended(&mut pass), Err(Error::StageOrder(_))));
        drop(pass);
        assert!(matches!(frame.draw_opaque(encoder), Err(Error::StageOrder(_))));
    });
    assert_eq!(out_of_order, whole);
}

#[test]
fn a_pass_can_read_the_depth_that_it_is_tested_against() {
    let mut rig = wall_and_pane();
    for msaa in [false, true] {
        rig.configure(|config| config.msaa = msaa);
        let image = staged(&mut rig, |gpu, frame, encoder| {
            let color = "vec4f(0.0, 0.0, textureLoad(depth, vec2u(pixel.xy), 0), 1.0)";
            let pipeline = cover(gpu, frame.pass_format(), Some(1.0), color);
            let depth = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &[wgpu::BindGroupEntry {
                    binding: 0,
                    resource: wgpu::BindingResource::TextureView(frame.depth_view()),
                }],
            });
            frame.draw_opaque(encoder).unwrap();
            let mut pass = frame.begin_pass_reading_depth(encoder).unwrap();
            pass.set_bind_group(0, &depth, &[]);
            draw(&mut pass, &pipeline);
        });
        assert_color(pixel(&image, 32, 96), [0.0, 0.0, 0.5]);
        assert_color(pixel(&image, 96, 96), [0.0; 3]);
    }
}

#[test]
fn what_a_caller_draws_blooms() {
    let mut rig = Rig::new();
    rig.configure(|config| {
        (*config, config.msaa) = (config.with_hdr().with_bloom(BloomConfig::default()), true)
    });
    for is_in_a_pass_of_its_own in [false, true] {
        let image = staged(&mut rig, |gpu, frame, encoder| {
            let depth = (!is_in_a_pass_of_its_own).then_some(0.5);
            let flare = cover(gpu, frame.pass_format(), depth, "vec4f(50.0, 0.0, 0.0, 1.0)");
            let mut pass = frame.draw_opaque(encoder).unwrap();
            frame.draw_blended(&mut pass).unwrap();
            if is_in_a_pass_of_its_own {
                drop(pass);
                let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
                let color = wgpu::RenderPassColorAttachment {
                    view: frame.color_view(),
                    depth_slice: None,
                    resolve_target: None,
                    ops,
                };
                pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                    color_attachments: &[Some(color)],
                    ..Default::default()
                });
            }
            pass.set_scissor_rect(60, 60, 8, 8);
            draw(&mut pass, &flare);
        });
        assert!(covered(&image) > 4 * 64 && pixel(&image, 57, 64)[0] > 100, "{:?}", pixel(&image, 57, 64));
    }
}

#[test]
fn frames_that_are_never_submitted_do_no_harm() {
    let (mut rig, mut view) = (wall_and_pane(), View::new());
    let target = rig.target();
    for submits in (0..20).map(|frame| frame == 19) {
        view.request_pick([8, 56]);
        let mut encoder = rig.gpu.device.create_command_encoder(&Default::default());
        rig.renderer.prepare(&mut rig.scene, &mut view, &target).unwrap().finish(&mut encoder).unwrap();
        rig.gpu.queue.submit(submits.then(|| encoder.finish()));
    }
    let stats = view.wait_for_stats().unwrap();
    assert_eq!((stats.measured_frame, stats.drawn().instances), (20, 2));
    assert!(view.take_pick().unwrap().entity.is_some());
}

#[test]
fn linear_output_keeps_light_above_one_and_alpha() {
    let mut rig = Rig::dark();
    rig.scene.background = Vec3::splat(0.25);
    rig.add(&quad(2.0), flat([40.0, 2.0, 0.0]), at(-1.0, 0.0, 0.0));
    rig.add(&quad(2.0), flat([0.0, 0.0, 8.0]).with_alpha(0.5), at(0.0, 1.0, 1.0));
    let quarters = |rig: &mut Rig| {
        let light = rig.render_linear();
        [(32, 96), (32, 32), (96, 32), (96, 96)].map(|(x, y)| light[y * 128 + x].to_array())
    };
    let opaque =
        [[40.0, 2.0, 0.0, 1.0], [20.0, 1.0, 4.0, 1.0], [0.125, 0.125, 4.125, 1.0], [0.25, 0.25, 0.25, 1.0]];
    assert_eq!(quarters(&mut rig), opaque);
    rig.configure(|config| (*config, config.msaa) = (config.with_hdr(), true));
    rig.renderer.view_mut().transparent = true;
    assert_eq!(quarters(&mut rig), [opaque[0], opaque[1], [0.0, 0.0, 4.0, 0.5], [0.0; 4]]);
}

#[test]
fn a_view_may_differ_from_its_texture_in_srgb_mip_and_layer() {
    let mut rig = Rig::new();
    rig.add(&shapes::icosphere(1.0, 2), Material::new([0.8, 0.3, 0.1]), Affine3A::IDENTITY);
    let expected = rig.render();
    const BOTH: [TextureFormat; 2] = [TextureFormat::Rgba8Unorm, TextureFormat::Rgba8UnormSrgb];
    for (format, view_format) in
        BOTH.into_iter().flat_map(|format| BOTH.map(|view_format| (format, Some(view_format))))
    {
        let texture = rig.texture(format, [128, 128], |it| it.view_formats = &BOTH);
        let view =
            texture.create_view(&wgpu::TextureViewDescriptor { format: view_format, ..Default::default() });
        rig.renderer.render(&mut rig.scene, &view).unwrap();
        assert_eq!(
            differing(&rig.gpu.read_image(&texture).unwrap(), &expected, 1),
            0,
            "{format:?} as {view_format:?}"
        );
    }

    let array =
        rig.texture(BOTH[1], [256, 256], |it| (it.mip_level_count, it.size.depth_or_array_layers) = (3, 2));
    let view = |mip_level_count, array_layer_count| {
        let (base_mip_level, dimension) = (1, Some(wgpu::TextureViewDimension::D2Array));
        array.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level,
            mip_level_count,
            array_layer_count,
            dimension,
            ..Default::default()
        })
    };
    for bad in [view(None, Some(1)), view(Some(1), None)] {
        assert!(matches!(rig.renderer.render(&mut rig.scene, &bad), Err(Error::BadView)));
    }
    rig.renderer.render(&mut rig.scene, &view(Some(1), Some(1))).unwrap();
    let copy = rig.texture(BOTH[1], [128, 128], |it| it.usage |= wgpu::TextureUsages::COPY_DST);
    let mut encoder = rig.gpu.device.create_command_encoder(&Default::default());
    encoder.copy_texture_to_texture(
        wgpu::TexelCopyTextureInfo { mip_level: 1, ..array.as_image_copy() },
        copy.as_image_copy(),
        copy.size(),
    );
    rig.gpu.queue.submit([encoder.finish()]);
    assert_eq!(rig.gpu.read_image(&copy).unwrap(), expected);
}
