//! What there is to draw. `Scene` is the facade over its assets, its entities and their animation, and each
//! file of those three adds the methods that are about it.

pub(crate) mod animation;
pub(crate) mod assets;
pub(crate) mod entities;
mod environment;
pub(crate) mod handle;
mod lights;
pub(crate) mod mirror;
pub(crate) mod records;

pub use animation::playback::Playback;
pub use assets::clip::Clip;
pub use assets::clusters::ClusterPool;
pub use assets::material::{Material, MaterialTexture};
pub use assets::meshes::MeshKey;
pub use assets::prepared::PreparedModel;
pub use environment::Environment;
use glam::Vec3;
pub use handle::{Entity, MaterialId, MeshId, ModelId, TextureId};

use self::animation::Animator;
use self::assets::Assets;
use self::entities::Entities;
use self::entities::upload::UploadKernels;
use self::handle::SceneId;
use crate::loader::MeshBuffers;
use crate::{Camera, Error, Gpu, LodPolicy, PointLight, SpotLight, Sun};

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
    /// What it is seen through, in a view that has no camera of its own.
    pub camera: Camera,
    /// The directional light.
    pub sun: Sun,
    /// Each one in view is tested at every pixel, so keep those to dozens.
    pub point_lights: Vec<PointLight>,
    /// They cost what point lights do.
    pub spot_lights: Vec<SpotLight>,
    /// Multiplies the lights that spawned models bring, which are in candela and lux. 1 by default.
    pub model_light_intensity: f32,
    /// Multiplies the light of the environment.
    pub environment_intensity: f32,
    /// The linear colour behind everything.
    pub background: Vec3,
    /// Shows the environment behind everything, instead of `background`. Off by default.
    pub sky: bool,

    environment: Option<Environment>,
    pub(crate) gpu: Gpu,
    pub(crate) id: SceneId,
    pub(crate) assets: Assets,
    pub(crate) entities: Entities,
    pub(crate) animator: Animator,
}

impl Scene {
    /// An empty scene, with a default camera and sun.
    pub fn new(gpu: &Gpu) -> Self {
        let id = SceneId::unique();
        Self {
            camera: Camera::default(),
            sun: Sun::default(),
            point_lights: Vec::new(),
            spot_lights: Vec::new(),
            model_light_intensity: 1.0,
            environment_intensity: 1.0,
            background: Vec3::new(0.045, 0.05, 0.06),
            sky: false,
            environment: None,
            gpu: gpu.clone(),
            id,
            assets: Assets::new(gpu, id),
            entities: Entities::new(gpu, id),
            animator: Animator::new(gpu),
        }
    }

    /// The buffers that hold every mesh. They are replaced as they grow, and when most of what they held has
    /// been unloaded, which moves the meshes that remain.
    pub fn buffers(&self) -> &MeshBuffers {
        &self.assets.buffers
    }

    /// The policy of meshes that have none of their own.
    pub fn lod_policy(&self) -> &LodPolicy {
        &self.assets.policy
    }

    /// Sets the policy of meshes that have none of their own.
    pub fn set_lod_policy(&mut self, policy: LodPolicy) -> Result<(), Error> {
        policy.validate()?;
        self.assets.tables.stale |= policy != self.assets.policy;
        self.assets.policy = policy;
        Ok(())
    }

    /// The light from all around, unless that is the built-in studio.
    pub fn environment(&self) -> Option<&Environment> {
        self.environment.as_ref()
    }

    /// Lights the scene with this environment, or with `None` the built-in studio.
    pub fn set_environment(&mut self, environment: Option<Environment>) -> Result<(), Error> {
        environment.iter().try_for_each(|it| self.gpu.check_same(&it.gpu, "environment"))?;
        self.environment = environment;
        Ok(())
    }

    /// Sends what has changed to the GPU. Returns the bytes of entities, poses and tints sent.
    pub(crate) fn upload_changes(&mut self, kernels: &mut UploadKernels) -> Result<u64, Error> {
        self.assets.refresh_tables(&self.gpu)?;
        self.assets.stream_pages(&self.gpu);
        self.assets.tables.meshes.upload(&self.gpu);
        self.assets.tables.pool.upload(&self.gpu);
        self.follow_blended();
        self.follow_extent();
        Ok(self.entities.upload(&self.gpu, kernels)? + self.animator.poses.vectors.upload(&self.gpu))
    }
}
