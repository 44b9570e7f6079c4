//! Loading models while frames go on.

use std::path::Path;
use std::sync::Arc;

use wsg_formats::Blob;

use super::Renderer;
use super::pipelines::Purpose;
use super::shared::Shared;
use crate::loader::{self, MeshStager, Pace, Upload};
use crate::scene::assets::materials::Binder;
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
}

impl ModelLoader {
    /// A loader of models that are to join `scene`, and to be drawn by `renderer`. It borrows neither.
    pub fn new(scene: &Scene, renderer: &Renderer) -> Result<Self, Error> {
        let shared = renderer.core.shared.clone();
        shared.gpu.check_same(&scene.gpu, "scene")?;
        let (binder, meshes) = (scene.assets.materials.binder.clone(), scene.assets.buffers.stager());
        Ok(Self { shared, purposes: renderer.purposes(), binder, meshes })
    }

    /// Maps a blob and puts it on the GPU. The file is not used afterwards.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<PreparedModel, Error> {
        self.load_blob(&loader::open(path)?)
    }

    /// Puts an open blob on the GPU.
    pub fn load_blob<B: AsRef<[u8]>>(&self, blob: &Blob<B>) -> Result<PreparedModel, Error> {
        let gpu = &self.shared.gpu;
        let mut upload = Upload::new(gpu, Pace::Background);
        let content = Content::read(blob, &self.binder, &mut upload)?;
        let model =
            PreparedModel { gpu: gpu.clone(), content, meshes: self.meshes.stage(&mut upload, blob)? };
        upload.finish()?;
        self.shared.compile_ahead(&self.purposes, model.styles().into_iter());
        Ok(model)
    }
}
