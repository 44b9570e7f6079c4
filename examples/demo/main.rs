//! A ring of the primitives around a baked model, with shadows and a glowing sphere.
//!
//! `cargo run --example demo`. The wheel zooms, T tints the levels, B switches bloom, Escape quits.

use std::f32::consts::TAU;

use wsg_runtime::formats::Blob;
use wsg_runtime::prelude::*;
use wsg_runtime::winit::event::{KeyEvent, MouseScrollDelta, WindowEvent};
use wsg_runtime::winit::keyboard::{KeyCode, PhysicalKey};
use wsg_runtime::winit::window::Window;

const SHOWPIECE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata/models/showpiece.glb");
const LAMP_COLOR: Vec3 = Vec3::new(1.0, 0.55, 0.2);

struct Demo {
    lamp: Entity,
    seconds: f32,
    distance: f32,
}

fn main() -> anyhow::Result<()> {
    let mut app =
        AppBuilder::new().with_title("wsg demo").with_hdr().with_bloom(BloomConfig::default()).build()?;
    add_ring(&mut app.scene)?;
    add_model(&mut app.scene)?;
    let glow = app.scene.create_material(Material::new(Vec3::ZERO).with_emissive(LAMP_COLOR * 12.0))?;
    let lamp = app.scene.create_mesh("lamp", &shapes::icosphere(0.2, 3), glow)?;
    let lamp = app.scene.spawn(lamp, Affine3A::IDENTITY)?;
    Ok(app.run(Demo { lamp, seconds: 0.0, distance: 10.0 })?)
}

fn add_ring(scene: &mut Scene) -> Result<(), Error> {
    let paint = |color: [f32; 3]| Material::new(color).with_roughness(0.35);
    let metal = |color: [f32; 3]| Material::new(color).with_metallic(1.0).with_roughness(0.2);
    let ring = [
        ("cube", shapes::cube(1.0), paint([0.7, 0.1, 0.08]), 1),
        ("plane", shapes::plane(1.2, 1), paint([0.8, 0.7, 0.1]), 1),
        ("sphere", shapes::sphere(0.5, 48, 24), metal([0.9, 0.9, 0.92]), 3),
        ("icosphere", shapes::icosphere(0.5, 4), paint([0.08, 0.5, 0.15]), 3),
        ("cylinder", shapes::cylinder(0.4, 1.0, 64), paint([0.08, 0.25, 0.7]), 3),
        ("cone", shapes::cone(0.5, 1.0, 64), paint([0.45, 0.12, 0.6]), 3),
        ("torus", shapes::torus(0.45, 0.2, 64, 32), metal([1.0, 0.77, 0.34]), 3),
    ];
    let step = TAU / ring.len() as f32;
    for (index, (name, geometry, material, levels)) in ring.into_iter().enumerate() {
        let material = scene.create_material(material)?;
        let mesh = scene.create_mesh_with_lod(name, &geometry, material, levels)?;
        let outward = Affine3A::from_translation(Vec3::new(0.0, 0.5, 3.4));
        scene.spawn(mesh, Affine3A::from_rotation_y(index as f32 * step) * outward)?;
    }
    let slate = scene.create_material(Material::new([0.3, 0.31, 0.33]).with_roughness(0.8))?;
    let floor = scene.create_mesh("floor", &shapes::plane(11.0, 1), slate)?;
    scene.spawn(floor, Affine3A::IDENTITY).map(drop)
}

/// A game would bake ahead of time and call `scene.load`. Baking here saves the demo a step.
fn add_model(scene: &mut Scene) -> anyhow::Result<()> {
    let blob = Blob::open(wsg_bake::bake(SHOWPIECE, &Default::default())?.to_bytes()?)?;
    let model = scene.load_blob(&blob)?;
    let entity = scene.spawn_model(model, Affine3A::IDENTITY)?;
    let radius = scene.bounds_of(entity)?.map_or(1.0, |bounds| bounds.radius);
    Ok(scene.set_transform(entity, Affine3A::from_scale(Vec3::splat(1.7 / radius)))?)
}

impl AppHandler for Demo {
    fn update(&mut self, app: &mut App, seconds: f32) -> Result<(), Error> {
        self.seconds += seconds;
        let scene = &mut app.scene;
        let eye = Quat::from_rotation_y(self.seconds * 0.1) * Vec3::new(0.0, 0.45, 0.9) * self.distance;
        scene.camera = scene.camera.looking_at(eye, Vec3::Y * 0.6);
        scene.sun.shadow_distance = self.distance + 10.0;

        let position = Quat::from_rotation_y(self.seconds * -0.5) * Vec3::new(2.2, 1.9, 0.0);
        scene.point_lights.clear();
        scene.point_lights.push(PointLight::new(position, LAMP_COLOR, 6.0));
        scene.set_transform(self.lamp, Affine3A::from_translation(position))
    }

    fn window_event(&mut self, app: &mut App, _: &Window, event: &WindowEvent) {
        let mut config = app.renderer.config();
        match event {
            WindowEvent::MouseWheel { delta, .. } => {
                let notches = match delta {
                    MouseScrollDelta::LineDelta(_, lines) => *lines,
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / 40.0,
                };
                self.distance = (self.distance * 0.95_f32.powf(notches)).clamp(3.0, 300.0);
            }
            WindowEvent::KeyboardInput {
                event: KeyEvent { physical_key: PhysicalKey::Code(key), state, .. },
                ..
            } if state.is_pressed() => {
                match key {
                    KeyCode::KeyT => config.debug.level_tint ^= true,
                    KeyCode::KeyB => config.bloom = config.bloom.xor(Some(BloomConfig::default())),
                    KeyCode::Escape => app.exit(),
                    _ => {}
                }
                app.renderer.set_config(config).expect("tint and bloom work on any device");
            }
            _ => {}
        }
    }
}
