//! From source files through the baker to pictures.

mod corpus;
mod frozen;
mod layers;
mod mips;
mod shipping;

use std::path::{Path, PathBuf};

use wsg_bake::{Levels, Options, Textures};
use wsg_runtime::formats::Blob;
use wsg_runtime::prelude::*;
use wsg_runtime::{Culling, Image};

const SIDE: u32 = 192;

fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/models").join(name)
}

fn bake(path: &Path, change: impl FnOnce(&mut wsg_bake::Settings)) -> Result<Blob<Vec<u8>>, wsg_bake::Error> {
    let mut options = Options::default();
    options.settings.levels = Some(Levels::Count(3));
    change(&mut options.settings);
    Ok(Blob::open(wsg_bake::bake(path, &options)?.to_bytes()?).unwrap())
}

/// One renderer for many models, so that its pipelines are compiled once.
struct Studio {
    gpu: Gpu,
    renderer: Renderer,
}

impl Studio {
    fn new() -> Self {
        let (gpu, mut config) = (Gpu::headless().unwrap(), RendererConfig::default().with_hdr());
        config.shadows.iter_mut().for_each(|shadows| shadows.resolution = 256);
        // Small parts count too.
        config.culling = Culling::NONE;
        Self { renderer: Renderer::new(&gpu, config).unwrap(), gpu }
    }

    /// The model against magenta, seen along `direction`.
    fn scene(&self, blob: &Blob<Vec<u8>>, direction: Vec3) -> (Scene, Entity) {
        let mut scene = Scene::new(&self.gpu);
        let model = scene.load_blob(blob).unwrap();
        let entity = scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
        (scene.background, scene.camera) =
            (Vec3::new(1.0, 0.0, 1.0), scene.camera.looking_at(Vec3::ZERO, direction));
        scene.frame_all();
        (scene, entity)
    }

    fn render(&mut self, scene: &mut Scene) -> Image {
        self.renderer.render_to_image(scene, SIDE, SIDE).unwrap()
    }

    fn picture(&mut self, blob: &Blob<Vec<u8>>, level: u32) -> Image {
        let (mut scene, entity) = self.scene(blob, Vec3::new(-0.4, -0.3, -0.85));
        scene.set_forced_level(entity, Some(level)).unwrap();
        self.render(&mut scene)
    }
}

/// The pixels that are not the background.
fn covered(image: &Image) -> usize {
    image.rgba.chunks(4).filter(|&pixel| pixel != &image.rgba[..4]).count()
}

/// The pixels that differ clearly, as a share of those that `a` covers.
fn difference(a: &Image, b: &Image) -> f32 {
    let differs = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 24);
    a.rgba.chunks(4).zip(b.rgba.chunks(4)).filter(differs).count() as f32 / covered(a) as f32
}

#[test]
fn the_showpiece_looks_the_same_quantized_uncompressed_and_at_its_first_levels() {
    let (mut studio, path) = (Studio::new(), testdata("showpiece.glb"));
    let blob = bake(&path, |_| {}).unwrap();
    let plain = studio.picture(&blob, 0);
    assert!(covered(&plain) > 3000);
    let quantized = bake(&path, |it| it.quantize = Some(true)).unwrap();
    let uncompressed = bake(&path, |it| it.textures = Some(Textures::Rgba)).unwrap();
    for (blob, level, allowed) in
        [(&quantized, 0, 0.005), (&uncompressed, 0, 0.005), (&blob, 1, 0.05), (&blob, 2, 0.1)]
    {
        let difference = difference(&plain, &studio.picture(blob, level));
        assert!(difference < allowed, "{difference} at level {level}");
    }
}
