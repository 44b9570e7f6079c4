//! The blobs on show, and the camera that first sees them.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use wsg_runtime::Sphere;
use wsg_runtime::formats::{Blob, Mesh};
use wsg_runtime::prelude::*;

use crate::args::Args;
use crate::files;

/// From the front, a little to the right and above.
pub const VIEW_DIRECTION: Vec3 = Vec3::new(-0.42, -0.32, -0.85);

/// From the front and above, so that a row lies level.
const ROW_VIEW_DIRECTION: Vec3 = Vec3::new(0.0, -0.32, -0.95);

/// A larger file is mapped: it may well have clusters, of which only a part is ever read.
const LARGEST_READ: u64 = 256 << 20;

/// When a file was last changed, and its size. None if it is missing.
type FileVersion = Option<(SystemTime, u64)>;

fn version_of(path: &Path) -> FileVersion {
    path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
}

/// How many levels of a blob can be forced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelCounts {
    /// Of the whole model. A proxy may stand for a level that no mesh has.
    pub model: u32,
    /// The most far levels that any of its groups has.
    pub far: u32,
}

impl LevelCounts {
    fn of<B: AsRef<[u8]>>(blob: &Blob<B>) -> Self {
        let most = |meshes: &[Mesh]| meshes.iter().map(|mesh| mesh.level_count).max().unwrap_or(0);
        let with_proxies = blob.far_substitutes().last().map_or(0, |last| last.model_level + 1);
        Self {
            model: most(blob.meshes()).max(with_proxies),
            far: blob.far().map_or(0, |far| most(far.meshes())),
        }
    }
}

/// A blob that is loaded and spawned.
#[derive(Debug)]
pub struct ShownBlob {
    path: PathBuf,
    version: FileVersion,
    pub model: ModelId,
    pub entity: Entity,
    pub level_counts: LevelCounts,
}

/// Loads a blob, in place of an `old` model if there is one.
fn load_model(
    scene: &mut Scene,
    path: &Path,
    old: Option<ModelId>,
) -> anyhow::Result<(ModelId, LevelCounts)> {
    if version_of(path).is_some_and(|(_, size)| size > LARGEST_READ) {
        let level_counts = LevelCounts::of(&files::open_tables(path)?);
        let model = match old {
            Some(model) => scene.reload(model, path).and(Ok(model)),
            None => scene.load(path),
        };
        return Ok((model.map_err(|error| blame(path, error))?, level_counts));
    }
    let blob = files::read_blob(path)?;
    let model = match old {
        Some(model) => scene.reload_blob(model, &blob).and(Ok(model)),
        None => scene.load_blob(&blob),
    };
    Ok((model.map_err(|error| blame(path, error))?, LevelCounts::of(&blob)))
}

impl ShownBlob {
    fn load(scene: &mut Scene, path: &Path) -> anyhow::Result<Self> {
        // Read first, so that a rebake during the load is seen as a change.
        let version = version_of(path);
        let (model, level_counts) = load_model(scene, path, None)?;
        let entity = scene.spawn_model(model, Affine3A::IDENTITY).inspect_err(|_| _ = scene.unload(model));
        let entity = entity.map_err(|error| blame(path, error))?;
        Ok(Self { path: path.into(), version, model, entity, level_counts })
    }
}

#[derive(Debug, Default)]
pub struct Stage {
    pub blobs: Vec<ShownBlob>,
    in_a_row: bool,
    /// Around each blob of a row.
    row: Vec<Sphere>,
    /// Around everything.
    pub bounds: Sphere,
}

impl Stage {
    /// Fills `scene` and aims its camera as the command line says.
    pub fn new(scene: &mut Scene, args: &Args) -> anyhow::Result<Self> {
        let mut stage = Self { in_a_row: args.row, ..Self::default() };
        if let Some(mebibytes) = args.cluster_pool {
            scene.set_cluster_pool_size(u64::from(mebibytes) << 20);
        }
        stage.show(scene, &args.blobs)?;
        scene.set_lod_policy(LodPolicy::PixelError(args.pixel_error))?;
        let aspect = args.size[0] as f32 / args.size[1] as f32;
        let framed = match args.eye {
            None if stage.row.len() > 1 => stage.framing(ROW_VIEW_DIRECTION, aspect),
            _ => stage.framing_sphere(VIEW_DIRECTION, aspect),
        };
        let target = args.target.unwrap_or(stage.bounds.center);
        scene.camera = framed.looking_at(args.eye.unwrap_or(framed.eye), target);
        stage.fit_shadows(scene);
        if let Some(wanted) = &args.animation {
            stage.play(scene, wanted, args)?;
        }
        Ok(stage)
    }

    /// Starts the clip that has this name, or else this index.
    fn play(&self, scene: &mut Scene, wanted: &str, args: &Args) -> anyhow::Result<()> {
        let mut offered = Vec::new();
        for blob in &self.blobs {
            let clips = scene.clips(blob.model)?;
            let names: Vec<_> =
                clips.iter().enumerate().map(|(at, clip)| format!("{at} {:?}", clip.name())).collect();
            let by_index = wanted.parse().ok().filter(|&index| index < clips.len());
            let Some(clip) = clips.iter().position(|clip| clip.name() == wanted).or(by_index) else {
                let names = if names.is_empty() { "none".into() } else { names.join(", ") };
                offered.push(format!("; {} has {names}", blob.path.display()));
                continue;
            };
            let mut playback = Playback::new(clip);
            (playback.time, playback.speed, playback.looping) = (args.time, args.speed, !args.no_loop);
            scene.set_playback(blob.entity, Some(playback)).map_err(|error| blame(&blob.path, error))?;
        }
        anyhow::ensure!(offered.len() < self.blobs.len(), "there is no clip {wanted:?}{}", offered.concat());
        Ok(())
    }

    /// Shows these blobs instead of the present ones, which stay if any fails to load.
    pub fn show(&mut self, scene: &mut Scene, paths: &[PathBuf]) -> anyhow::Result<()> {
        let mut others = Vec::new();
        let loaded = paths.iter().try_for_each(|path| {
            others.push(ShownBlob::load(scene, path)?);
            anyhow::Ok(())
        });
        if loaded.is_ok() {
            std::mem::swap(&mut self.blobs, &mut others);
        }
        others.iter().try_for_each(|blob| scene.unload(blob.model))?;
        self.arrange(scene)?;
        loaded
    }

    /// Loads the first blob whose file has changed, and says which. One that fails keeps its old version.
    pub fn reload_changed(&mut self, scene: &mut Scene) -> anyhow::Result<Option<PathBuf>> {
        let Some(old) = self.blobs.iter_mut().find(|it| version_of(&it.path) != it.version) else {
            return Ok(None);
        };
        old.version = version_of(&old.path);
        let path = old.path.clone();
        (_, old.level_counts) = load_model(scene, &path, Some(old.model))?;
        self.arrange(scene)?;
        Ok(Some(path))
    }

    fn arrange(&mut self, scene: &mut Scene) -> Result<(), Error> {
        let mut edge = 0.0;
        self.row.clear();
        for blob in self.blobs.iter().filter(|_| self.in_a_row) {
            scene.set_transform(blob.entity, Affine3A::IDENTITY)?;
            let Sphere { center, radius } = scene.bounds_of(blob.entity)?.unwrap_or_default();
            scene
                .set_transform(blob.entity, Affine3A::from_translation(Vec3::X * (edge + radius) - center))?;
            self.row.push(Sphere { center: Vec3::X * (edge + radius), radius });
            edge += 2.0 * radius;
        }
        self.bounds =
            scene.bounds().filter(|it| it.radius > 0.0).unwrap_or(Sphere { center: Vec3::ZERO, radius: 1.0 });
        Ok(())
    }

    /// A camera that looks along `direction` and sees everything.
    pub fn framing(&self, direction: Vec3, aspect: f32) -> Camera {
        let camera = self.framing_sphere(direction, aspect);
        let (Projection::Perspective { fov_y, near }, [_, _, ..]) = (camera.projection, &self.row[..]) else {
            return camera;
        };
        // The lens's angle spans the longer side, or the ends of a wide row would be stretched.
        let half_height = (fov_y / 2.0).tan() / aspect.max(1.0);
        let distance_for = |sphere: &Sphere| {
            let offset = camera.rotation.inverse() * (sphere.center - self.bounds.center);
            let fit = |aside: f32, tangent: f32| (aside.abs() + sphere.radius * tangent.hypot(1.0)) / tangent;
            offset.z + fit(offset.x, half_height * aspect).max(fit(offset.y, half_height))
        };
        let distance = self.row.iter().map(distance_for).fold(self.bounds.radius, f32::max);
        camera
            .with_projection(Projection::Perspective { fov_y: 2.0 * half_height.atan(), near })
            .looking_at(self.bounds.center - camera.forward() * distance, self.bounds.center)
    }

    /// A camera with the default lens, which sees the sphere around everything.
    fn framing_sphere(&self, direction: Vec3, aspect: f32) -> Camera {
        Camera::default().looking_at(Vec3::ZERO, direction).framing(self.bounds, aspect)
    }

    /// Lets shadows reach just past the far side of everything.
    pub fn fit_shadows(&self, scene: &mut Scene) {
        scene.sun.shadow_distance =
            (scene.camera.eye.distance(self.bounds.center) + self.bounds.radius) * 1.15;
    }
}

fn blame(path: &Path, error: Error) -> anyhow::Error {
    anyhow::Error::new(error).context(path.display().to_string())
}

#[cfg(test)]
mod tests {
    use wsg_runtime::formats::{BlobBuilder, FarMember, FarSubstitute, Node};
    use wsg_runtime::geometry::{Level, Precision, pack_mesh};

    use super::*;

    #[test]
    fn a_level_that_only_a_proxy_has_can_be_forced() {
        let cube = || {
            let (mut builder, levels) =
                (BlobBuilder::new(), [Level::new(vec![wsg_runtime::shapes::cube(1.0)])]);
            let mesh = builder.add_mesh("", pack_mesh(&levels, Precision::Exact).unwrap()).into();
            builder.add_node(Node { mesh, ..Default::default() });
            builder
        };
        let open = |builder: BlobBuilder| Blob::open(builder.to_bytes().unwrap()).unwrap();
        assert_eq!(LevelCounts::of(&open(cube())), LevelCounts { model: 1, far: 0 });
        let (mut builder, substitute) = (cube(), FarSubstitute { model_level: 2, group: 0, far_level: 0 });
        builder.set_far(open(cube()), &[FarMember { node: 0, group: 0 }], &[substitute]);
        assert_eq!(LevelCounts::of(&open(builder)), LevelCounts { model: 3, far: 1 });
    }
}
