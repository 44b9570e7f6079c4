//! The shape of a small light's halo, and how steady it is.

use std::f32::consts::TAU;

use wsg_runtime::glam::Vec2;
use wsg_runtime::prelude::*;
use wsg_runtime::wgpu;

use super::{in_pixels, without_bloom};
use crate::support::*;

/// A grey below the threshold, on which the tone curve is linear for a glow of up to 0.6.
const BACKDROP: f32 = 0.125;

/// The glow over [`BACKDROP`] in each pixel, without the rounding of 8 bits.
struct Glow {
    width: usize,
    values: Vec<f32>,
}

impl Glow {
    /// The width must be a multiple of 16.
    fn render(rig: &mut Rig) -> Self {
        let ([width, height], device) = (rig.size, &rig.gpu.device);
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba32Float,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        let buffer = &device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(16 * width * height),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::COPY_SRC,
            mapped_at_creation: false,
        });
        rig.scene.background = Vec3::splat(BACKDROP);
        rig.renderer.render(&mut rig.scene, &texture.create_view(&Default::default())).unwrap();
        let mut encoder = device.create_command_encoder(&Default::default());
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(16 * width), ..Default::default() };
        let destination = wgpu::TexelCopyBufferInfo { buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        rig.gpu.queue.submit([encoder.finish()]);
        let pixels: Vec<[f32; 4]> = rig.gpu.read_buffer(buffer, 0..buffer.size()).unwrap();
        // The tone curve takes off 0.04.
        Self { width: width as usize, values: pixels.iter().map(|it| it[1] + 0.04 - BACKDROP).collect() }
    }

    /// Bilinear, at a position in pixels.
    fn at(&self, position: Vec2) -> f32 {
        let (corner, share) = ((position - 0.5).floor(), (position - 0.5).fract());
        let row = |dy: usize| {
            let left = (corner.y as usize + dy) * self.width + corner.x as usize;
            self.values[left] * (1.0 - share.x) + self.values[left + 1] * share.x
        };
        row(0) * (1.0 - share.y) + row(1) * share.y
    }
}

#[test]
fn the_halo_is_round_and_follows_its_equation_at_any_strength_size_and_radius() {
    let cases = [
        ([640, 360], 4.0, 300.0),
        ([400, 1080], 4.0, 20_000.0),
        ([1008, 251], 8.0, 1e9),
        ([480, 480], 2.0, 2e4),
    ];
    for (size, radius, strength) in cases {
        let (mut rig, picture) = (in_pixels(size), Vec2::from(size.map(|side| side as f32)));
        let center = (picture / 2.0).floor() + Vec2::new(7.0, -3.0);
        let offset = center - picture / 2.0;
        rig.add(&quad(4.0), flat([strength; 3]), at(offset.x, -offset.y, 0.0));
        // The renderer limits light to 60,000.
        let (energy, core) = (16.0 * f32::min(strength, 60_000.0), 2.5 * radius * picture.y / 1080.0);
        for distance in [14.0, 33.0, 0.4 * picture.min_element()] {
            let expected = energy * core / (TAU * f32::hypot(core, distance).powi(3));
            let config = BloomConfig { threshold: 1.0, intensity: 0.3 / expected, radius };
            rig.configure(|it| it.bloom = Some(config));
            let glow = Glow::render(&mut rig);
            let ring =
                (0..16).map(|step| glow.at(center + distance * Vec2::from_angle(step as f32 * TAU / 16.0)));
            let (least, most) = (ring.clone().fold(f32::MAX, f32::min), ring.fold(0.0, f32::max));
            let case = format!("{size:?} at {distance}: {least} to {most}");
            assert!(most / least < 1.05 && least > 0.3 * 0.85 && most < 0.3 * 1.15, "{case}");
        }
    }
}

/// Squares of `side` in one mesh, 8 pixels apart and at 64 different places within their pixels.
fn sparks(side: f32) -> Geometry {
    let (square, mut all) = (quad(side), Geometry::default());
    for index in 0..64 {
        let center =
            (Vec3::new((index % 8) as f32, (index / 8) as f32, 0.0) - Vec3::new(4.0, 4.0, 0.0)) * 8.125;
        all.indices.extend(square.indices.iter().map(|corner| corner + 4 * index));
        all.positions.extend(square.positions.iter().map(|&corner| (center + Vec3::from(corner)).to_array()));
    }
    all
}

#[test]
fn lights_that_can_slip_between_samples_have_no_halo() {
    for msaa in [false, true] {
        let mut rig = in_pixels([96, 96]);
        rig.configure(|config| config.msaa = msaa);
        rig.add(&sparks(0.7), flat([20_000.0; 3]), Affine3A::IDENTITY);
        let image = rig.render();
        assert!(covered(&image) > 20);
        assert_eq!(image, without_bloom(&mut rig));
    }
}

#[test]
fn a_small_moving_light_keeps_its_glow() {
    let mut rig = in_pixels([96, 96]);
    rig.configure(|config| config.msaa = true);
    let wire = Affine3A::from_scale(Vec3::new(1.0, 12.0, 1.0));
    for (side, stretch) in
        [(1.5, Affine3A::IDENTITY), (2.0, Affine3A::IDENTITY), (3.0, Affine3A::IDENTITY), (1.0, wire)]
    {
        // A corner far behind the light keeps the mesh from counting as small.
        let mut light = quad(side);
        light.positions.extend([[0.0, 0.0, -50.0]; 3]);
        light.indices.extend(4..7);
        (light.normals, light.uv0) = (None, None);
        let entity = rig.add(&light, flat([20_000.0; 3]), stretch);
        let glows = (0..16).map(|step| {
            let shift = Vec2::new(step as f32 / 8.0, (step * 5 % 16) as f32 / 8.0) + 0.03;
            rig.scene.set_transform(entity, at(shift.x, shift.y, 0.0) * stretch).unwrap();
            Glow::render(&mut rig).at(Vec2::new(88.0 + shift.x, 48.0 - shift.y))
        });
        let glows: Vec<f32> = glows.collect();
        assert!(glows.iter().all(|&a| a > 0.01 && glows.iter().all(|&b| a < 2.0 * b)), "{side}: {glows:?}");
        rig.scene.remove(entity).unwrap();
    }
}
