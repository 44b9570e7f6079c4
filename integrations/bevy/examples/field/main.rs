//! Draws the field of `wsg-runtime`'s `stress` example with Bevy, and reports what the frames cost.
//!
//! `cargo run --release --example field -- field.json [OUT.png]`, where `stress --describe field.json` wrote that file.

mod headless;

use std::path::{Path, PathBuf};
use std::time::Instant;

use bevy::camera::{Hdr, RenderTarget};
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap};
use bevy::math::Affine3A;
use bevy::post_process::bloom::Bloom;
use bevy::prelude::*;
use bevy_wsg::{LevelMesh, LevelSettings};
use serde::Deserialize;

use headless::Headless;

/// Unmeasured frames, in which models are spawned, pipelines compiled and buffers filled.
const WARM_UP_FRAMES: usize = 10;

#[derive(Deserialize)]
struct Field {
    props: Vec<Prop>,
    ground_side: f32,
    eyes: Vec<[f32; 3]>,
    fov_y: f32,
    size: [u32; 2],
    pixel_error: f32,
    fade_seconds: f32,
    msaa: bool,
    bloom: bool,
    sun_direction: [f32; 3],
    shadows: Option<Shadows>,
}

#[derive(Deserialize)]
struct Prop {
    blob: PathBuf,
    transforms: Vec<[f32; 12]>,
}

#[derive(Deserialize)]
struct Shadows {
    cascades: usize,
    resolution: usize,
    distance: f32,
}

fn main() -> Result {
    let mut args = std::env::args_os().skip(1);
    let field: Field =
        serde_json::from_slice(&std::fs::read(args.next().ok_or("usage: field FIELD.json [OUT.png]")?)?)?;
    let mut bevy = Headless::new(Path::new("."), field.size, false);
    let models = field.props.iter().map(|prop| bevy.load(&prop.blob)).collect::<Result<Vec<_>>>()?;
    let world = bevy.app.world_mut();
    for (prop, model) in field.props.iter().zip(models) {
        let transforms =
            prop.transforms.iter().map(|it| Transform::from_matrix(Affine3A::from_cols_array(it).into()));
        world.spawn_batch(transforms.map(|transform| (WorldAssetRoot(model.clone()), transform)));
    }
    let camera = set_the_stage(world, &field, bevy.target.clone());

    let mut frame_from = |eye: [f32; 3]| {
        let start = Instant::now();
        bevy.app.world_mut().entity_mut(camera).insert(Transform::from_translation(eye.into()));
        bevy.frame();
        start.elapsed().as_secs_f64() * 1e3
    };
    let spawning: f64 = (0..WARM_UP_FRAMES).map(|_| frame_from(field.eyes[0])).sum();
    let mut times: Vec<f64> = field.eyes.iter().map(|&eye| frame_from(eye)).collect();
    (0..WARM_UP_FRAMES).for_each(|_| _ = frame_from(field.eyes[field.eyes.len() / 2]));
    times.sort_by(f64::total_cmp);
    let [median, p99] = [50, 99].map(|percent| times[(times.len() * percent).div_ceil(100) - 1]);
    let world = bevy.app.world_mut();
    let (entities, meshes) =
        (world.query::<&Transform>().iter(world).len(), world.query::<&LevelMesh>().iter(world).len());
    println!("{entities} entities, {meshes} of them meshes; {spawning:.0} ms to warm up");
    println!("{} frames: a median of {median:.2} ms, and {p99:.2} at the 99th percentile", times.len());
    if let Some(path) = args.next() {
        bevy.picture().try_into_dynamic()?.save(path)?;
    }
    Ok(())
}

/// Adds the ground, the sun and the camera, and returns the last.
fn set_the_stage(world: &mut World, field: &Field, target: Handle<Image>) -> Entity {
    let mut settings = world.resource_mut::<LevelSettings>();
    (settings.pixel_error, settings.fade_seconds) = (field.pixel_error, field.fade_seconds);
    let ground = world.add_asset(Plane3d::default().mesh().size(field.ground_side, field.ground_side));
    let soil = StandardMaterial { perceptual_roughness: 0.9, ..Color::linear_rgb(0.3, 0.3, 0.27).into() };
    let soil = MeshMaterial3d::<StandardMaterial>(world.add_asset(soil));
    world.spawn((Mesh3d(ground), soil, Transform::from_translation(Vec3::NEG_Y)));

    let sun =
        DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: field.shadows.is_some(), ..default() };
    let mut sun =
        world.spawn((sun, Transform::IDENTITY.looking_to(Vec3::from(field.sun_direction), Vec3::Y)));
    if let Some(Shadows { cascades, resolution, distance }) = field.shadows {
        sun.insert(
            CascadeShadowConfigBuilder { num_cascades: cascades, maximum_distance: distance, ..default() }
                .build(),
        );
        world.insert_resource(DirectionalLightShadowMap { size: resolution });
    }

    let mut camera = world.spawn((
        Camera3d::default(),
        Camera { clear_color: Color::linear_rgb(0.35, 0.5, 0.75).into(), ..default() },
        RenderTarget::from(target),
        Projection::from(PerspectiveProjection {
            fov: field.fov_y,
            near: 0.1,
            far: 2.0 * field.ground_side,
            ..default()
        }),
        (Hdr, Tonemapping::AcesFitted, if field.msaa { Msaa::Sample4 } else { Msaa::Off }),
        Transform::from_translation(field.eyes[0].into()),
    ));
    if field.bloom {
        camera.insert(Bloom::NATURAL);
    }
    camera.id()
}
