//! What there is to draw: meshes, materials, entities, lights and a camera.

mod animation;
mod entities;
mod handle;
pub(crate) mod instances;
mod material;
pub(crate) mod materials;
mod meshes;
mod models;
pub(crate) mod poses;
pub(crate) mod records;
pub(crate) mod tables;
mod tree;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};

pub use animation::Playback;
use glam::{Affine3A, Mat3A, Vec3, Vec3A};
pub use handle::{Entity, MaterialId, MeshId, ModelId, TextureId};
pub use material::{Material, MaterialTexture};
pub use meshes::MeshKey;
pub use tree::Clip;
use wsg_formats::Bounds;

use self::handle::Slots;
use self::instances::Instances;
use self::materials::Materials;
use self::meshes::Mesh;
use self::models::{Model, SpawnedModel};
use self::poses::Poses;
use self::records::Instance;
use self::tables::Tables;
use crate::loader::MeshBuffers;
use crate::{Camera, Error, Gpu, LodPolicy, PointLight, Sphere, Sun};

/// Everything that a [`Renderer`](crate::Renderer) draws. Changes reach the GPU with the next frame.
///
/// ```
/// use wsg_runtime::prelude::*;
///
/// let gpu = Gpu::headless()?;
/// let mut scene = Scene::new(&gpu);
/// let red = scene.create_material(Material::new([0.8, 0.1, 0.1]))?;
/// let ball = scene.create_mesh_with_lod("ball", &shapes::icosphere(1.0, 3), red, 3)?;
/// scene.spawn(ball, Affine3A::IDENTITY)?;
///
/// let image = Renderer::new(&gpu, RendererConfig::default())?.render_to_image(&mut scene, 64, 64)?;
/// let centre = &image.rgba[(32 * 64 + 32) * 4..];
/// assert!(centre[0] > centre[1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Scene {
    /// What it is seen through.
    pub camera: Camera,
    /// The directional light.
    pub sun: Sun,
    /// Each is tested at every pixel, so keep them to dozens.
    pub point_lights: Vec<PointLight>,
    /// Multiplies the light of the built-in environment.
    pub environment_intensity: f32,
    /// The linear colour behind everything.
    pub background: Vec3,

    gpu: Gpu,
    /// Tells a renderer that what it remembers of the entities is about another scene.
    pub(crate) identity: u64,
    policy: LodPolicy,
    pub(crate) buffers: MeshBuffers,
    pub(crate) meshes: Slots<Mesh>,
    mesh_names: HashMap<String, MeshId>,
    pub(crate) materials: Materials,
    models: Slots<Model>,
    pub(crate) instances: Instances,
    spawned_models: BTreeMap<Entity, SpawnedModel>,
    playing: BTreeMap<Entity, Playback>,
    /// Kept so that posing a model allocates nothing.
    node_scratch: Vec<Affine3A>,
    pub(crate) poses: Poses,
    names: entities::Names,
    /// The slots of the entities that have a blended primitive.
    pub(crate) blended: BTreeSet<u32>,
    pub(crate) tables: Tables,
}

impl Scene {
    /// An empty scene, with a default camera and sun.
    pub fn new(gpu: &Gpu) -> Self {
        static SCENES: AtomicU64 = AtomicU64::new(0);
        Self {
            camera: Camera::default(),
            sun: Sun::default(),
            point_lights: Vec::new(),
            environment_intensity: 1.0,
            background: Vec3::new(0.045, 0.05, 0.06),
            gpu: gpu.clone(),
            identity: SCENES.fetch_add(1, Ordering::Relaxed),
            policy: LodPolicy::default(),
            buffers: MeshBuffers::new(gpu),
            meshes: Slots::new("mesh"),
            mesh_names: HashMap::new(),
            materials: Materials::new(gpu),
            models: Slots::new("model"),
            instances: Instances::new(gpu),
            spawned_models: BTreeMap::new(),
            playing: BTreeMap::new(),
            node_scratch: Vec::new(),
            poses: Poses::new(gpu),
            names: entities::Names::default(),
            blended: BTreeSet::new(),
            tables: Tables::new(gpu),
        }
    }

    /// The buffers that hold every mesh.
    pub fn buffers(&self) -> &MeshBuffers {
        &self.buffers
    }

    /// The policy of meshes that have none of their own.
    pub fn lod_policy(&self) -> &LodPolicy {
        &self.policy
    }

    /// Sets the policy of meshes that have none of their own.
    pub fn set_lod_policy(&mut self, policy: LodPolicy) -> Result<(), Error> {
        policy.validate()?;
        self.tables.stale |= policy != self.policy;
        self.policy = policy;
        Ok(())
    }

    /// A sphere around every visible entity, if there is one. It visits them all.
    pub fn bounds(&self) -> Option<Sphere> {
        self.bounds_around(self.instances.records().iter())
    }

    /// A sphere around an entity, or around a model's parts, unless nothing of it is visible.
    pub fn bounds_of(&self, entity: Entity) -> Result<Option<Sphere>, Error> {
        let records = self.parts(entity).chain([entity]).map(|it| self.instances.get(it));
        Ok(self.bounds_around(records.collect::<Result<Vec<_>, _>>()?.into_iter()))
    }

    fn bounds_around<'a>(&self, records: impl Iterator<Item = &'a Instance> + Clone) -> Option<Sphere> {
        let shown =
            || records.clone().filter_map(|record| Some((record.transform(), self.shown_bounds(record)?)));
        let boxes = shown().map(|(transform, bounds)| {
            let (min, max) = (Vec3A::from(bounds.min), Vec3A::from(bounds.max));
            let center = transform.transform_point3a((min + max) / 2.0);
            let half = Mat3A::abs(&transform.matrix3) * (max - min) / 2.0;
            (center - half, center + half)
        });
        let (min, max) = boxes.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let center = Vec3::from((min + max) / 2.0);
        let spheres = shown().map(|(transform, bounds)| Sphere::of_mesh(&bounds).transformed(&transform));
        let reach = spheres.map(|sphere| sphere.center.distance(center) + sphere.radius).fold(0.0, f32::max);
        Some(Sphere { center, radius: reach.min(min.distance(max) / 2.0) })
    }

    /// The bounds of an entity in its own space, unless it shows nothing.
    pub(crate) fn shown_bounds(&self, record: &Instance) -> Option<Bounds> {
        let (_, mesh) = self.meshes.at(record.mesh).filter(|_| !record.has(Instance::HIDDEN))?;
        self.poses.bounds(record.slot).or(Some(mesh.gpu.bounds))
    }

    /// Moves the camera, without turning it, to show every visible entity, and fits the shadows to them.
    pub fn frame_all(&mut self) {
        if let Some(bounds) = self.bounds() {
            self.camera = self.camera.framing(bounds, 1.0);
            self.sun.shadow_distance = self.camera.eye.distance(bounds.center) + bounds.radius * 2.0;
        }
    }

    /// Sends what has changed to the GPU. Returns the bytes of entities and poses sent.
    pub(crate) fn upload_changes(&mut self) -> Result<u64, Error> {
        if self.tables.stale {
            let was_blended = self.tables.blended_meshes();
            self.tables.rebuild(&self.gpu, &self.meshes, &self.materials, &self.policy)?;
            if was_blended != self.tables.blended_meshes() {
                let blended = self.instances.records().iter().filter(|it| self.tables.is_blended(it.mesh));
                self.blended = blended.map(|record| record.slot).collect();
            }
        }
        Ok(self.instances.upload(&self.gpu)? + self.poses.upload(&self.gpu))
    }
}
