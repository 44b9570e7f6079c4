//! A scene with a renderer, blobs made on the spot, and ways to look at pictures.

use wsg_runtime::formats::{Blob, BlobBuilder, Node, PackedMesh};
use wsg_runtime::geometry::{Level, Precision, pack_mesh};
use wsg_runtime::prelude::*;
use wsg_runtime::{DebugDump, Image, wgpu};

pub struct Rig {
    pub gpu: Gpu,
    pub scene: Scene,
    pub renderer: Renderer,
    pub size: [u32; 2],
}

impl Rig {
    /// A black background, and neither shadows nor MSAA.
    pub fn new() -> Self {
        Self::on(Gpu::headless().unwrap())
    }

    /// On a device that was asked for less than the adapter has.
    pub fn limited(lessen: impl FnOnce(&mut wgpu::DeviceDescriptor)) -> Self {
        Self::on(limited_gpu(lessen))
    }

    fn on(gpu: Gpu) -> Self {
        let mut config = RendererConfig::default();
        (config.shadows, config.msaa) = (None, false);
        let mut scene = Scene::new(&gpu);
        scene.background = Vec3::ZERO;
        Self { renderer: Renderer::new(&gpu, config).unwrap(), scene, gpu, size: [128, 128] }
    }

    /// Looks straight at a square of side 2, in the dark.
    pub fn dark() -> Self {
        let mut rig = Self::new();
        rig.look_flat(2.0);
        (rig.scene.environment_intensity, rig.scene.sun.intensity, rig.scene.sun.color) =
            (0.0, 0.0, Vec3::ONE);
        rig
    }

    pub fn texel(&mut self, rgba: [u8; 4]) -> Option<wsg_runtime::MaterialTexture> {
        Some(self.scene.create_texture([1, 1], &rgba, false).unwrap().into())
    }

    pub fn configure(&mut self, change: impl FnOnce(&mut RendererConfig)) {
        let mut config = self.renderer.config();
        change(&mut config);
        self.renderer.set_config(config).unwrap();
    }

    pub fn with_shadows(mut self) -> Self {
        let mut shadows = ShadowConfig::default();
        shadows.resolution = 512;
        self.configure(|config| config.shadows = Some(shadows));
        self
    }

    pub fn try_render(&mut self) -> Result<Image, Error> {
        self.renderer.render_to_image(&mut self.scene, self.size[0], self.size[1])
    }

    pub fn render(&mut self) -> Image {
        self.try_render().unwrap()
    }

    /// A texture to draw to without reading it back.
    pub fn target(&self) -> wgpu::TextureView {
        self.texture(wgpu::TextureFormat::Rgba8UnormSrgb, [64, 64], |_| {}).create_view(&Default::default())
    }

    /// A texture to draw to and to read.
    pub fn texture(
        &self,
        format: wgpu::TextureFormat,
        [width, height]: [u32; 2],
        adjust: impl FnOnce(&mut wgpu::TextureDescriptor),
    ) -> wgpu::Texture {
        let mut descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
            view_formats: &[],
        };
        adjust(&mut descriptor);
        self.gpu.device.create_texture(&descriptor)
    }

    /// The light and the alpha of each pixel, from a frame of linear output. The width must be a multiple of 16.
    pub fn render_linear(&mut self) -> Vec<Vec4> {
        let texture = self.texture(wgpu::TextureFormat::Rgba32Float, self.size, |_| {});
        self.renderer.view_mut().output = wsg_runtime::Output::Linear;
        self.renderer.render(&mut self.scene, &texture.create_view(&Default::default())).unwrap();
        self.renderer.view_mut().output = Default::default();
        let buffer = &self.gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(self.size[0] * self.size[1] * 16),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::COPY_SRC,
            mapped_at_creation: false,
        });
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(self.size[0] * 16), ..Default::default() };
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer, layout },
            texture.size(),
        );
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.read_buffer(buffer, 0..buffer.size()).unwrap()
    }

    pub fn dump(&mut self) -> DebugDump {
        self.render();
        self.renderer.debug_dump(&self.scene).unwrap()
    }

    pub fn level_of(&mut self, entity: Entity) -> u32 {
        self.dump().levels[&entity]
    }

    pub fn look(&mut self, eye: impl Into<Vec3>, target: impl Into<Vec3>) {
        self.scene.camera = self.scene.camera.looking_at(eye.into(), target.into());
    }

    /// Looks down -Z at a square of `height` around the origin.
    pub fn look_flat(&mut self, height: f32) {
        self.scene.camera =
            Camera::default().with_projection(Projection::Orthographic { height, near: 0.0, far: 1e4 });
    }

    pub fn mesh(&mut self, geometry: &Geometry, material: Material) -> MeshId {
        let material = self.scene.create_material(material).unwrap();
        self.scene.create_mesh(&format!("{material:?}"), geometry, material).unwrap()
    }

    pub fn add(&mut self, geometry: &Geometry, material: Material, transform: Affine3A) -> Entity {
        let mesh = self.mesh(geometry, material);
        self.scene.spawn(mesh, transform).unwrap()
    }

    /// Loads [`ball_chain`].
    pub fn ball(&mut self) -> MeshId {
        let model = self.scene.load_blob(&blob_of([ball_chain()])).unwrap();
        self.scene.model_meshes(model).unwrap()[0]
    }

    /// The labels and sizes in KiB of what is in the device's memory now, wgpu's own staging aside.
    pub fn allocations(&self) -> Vec<(String, u64)> {
        self.gpu.wait().unwrap();
        let report = self.gpu.device.generate_allocator_report().expect("a backend that reports its memory");
        let own = report.allocations.into_iter().filter(|it| !it.name.starts_with("(wgpu"));
        let mut allocations: Vec<_> = own.map(|it| (it.name, it.size / 1024)).collect();
        allocations.sort();
        allocations
    }
}

pub fn limited_gpu(lessen: impl FnOnce(&mut wgpu::DeviceDescriptor)) -> Gpu {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let mut descriptor = Gpu::device_descriptor(&adapter);
    lessen(&mut descriptor);
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    Gpu::new(device, queue)
}

pub fn at(x: f32, y: f32, z: f32) -> Affine3A {
    Affine3A::from_translation(Vec3::new(x, y, z))
}

pub fn flat(color: impl Into<Vec3>) -> Material {
    Material::new(color).without_lighting()
}

/// A square that faces +Z, with its texture upright.
pub fn quad(side: f32) -> Geometry {
    let corners = [[0.0, 0.0], [0.0, 1.0], [1.0, 1.0], [1.0, 0.0]];
    let positions = corners.map(|[u, v]| [(u - 0.5) * side, (0.5 - v) * side, 0.0]);
    let mut quad = Geometry::new(positions.into(), vec![0, 1, 2, 0, 2, 3]);
    (quad.normals, quad.uv0) = (Some(vec![[0.0, 0.0, 1.0]; 4]), Some(corners.into()));
    quad
}

/// The switch errors of levels 1 and up of [`ball_chain`].
pub const BALL_ERRORS: [f32; 3] = [0.018, 0.066, 0.21];

/// A unit ball of 1280, 320, 80 and 20 triangles, which owes nothing to the decimator.
pub fn ball_chain() -> PackedMesh {
    let mut levels: Vec<_> =
        (0..4).rev().map(|splits| Level::new(vec![shapes::icosphere(1.0, splits)])).collect();
    for (level, error) in levels[1..].iter_mut().zip(BALL_ERRORS) {
        (level.error, level.switch_error) = (error, error);
    }
    pack_mesh(&levels, Precision::Exact).unwrap()
}

/// A mesh of one level.
pub fn packed(primitives: Vec<Geometry>, precision: Precision) -> PackedMesh {
    pack_mesh(&[Level::new(primitives)], precision).unwrap()
}

pub fn blob_of(meshes: impl IntoIterator<Item = PackedMesh>) -> Blob<Vec<u8>> {
    let mut builder = BlobBuilder::new();
    for (index, mesh) in meshes.into_iter().enumerate() {
        builder.add_mesh(&format!("mesh{index}"), mesh);
    }
    finish(&builder)
}

pub fn finish(builder: &BlobBuilder) -> Blob<Vec<u8>> {
    Blob::open(builder.to_bytes().unwrap()).unwrap()
}

/// Adds a node without a parent.
pub fn add_node(builder: &mut BlobBuilder, name: &str, mesh: Option<u32>, transform: Affine3A) -> u32 {
    let (name, parent_from_node) = (builder.add_name(name), transform.to_cols_array_2d());
    builder.add_node(Node { name, parent: None.into(), mesh: mesh.into(), parent_from_node })
}

/// Those of `count` seeded mutations of `blob` that still open.
pub fn damaged_copies(blob: &Blob<Vec<u8>>, count: usize) -> impl Iterator<Item = Blob<Vec<u8>>> {
    let tables = (blob.vertex_bytes().as_ptr().addr() - blob.bytes().as_ptr().addr()) / 4;
    let mut random = fastrand::Rng::with_seed(4);
    (0..count).filter_map(move |round| {
        let mut bytes = blob.bytes().to_vec();
        // Few changes in the tables, so that many blobs still open; many in the bulk data.
        let (words, changes) = if round % 4 == 0 { (tables..bytes.len() / 4, 300) } else { (0..tables, 2) };
        for _ in 0..changes {
            let values = [0, 1, 2, u32::MAX, f32::MAX.to_bits(), f32::NAN.to_bits(), random.u32(..)];
            let value = values[random.usize(..values.len())];
            bytes[random.usize(words.clone()) * 4..][..4].copy_from_slice(&value.to_le_bytes());
        }
        Blob::open(bytes).ok()
    })
}

pub fn pixel(image: &Image, x: u32, y: u32) -> [u8; 3] {
    let at = (y * image.width + x) as usize * 4;
    [image.rgba[at], image.rgba[at + 1], image.rgba[at + 2]]
}

pub fn centre(image: &Image) -> [u8; 3] {
    pixel(image, image.width / 2, image.height / 2)
}

pub fn pixels(image: &Image) -> impl Iterator<Item = (u32, u32, [u8; 3])> {
    (0..image.height).flat_map(move |y| (0..image.width).map(move |x| (x, y, pixel(image, x, y))))
}

/// The pixels that are not black.
pub fn covered(image: &Image) -> usize {
    pixels(image).filter(|it| it.2 != [0; 3]).count()
}

/// The pixels in which a channel differs by more than `slack`.
pub fn differing(a: &Image, b: &Image, slack: u8) -> usize {
    pixels(a).zip(pixels(b)).filter(|(a, b)| (0..3).any(|i| a.2[i].abs_diff(b.2[i]) > slack)).count()
}

pub fn linear(byte: u8) -> f32 {
    match f32::from(byte) / 255.0 {
        value @ ..0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    }
}

#[track_caller]
pub fn assert_color(pixel: [u8; 3], expected: [f32; 3]) {
    let shown = Vec3::from(pixel.map(linear));
    assert!(shown.abs_diff_eq(expected.into(), 0.012), "{shown} is not {expected:?}");
}

/// A point in the cube from -1 to 1.
pub fn random_point(random: &mut fastrand::Rng) -> Vec3 {
    Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0
}

pub fn random_rotation(random: &mut fastrand::Rng) -> Quat {
    Quat::from_scaled_axis(random_point(random) * 3.0)
}
