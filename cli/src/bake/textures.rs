//! The stage that encodes a model's images as textures.

use rayon::prelude::*;

use super::progress::ProgressMeter;
use super::{Request, try_each};
use crate::error::Fallible;
use crate::output_format::OutputFormat;
use crate::texture::{self, Encoded, Footprint, Usage};
use crate::{Material, Model};

/// The textures to make. The model's own materials go on naming images, for the stages that run meanwhile.
pub(super) struct TexturePlan {
    usages: Vec<Usage>,
    materials: Vec<Material>,
}

pub(crate) struct BakedTextures {
    /// Each texture, after the index of the image that it was made from.
    pub encoded: Vec<(usize, Encoded)>,
    /// The model's materials, whose slots are now indices in `encoded`.
    pub materials: Vec<Material>,
}

impl TexturePlan {
    pub fn new(model: &Model, format: OutputFormat) -> Self {
        let mut materials = match format {
            OutputFormat::Blob => model.materials.clone(),
            OutputFormat::Glb => Vec::new(),
        };
        Self { usages: texture::plan(&mut materials), materials }
    }

    pub fn texel_count(&self, model: &Model) -> u64 {
        self.usages.iter().map(|usage| model.images[usage.image].pixel_count()).sum()
    }

    pub fn encode(self, model: &Model, request: &Request, meter: &ProgressMeter) -> Fallible<BakedTextures> {
        let settings = request.settings.for_file();
        let footprints = Footprint::of_each(model, &self.materials, self.usages.len());
        let encode = |(usage, footprint): (&Usage, &Footprint)| {
            let image = &model.images[usage.image];
            let encoded = request.textures.encode(image, *usage, footprint, &settings)?;
            meter.add_texels(image.pixel_count());
            Ok((usage.image, encoded))
        };
        Ok(BakedTextures {
            encoded: try_each(self.usages.par_iter().zip(&footprints).map(encode))?,
            materials: self.materials,
        })
    }
}
