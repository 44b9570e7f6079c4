//! The scenes and their camera paths. One unit is one prop's radius, or one cell of the terrain.

use std::f32::consts::TAU;
use std::path::Path;

use wsg_runtime::glam::Vec3A;
use wsg_runtime::prelude::*;

use crate::props::Prop;
use crate::{Args, terrain};

const SPACING: f32 = 3.0;
pub const FOV_Y: f32 = 60_f32.to_radians();

/// A city block is this many cells of the grid across, with a prop in each at every storey. A building
/// encloses all but the outer ring.
const BLOCK: usize = 9;
const STOREYS: std::ops::RangeInclusive<usize> = 6..=14;
const STREET: f32 = 6.0;

/// The longest flight over the terrain. In 600 frames it is 120 units a second at 60 Hz.
const FLIGHT: f32 = 1200.0;
const FLIGHT_HEIGHT: f32 = 25.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Layout {
    /// A square grid, seen from ten radii up
    Field,
    /// Blocks of tall buildings with props inside and around every storey, seen from the street
    City,
    /// One huge mesh of hills, seen from 25 units up
    Terrain,
}

pub struct World {
    layout: Layout,
    /// The length of the camera's path.
    pub side: f32,
    /// For each prop, its entities.
    pub props: Vec<Vec<Entity>>,
    moving: Vec<Entity>,
    /// Where each of those is at rest.
    at_rest: Vec<Affine3A>,
}

impl World {
    pub fn of_props(scene: &mut Scene, props: &[Prop], args: &Args) -> Result<Self, Error> {
        let mut random = fastrand::Rng::with_seed(args.seed);
        let (side, positions) = match args.scene {
            Layout::City => city(scene, args.instances, &mut random)?,
            _ => field(args.instances),
        };
        let mut of_prop = vec![Vec::new(); props.len()];
        for position in positions {
            let turned =
                Affine3A::from_rotation_translation(Quat::from_rotation_y(random.f32() * TAU), position);
            of_prop[random.usize(..props.len())].push(turned);
        }
        let spawned = props.iter().zip(of_prop).map(|(prop, transforms)| prop.spawn(scene, &transforms));
        let props: Vec<Vec<Entity>> = spawned.collect::<Result<_, _>>()?;
        let every = (args.instances / args.moving.max(1)).max(1);
        let mut moving: Vec<_> = props.iter().flatten().copied().step_by(every).take(args.moving).collect();
        moving.sort();
        let at_rest = moving.iter().map(|&entity| scene.transform(entity)).collect::<Result<_, _>>()?;

        let soil = scene.create_material(Material::new([0.3, 0.3, 0.27]).with_roughness(0.9))?;
        let ground = scene.create_mesh("ground", &shapes::plane(side + SPACING, 16), soil)?;
        scene.spawn(ground, Affine3A::from_translation(Vec3::NEG_Y))?;
        go_outdoors(scene, 200.0);
        Ok(Self { layout: args.scene, side, props, moving, at_rest })
    }

    pub fn of_terrain(scene: &mut Scene, blob: &Path) -> Result<Self, Error> {
        let model = scene.load(blob)?;
        scene.spawn_model(model, Affine3A::IDENTITY)?;
        let side = scene.bounds().map_or(0.0, |sphere| sphere.radius).min(FLIGHT);
        go_outdoors(scene, 500.0);
        scene.sun.direction = Vec3::new(-0.8, -0.4, 0.3);
        Ok(Self { layout: Layout::Terrain, side, props: Vec::new(), moving: Vec::new(), at_rest: Vec::new() })
    }

    /// Puts the camera `along` its path, from one edge at 0 to the other at 1, and moves what moves.
    pub fn advance(&self, scene: &mut Scene, along: f32) -> Result<(), Error> {
        let z = (0.5 - along) * self.side;
        let (height, yaw, pitch) = match self.layout {
            Layout::Field => (10.0, 0.0, 0.0),
            Layout::City => (2.0, 0.3 + (along * TAU * 3.0).sin(), 0.0),
            Layout::Terrain => (terrain::height(0.0, z) + FLIGHT_HEIGHT, (along * TAU).sin(), -0.2),
        };
        scene.camera.eye = Vec3::new(0.0, height, z);
        scene.camera.rotation = Quat::from_rotation_y(yaw) * Quat::from_rotation_x(pitch);
        let lift = 0.5 + 0.5 * (along * 100.0).sin();
        scene.set_transforms(&self.moving, |index| {
            let rest = self.at_rest[index];
            Affine3A { translation: rest.translation + Vec3A::Y * lift, ..rest }
        })
    }
}

fn go_outdoors(scene: &mut Scene, shadow_distance: f32) {
    scene.background = Vec3::new(0.35, 0.5, 0.75);
    scene.sun.shadow_distance = shadow_distance;
    scene.camera.projection = Projection::Perspective { fov_y: FOV_Y, near: 0.1 };
}

/// The centres of the first `count` cells of a square grid around the origin, `across` wide.
fn grid(across: usize, count: usize, spacing: f32) -> impl Iterator<Item = Vec3> {
    let offset = move |cell: usize| (cell as f32 + 0.5 - across as f32 / 2.0) * spacing;
    (0..count).map(move |cell| Vec3::new(offset(cell % across), 0.0, offset(cell / across)))
}

fn field(count: usize) -> (f32, Vec<Vec3>) {
    let across = (count as f64).sqrt().ceil() as usize;
    (across as f32 * SPACING, grid(across, count, SPACING).collect())
}

fn city(scene: &mut Scene, count: usize, random: &mut fastrand::Rng) -> Result<(f32, Vec<Vec3>), Error> {
    let width = (BLOCK - 2) as f32 * SPACING;
    let storey: Vec<_> = grid(BLOCK, BLOCK * BLOCK, SPACING).collect();
    let (mut blocks, mut room) = (Vec::new(), 0);
    while room < count {
        blocks.push(random.usize(STOREYS));
        room += blocks[blocks.len() - 1] * storey.len();
    }
    // An even number, so that a street runs down the middle.
    let across = ((blocks.len() as f64).sqrt().ceil() as usize).next_multiple_of(2);
    let pitch = BLOCK as f32 * SPACING + STREET;
    let blocks = || grid(across, blocks.len(), pitch).zip(blocks.iter().copied());

    let concrete = scene.create_material(Material::new([0.6, 0.58, 0.55]).with_roughness(0.7))?;
    let building = scene.create_mesh("building", &shapes::cube(1.0), concrete)?;
    let raise = |(center, storeys): (Vec3, usize)| {
        let size = Vec3::new(width, storeys as f32 * SPACING, width);
        Affine3A::from_scale_rotation_translation(
            size,
            Quat::IDENTITY,
            center + Vec3::Y * (size.y / 2.0 - 1.0),
        )
    };
    scene.spawn_batch(building, blocks().map(raise))?;
    let storeys =
        blocks().flat_map(|(center, count)| (0..count).map(move |it| center + Vec3::Y * it as f32 * SPACING));
    let positions = storeys.flat_map(|center| storey.iter().map(move |offset| center + offset));
    Ok((across as f32 * pitch, positions.take(count).collect()))
}
