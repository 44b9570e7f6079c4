//! What materials do with their images.

use std::collections::HashMap;

use wsg_formats::AlphaMode;

use crate::Material;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Color,
    Data,
    Normal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Alpha {
    Ignored,
    /// Against this cutoff.
    Tested(f32),
    Blended,
}

/// What the materials do with an image. Each distinct role needs a texture of its own.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub image: usize,
    pub(super) role: Role,
    pub(super) alpha: Alpha,
}

/// Lists the textures that `materials` need, and points their slots at that list instead of at images.
pub(crate) fn plan(materials: &mut [Material]) -> Vec<Usage> {
    let (mut usages, mut numbers) = (Vec::new(), HashMap::new());
    for material in materials {
        let record = material.record;
        let base_alpha = match record.alpha_mode {
            AlphaMode::Opaque => Alpha::Ignored,
            AlphaMode::Mask => {
                Alpha::Tested(record.alpha_cutoff / record.base_color[3].max(f32::MIN_POSITIVE))
            }
            AlphaMode::Blend => Alpha::Blended,
        };
        let of_record = [Role::Color, Role::Data, Role::Normal, Role::Data, Role::Color];
        let of_clearcoat = [Role::Data, Role::Data, Role::Normal];
        let roles = of_record.into_iter().chain(of_clearcoat);
        for (slot_index, (slot, role)) in material.slots_mut().zip(roles).enumerate() {
            let Some(image) = slot.texture.get() else { continue };
            let number = *numbers.entry((image, role)).or_insert_with(|| {
                usages.push(Usage { image, role, alpha: Alpha::Ignored });
                usages.len() - 1
            });
            // Blending needs alpha as it is; among tests, the first cutoff stands for all.
            if slot_index == 0 && (usages[number].alpha == Alpha::Ignored || base_alpha == Alpha::Blended) {
                usages[number].alpha = base_alpha;
            }
            slot.texture = (number as u32).into();
        }
    }
    usages
}
