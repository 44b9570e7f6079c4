//! The scene: a wet lane with lamps, between grass and firs. All of it is generated here.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use fastrand::Rng;
use wsg_runtime::formats::Wrap;
use wsg_runtime::prelude::*;
use wsg_runtime::{Environment, MaterialTexture, SpotLight};

pub const TO_SUN: Vec3 = Vec3::new(-0.02, 0.075, -1.0);
const LAMP_COLOR: Vec3 = Vec3::new(1.0, 0.62, 0.28);
const LANE_WIDTH: f32 = 4.0;

pub fn build(gpu: &Gpu, scene: &mut Scene) -> Result<(), Error> {
    scene.set_environment(Some(environment(gpu)?))?;
    (scene.sun.direction, scene.sun.color, scene.sun.intensity) = (-TO_SUN, Vec3::new(1.0, 0.42, 0.16), 2.0);
    let mut random = Rng::with_seed(3);
    add_ground(scene)?;
    add_lamps(scene)?;
    add_firs(scene, &mut random)?;
    add_grass(scene, &mut random)?;
    add_sculpture(scene)
}

/// The gradient of `sky_fragment` in effects.wgsl, over dark land.
fn sky_light(direction: Vec3) -> Vec3 {
    let sunward = direction.dot(TO_SUN.normalize()) * 0.5 + 0.5;
    let horizon = Vec3::new(0.16, 0.1, 0.2).lerp(Vec3::new(1.0, 0.36, 0.12), sunward.powi(8));
    let sky = Vec3::new(0.025, 0.04, 0.12).lerp(horizon, (-6.0 * direction.y.max(0.0)).exp());
    if direction.y < 0.0 { Vec3::splat(0.02) } else { sky }
}

fn environment(gpu: &Gpu) -> Result<Environment, Error> {
    let texel = |index: u32| {
        let [across, down] = [index % 256, index / 256].map(|it| (it as f32 + 0.5) / 128.0 * PI);
        // Twice the sky's light, as an eye that has adapted would see.
        (sky_light(Vec3::new(-across.sin() * down.sin(), down.cos(), across.cos() * down.sin())) * 2.0)
            .to_array()
    };
    Environment::from_equirectangular(gpu, [256, 128], &(0..256 * 128).flat_map(texel).collect::<Vec<_>>())
}

fn mesh(scene: &mut Scene, id: &str, geometry: &Geometry, material: Material) -> Result<MeshId, Error> {
    let material = scene.create_material(material)?;
    scene.create_mesh(id, geometry, material)
}

fn at(position: Vec3) -> Affine3A {
    Affine3A::from_translation(position)
}

fn add_ground(scene: &mut Scene) -> Result<(), Error> {
    let meadow = mesh(
        scene,
        "meadow",
        &shapes::plane(600.0, 8),
        Material::new([0.07, 0.13, 0.04]).with_roughness(1.0),
    )?;
    scene.spawn(meadow, at(Vec3::Y * -0.02))?;
    let wet_stone = Material::new([0.2, 0.19, 0.19]).with_roughness(0.55);
    let slab = mesh(scene, "slab", &shapes::cube(0.95), wet_stone)?;
    let mut random = Rng::with_seed(1);
    for cell in 0..4 * 160 {
        let position =
            Vec3::new((cell % 4) as f32 - 1.5, -0.45 + random.f32() * 0.01, 30.0 - (cell / 4) as f32);
        let slab = scene.spawn(slab, at(position))?;
        scene.set_tint(slab, Vec3::splat(0.65 + 0.5 * random.f32()).extend(1.0))?;
    }
    Ok(())
}

fn add_lamps(scene: &mut Scene) -> Result<(), Error> {
    let iron = Material::new([0.05; 3]).with_metallic(1.0).with_roughness(0.45);
    let post = mesh(scene, "post", &shapes::cylinder(0.045, 3.0, 12), iron.clone())?;
    let cap = mesh(scene, "cap", &shapes::cone(0.3, 0.16, 16), iron)?;
    let bulb = mesh(
        scene,
        "bulb",
        &shapes::icosphere(0.07, 2),
        Material::new(Vec3::ZERO).with_emissive(LAMP_COLOR * 150.0),
    )?;
    let globe = mesh(
        scene,
        "globe",
        &shapes::icosphere(0.2, 3),
        Material::new(LAMP_COLOR).with_roughness(0.1).with_alpha(0.25),
    )?;
    for index in 0..24 {
        let side = if index % 2 == 0 { 1.0 } else { -1.0 };
        let foot = Vec3::new(side * (LANE_WIDTH / 2.0 + 0.25), 0.0, 13.0 - index as f32 * 5.5);
        for (part, height) in [(post, 1.5), (bulb, 3.18), (globe, 3.18), (cap, 3.42)] {
            scene.spawn(part, at(foot + Vec3::Y * height))?;
        }
        let mut light = PointLight::new(foot + Vec3::Y * 3.1, LAMP_COLOR, 55.0);
        light.range = 9.0;
        let mut spot = SpotLight::new(light, Vec3::NEG_Y, 1.25);
        spot.inner_angle = 0.3;
        scene.spot_lights.push(spot);
    }
    Ok(())
}

/// A point of the meadow from `near` to `far` beside the lane, and up to `length` along it.
fn beside_the_lane(random: &mut Rng, [near, far]: [f32; 2], length: f32) -> Vec3 {
    let aside = LANE_WIDTH / 2.0 + near + (far - near) * random.f32().powi(2);
    Vec3::new(if random.bool() { aside } else { -aside }, 0.0, 25.0 - length * random.f32())
}

fn add_firs(scene: &mut Scene, random: &mut Rng) -> Result<(), Error> {
    let trunk = mesh(
        scene,
        "trunk",
        &shapes::cylinder(0.12, 1.6, 8),
        Material::new([0.12, 0.07, 0.04]).with_roughness(1.0),
    )?;
    let boughs = mesh(
        scene,
        "boughs",
        &shapes::cone(1.3, 1.9, 9),
        Material::new([0.04, 0.12, 0.06]).with_roughness(0.9),
    )?;
    for _ in 0..260 {
        let (size, turn) = (Vec3::splat(0.8 + 0.7 * random.f32()), Quat::from_rotation_y(random.f32() * TAU));
        let fir = Affine3A::from_scale_rotation_translation(
            size,
            turn,
            beside_the_lane(random, [4.5, 50.0], 170.0),
        );
        scene.spawn(trunk, fir * at(Vec3::Y * 0.8))?;
        let tier = |tier: f32| {
            at(Vec3::Y * (1.9 + 0.8 * tier)) * Affine3A::from_scale(Vec3::splat(1.0 - 0.19 * tier))
        };
        scene.spawn_batch(boughs, [0.0, 1.0, 2.0, 3.0].map(|it| fir * tier(it)))?;
    }
    Ok(())
}

/// Cards that are masked to five blades, whose edges MSAA smooths.
fn add_grass(scene: &mut Scene, random: &mut Rng) -> Result<(), Error> {
    let texel = |index: u32| {
        let [across, down] = [index % 128, index / 128].map(|it| (it as f32 + 0.5) / 128.0);
        let along_blades = 2.5 + (across - 0.5) * 9.0 / (1.8 - down * 0.8);
        let below_tip = down - 0.3 * (along_blades.floor() * 0.618).fract();
        let is_blade =
            (0.0..5.0).contains(&along_blades) && (along_blades.fract() - 0.5).abs() < 0.45 * below_tip;
        [255, 255, 255, if is_blade { 255 } else { 0 }]
    };
    let mut blades = MaterialTexture::from(scene.create_texture(
        [128; 2],
        &(0..128 * 128).flat_map(texel).collect::<Vec<_>>(),
        true,
    )?);
    blades.sampler.wrap_v = Wrap::Clamp;
    let mut material = Material::new([0.2, 0.32, 0.07]).with_roughness(0.8);
    (material.alpha_mode, material.alpha_cutoff, material.double_sided) = (AlphaMode::Mask, 0.3, true);
    material.base_color_texture = Some(blades);
    let card = mesh(scene, "grass", &shapes::plane(0.5, 1), material)?;
    let tuft = |_| {
        let turn =
            Quat::from_rotation_y(random.f32() * TAU) * Quat::from_rotation_x(FRAC_PI_2 - 0.5 * random.f32());
        Affine3A::from_rotation_translation(
            turn,
            beside_the_lane(random, [0.1, 9.0], 60.0) + Vec3::Y * 0.15 * random.f32(),
        )
    };
    scene.spawn_batch(card, (0..9000).map(tuft)).map(drop)
}

fn add_sculpture(scene: &mut Scene) -> Result<(), Error> {
    let lacquer =
        Material::new([0.6, 0.02, 0.02]).with_metallic(0.3).with_roughness(0.6).with_clearcoat(0.05);
    let brass = Material::new([0.95, 0.7, 0.35]).with_metallic(1.0).with_roughness(0.25);
    let parts = [
        (
            "plinth",
            shapes::cylinder(0.5, 0.5, 48),
            Material::new([0.4; 3]).with_roughness(0.8),
            at(Vec3::Y * 0.25),
        ),
        (
            "ring",
            shapes::torus(0.72, 0.07, 64, 24),
            brass,
            at(Vec3::Y * 1.28) * Affine3A::from_rotation_x(FRAC_PI_2),
        ),
        ("ball", shapes::icosphere(0.48, 4), lacquer, at(Vec3::Y * 1.28)),
    ];
    for (id, geometry, material, transform) in parts {
        let part = mesh(scene, id, &geometry, material)?;
        scene.spawn(part, transform)?;
    }
    Ok(())
}
