//! The names by which equal textures are found again, in memory and in the cache.

use xxhash_rust::xxh3::xxh3_128;

use super::Recipe;
use crate::Image;

/// Names a texture by content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    /// The digest of the image's file.
    image: u128,
    /// The digest of the recipe.
    recipe: u128,
    scope: Scope,
}

/// The models for which a texture is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    /// Every model, as the image has no background.
    Any,
    /// Those that keep the image's background.
    KeepingBackground,
    /// Those that leave the background out, with a [`Footprint`](super::Footprint) of this digest.
    Footprint(u128),
}

impl Key {
    /// In [`Scope::Any`].
    pub fn new(image: &Image, recipe: Recipe) -> Self {
        Self {
            image: xxh3_128(&image.bytes),
            recipe: xxh3_128(format!("{recipe:?}").as_bytes()),
            scope: Scope::Any,
        }
    }

    pub fn in_scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }
}
