//! From a blob's bytes to Bevy's assets.

mod clips;
mod lights;
mod materials;
mod meshes;
mod nodes;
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
pub(crate) enum LoadError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error("a shared texture is missing: {0}")]
    SharedTexture(#[from] Box<ReadAssetBytesError>),
    #[error(transparent)]
    SharedTexturePath(#[from] ParseAssetPathError),
    #[error("this GPU has no BC textures; bake with `--textures rgba`")]
    TextureFormat,
    #[error(transparent)]
    TooManyMorphTargets(#[from] MorphBuildError),
    #[error("the skin {name:?} has {count} joints, and Bevy takes {}", bevy::pbr::MAX_JOINTS)]
    TooManyJoints { name: String, count: usize },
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
