//! The things that the scenes are filled with.

use std::path::PathBuf;

use anyhow::{Context, Result};
use wsg_runtime::geometry::Shading;
use wsg_runtime::prelude::*;

#[derive(Clone, Copy)]
enum Source {
    Mesh(MeshId),
    Model(ModelId),
}

pub struct Prop {
    source: Source,
    /// Takes it into the unit sphere around the origin.
    fit: Affine3A,
}

impl Prop {
    fn new(scene: &mut Scene, source: Source) -> Result<Self> {
        let entity = Self { source, fit: Affine3A::IDENTITY }.spawn(scene, &[Affine3A::IDENTITY])?[0];
        let bounds =
            scene.bounds_of(entity)?.filter(|it| it.radius > 0.0).context("there is nothing to show")?;
        scene.remove(entity)?;
        let fit = Affine3A::from_scale(Vec3::splat(1.0 / bounds.radius))
            * Affine3A::from_translation(-bounds.center);
        Ok(Self { source, fit })
    }

    pub fn spawn(&self, scene: &mut Scene, transforms: &[Affine3A]) -> Result<Vec<Entity>, Error> {
        let transforms = transforms.iter().map(|&transform| transform * self.fit);
        match self.source {
            Source::Mesh(mesh) => scene.spawn_batch(mesh, transforms),
            Source::Model(model) => scene.spawn_models(model, transforms),
        }
    }
}

/// As many levels as a mesh can have; a chain ends sooner by itself.
const LEVELS: usize = 16;

pub fn create(scene: &mut Scene, blobs: &[PathBuf], far_levels: bool) -> Result<Vec<Prop>> {
    let mut props = Vec::new();
    for path in blobs {
        let model = scene.load(path)?;
        if !far_levels {
            // A model whose meshes have policies of their own keeps its parts, as if it were baked without far levels.
            for mesh in scene.model_meshes(model)?.to_vec() {
                scene.set_mesh_lod_policy(mesh, Some(scene.lod_policy().clone()))?;
            }
        }
        props.push(Prop::new(scene, Source::Model(model)).with_context(|| path.display().to_string())?);
    }
    for (index, (geometry, material)) in blobs.is_empty().then(generated).into_iter().flatten().enumerate() {
        let material = scene.create_material(material)?;
        // Down to about a dozen triangles, like the baker's default.
        let levels = (geometry.triangle_count() as f32 / 9.0).log2() as usize + 1;
        let mesh =
            scene.create_mesh_with_lod(&format!("prop {index}"), &geometry, material, levels.min(LEVELS))?;
        props.push(Prop::new(scene, Source::Mesh(mesh))?);
    }
    Ok(props)
}

/// Boulders, rings and spires of 5,120 to 99,840 triangles.
fn generated() -> [(Geometry, Material); 8] {
    let stone = |color: [f32; 3]| Material::new(color).with_roughness(0.8);
    let metal = |color: [f32; 3]| Material::new(color).with_metallic(1.0).with_roughness(0.35);
    let upright = Vec3::new(0.55, 1.0, 0.55);
    [
        (weathered(shapes::icosphere(1.0, 4), Vec3::ONE, 1.0), stone([0.5, 0.45, 0.4])),
        (
            weathered(shapes::icosphere(1.0, 4), upright, 2.0),
            stone([0.15, 0.4, 0.12]).with_emissive([0.0, 0.1, 0.0]),
        ),
        (weathered(shapes::icosphere(1.0, 5), Vec3::new(1.0, 0.6, 0.8), 3.0), stone([0.6, 0.3, 0.15])),
        (
            weathered(shapes::icosphere(1.0, 5), upright, 4.0),
            stone([0.9, 0.4, 0.1]).with_emissive([3.0, 1.2, 0.2]),
        ),
        (weathered(shapes::torus(0.7, 0.35, 200, 100), Vec3::ONE, 5.0), metal([0.95, 0.7, 0.35])),
        (weathered(shapes::sphere(1.0, 240, 126), upright, 6.0), stone([0.2, 0.3, 0.6])),
        (weathered(shapes::icosphere(1.0, 6), Vec3::ONE, 7.0), stone([0.35, 0.35, 0.38])),
        (weathered(shapes::torus(0.65, 0.4, 312, 160), Vec3::ONE, 8.0), metal([0.8, 0.8, 0.85])),
    ]
}

/// Stretches a shape and bends it by four octaves of waves, each half as strong as the last.
fn weathered(shape: Geometry, stretch: Vec3, phase: f32) -> Geometry {
    let bend = |&position: &[f32; 3]| {
        let point = Vec3::from(position);
        let wave = |octave| {
            let frequency = 2.0 * 2_f32.powi(octave);
            let waves = (point * frequency + phase * (octave + 1) as f32).map(f32::sin);
            Vec3::new(waves.y * waves.z, waves.z * waves.x, waves.x * waves.y) * (0.2 / frequency)
        };
        ((point + (0..4).map(wave).sum::<Vec3>()) * stretch).to_array()
    };
    Geometry::new(shape.positions.iter().map(bend).collect(), shape.indices)
        .with_derived_normals(Shading::Crease(std::f32::consts::PI))
}
