//! Loading models while frames go on.

use std::path::Path;
use std::sync::Arc;

use wsg_formats::Blob;

use super::Renderer;
use super::pipelines::Purpose;
use super::shared::Shared;
use crate::loader::{MeshStager, Pace, Upload};
use crate::scene::assets::binder::Binder;
use crate::scene::assets::clusters::hierarchy::streamed_levels;
use crate::scene::assets::clusters::source::PageSource;
use crate::scene::assets::prepared::Content;
use crate::{Error, PreparedModel, Scene};

/// Does the slow part of loading on whichever thread calls it: reading, uploading in small pieces between the
/// frames, and compiling the pipelines that the model needs.
///
/// ```no_run
/// # use wsg_runtime::{ModelLoader, prelude::*};
/// # let mut app = AppBuilder::new().build()?;
/// let loader = ModelLoader::new(&app.scene, &app.renderer)?;
/// let (sender, loaded) = std::sync::mpsc::channel();
/// std::thread::spawn(move || sender.send(loader.load("city.wsg")));
/// app.run(|app: &mut App, _seconds: f32| {
///     if let Ok(prepared) = loaded.try_recv() {
///         let model = app.scene.add_model(prepared?)?;
///         app.scene.spawn_model(model, Affine3A::IDENTITY)?;
///     }
///     Ok(())
/// })?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ModelLoader {
    shared: Arc<Shared>,
    purposes: Vec<Purpose>,
    binder: Binder,
    meshes: MeshStager,
    /// The scene's limit for its pool of clusters, when this was made.
    pool_limit: u64,
}

impl ModelLoader {
    /// A loader of models that are to join `scene`, and to be drawn by `renderer`. It borrows neither, so it goes by
    /// the renderer's settings and the [size of the pool](Scene::set_cluster_pool_size) as they are now.
    pub fn new(scene: &Scene, renderer: &Renderer) -> Result<Self, Error> {
        let shared = renderer.core.shared.clone();
        shared.gpu.check_same(&scene.gpu, "scene")?;
        let (binder, meshes) = (scene.assets.materials.binder.clone(), scene.assets.buffers.stager());
        Ok(Self {
            shared,
            purposes: renderer.purposes(),
            binder,
            meshes,
            pool_limit: scene.assets.clusters.pool_limit,
        })
    }

    /// Maps a blob and puts it on the GPU. The file is used afterwards only as by [`Scene::load`].
    pub fn load(&self, path: impl AsRef<Path>) -> Result<PreparedModel, Error> {
        let source = PageSource::open(path.as_ref())?;
        self.prepare(&source.blob, Some(&source)).map_err(|error| error.in_file(path.as_ref()))
    }

    /// Puts an open blob on the GPU. One with clusters is also copied to main memory.
    pub fn load_blob<B: AsRef<[u8]>>(&self, blob: &Blob<B>) -> Result<PreparedModel, Error> {
        self.prepare(blob, None)
    }

    fn prepare<B: AsRef<[u8]>>(
        &self,
        blob: &Blob<B>,
        source: Option<&Arc<PageSource>>,
    ) -> Result<PreparedModel, Error> {
        let gpu = &self.shared.gpu;
        let mut upload = Upload::new(gpu, Pace::Background);
        let content = Content::read(blob, source, &self.binder, &mut upload)?;
        let meshes = self.meshes.stage(&mut upload, blob, &streamed_levels(blob, self.pool_limit))?;
        let model = PreparedModel { gpu: gpu.clone(), content, meshes };
        upload.finish()?;
        self.shared.compile_ahead(&self.purposes, model.styles().into_iter());
        Ok(model)
    }
}
