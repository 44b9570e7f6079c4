//! From a blob's bytes to Bevy's assets.

mod clips;
mod materials;
mod meshes;
mod scene;
mod textures;

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, LoadContext, ParseAssetPathError, ReadAssetBytesError};
use bevy::mesh::morph::MorphBuildError;
use bevy::prelude::*;
use wsg_formats::{Blob, FormatError};

pub use clips::Clips;
pub(crate) use textures::SharedTextureLoader;

use meshes::Chains;
use scene::ModelAssets;

/// Why a blob could not be loaded. Bevy adds its path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// Its file could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is damaged, or no blob.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// One of its shared textures could not be read.
    #[error("a shared texture is missing: {0}")]
    SharedTexture(#[from] Box<ReadAssetBytesError>),
    /// Its path cannot lead to its shared textures.
    #[error(transparent)]
    Path(#[from] ParseAssetPathError),
    /// The GPU cannot read its textures.
    #[error("this GPU has no BC textures; bake with `--textures rgba`")]
    TextureFormat,
    /// A mesh has more morph targets than Bevy takes.
    #[error(transparent)]
    Morphs(#[from] MorphBuildError),
    /// A skin has more joints than Bevy takes.
    #[error("the skin {name:?} has {count} joints, and Bevy takes {}", bevy::pbr::MAX_JOINTS)]
    Joints {
        /// Of the skin.
        name: String,
        /// Of its joints.
        count: usize,
    },
}

#[derive(TypePath)]
pub(crate) struct BlobLoader {
    pub has_bc: bool,
}

impl AssetLoader for BlobLoader {
    type Asset = WorldAsset;
    type Settings = ();
    type Error = LoadError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        (): &(),
        context: &mut LoadContext<'_>,
    ) -> Result<WorldAsset, LoadError> {
        let bytes = read_all(reader).await?;
        let blob = Blob::open(&bytes[..])?;
        // Bevy reads indices and joints on the CPU too, and would panic on a damaged one.
        blob.verify()?;
        let parts = Chains::new(&blob, "", self.has_bc, context).await?;
        let far = blob.far();
        let proxies = match &far {
            Some(far) => Some(Chains::new(far, "Far", self.has_bc, context).await?),
            None => None,
        };
        let mut assets = ModelAssets::new(parts, proxies, context)?;
        for index in 0..blob.scenes().len() {
            let scene = assets.scene(index, context)?;
            context.add_labeled_asset(format!("Scene{index}"), scene);
        }
        assets.scene(0, context)
    }

    fn extensions(&self) -> &[&str] {
        &["wsg"]
    }
}

async fn read_all(reader: &mut dyn Reader) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).await?;
    Ok(bytes)
}
