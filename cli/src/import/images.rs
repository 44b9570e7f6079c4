//! Gathers a model's images, each once.

use std::collections::HashMap;

use crate::error::{Fallible, Locate};
use crate::warnings::Warnings;
use crate::{ErrorKind, Image, disk, texture};

pub(crate) struct ImageSet {
    wanted: bool,
    images: Vec<Image>,
    by_context: HashMap<String, Option<u32>>,
    by_digest: HashMap<disk::Digest, u32>,
}

impl ImageSet {
    /// Unless they are `wanted`, images are not even read.
    pub fn new(wanted: bool) -> Self {
        Self { wanted, images: Vec::new(), by_context: HashMap::new(), by_digest: HashMap::new() }
    }

    /// The index of the image that messages call `context`.
    /// One that is missing or in an unknown format gives a warning; a damaged one fails.
    pub fn load(
        &mut self,
        context: &str,
        name: &str,
        warnings: &mut Warnings,
        read: impl FnOnce() -> Fallible<Vec<u8>>,
    ) -> Fallible<Option<u32>> {
        if !self.wanted {
            return Ok(None);
        }
        if let Some(&known) = self.by_context.get(context) {
            return Ok(known);
        }
        let index = match read().and_then(|bytes| self.add(context, name, bytes).at(|| context)) {
            Ok(index) => Some(index),
            Err(fault) if matches!(fault.kind, ErrorKind::NotFound | ErrorKind::Unsupported) => {
                warnings.add(format!("a texture is left out: {fault}"));
                None
            }
            Err(fault) => return Err(fault),
        };
        self.by_context.insert(context.to_owned(), index);
        Ok(index)
    }

    fn add(&mut self, context: &str, name: &str, bytes: Vec<u8>) -> Fallible<u32> {
        let size = texture::read_size(&bytes)?;
        Ok(*self.by_digest.entry(disk::digest(&bytes)).or_insert_with(|| {
            self.images.push(Image { name: name.to_owned(), bytes, size, context: context.to_owned() });
            self.images.len() as u32 - 1
        }))
    }

    pub fn get(&self, index: u32) -> &Image {
        &self.images[index as usize]
    }

    pub fn into_images(self) -> Vec<Image> {
        self.images
    }
}
