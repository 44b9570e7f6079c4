//! The rules for materials, their clearcoats, and lights.

use std::f32::consts::FRAC_PI_2;

use super::{At, each, finite};
use crate::tables::Tables;
use crate::{FormatError, Light, Tag, TextureSlot};

fn are_shares(values: &[f32]) -> bool {
    values.iter().all(|value| (0.0..=1.0).contains(value))
}

fn slot(at: At, slot: &TextureSlot, tables: &Tables) -> Result<(), FormatError> {
    at.index(Tag::TEXTURES, slot.texture, tables.textures.len())?;
    at.index(Tag::SAMPLERS, slot.sampler, tables.samplers.len())?;
    at.field("UV set", slot.uv_set < 2)?;
    at.field("texture transform", finite(&slot.offset) && finite(&slot.scale) && slot.rotation.is_finite())
}

pub(super) fn materials(tables: &Tables) -> Result<(), FormatError> {
    for (at, m) in each(Tag::MATERIALS, &tables.materials) {
        at.name(m.name, &tables.names)?;
        let factors = [
            m.emissive_strength,
            m.metallic,
            m.roughness,
            m.normal_scale,
            m.occlusion_strength,
            m.alpha_cutoff,
        ];
        at.field("factor", finite(&m.base_color) && finite(&m.emissive) && finite(&factors))?;
        m.slots().into_iter().try_for_each(|it| slot(at, it, tables))?;
    }
    Ok(())
}

pub(super) fn clearcoats(tables: &Tables) -> Result<(), FormatError> {
    let mut next = 0;
    for (at, coat) in each(Tag::CLEARCOATS, &tables.clearcoats) {
        at.keyed(Tag::MATERIALS, coat.material, &mut next, tables.materials.len())?;
        at.field("factor", are_shares(&[coat.factor, coat.roughness]) && coat.normal_scale.is_finite())?;
        coat.slots().into_iter().try_for_each(|it| slot(at, it, tables))?;
    }
    Ok(())
}

pub(super) fn lights(tables: &Tables) -> Result<(), FormatError> {
    let mut next = 0;
    for (at, light) in each(Tag::LIGHTS, &tables.lights) {
        at.keyed(Tag::NODES, light.node, &mut next, tables.nodes.len())?;
        at.name(light.name, &tables.names)?;
        at.field("colour", are_shares(&light.color))?;
        at.field("intensity", (0.0..=f32::MAX).contains(&light.intensity))?;
        at.field("range", light.range > 0.0 && light.range.is_finite())?;
        let Light { inner_cone_angle: inner, outer_cone_angle: outer, .. } = *light;
        at.field("cone", (0.0..outer).contains(&inner) && outer <= FRAC_PI_2)?;
    }
    Ok(())
}
