//! The lights of `KHR_lights_punctual`.

use std::f32::consts::FRAC_PI_2;

use wsg_formats::{Light, LightKind};

use super::material::share;
use super::schema::{self, Document};
use crate::error::{Fallible, Locate, label};
use crate::{Model, model};

/// Reads the lights, and gives them to the model's nodes, which are still in the document's order.
pub(super) fn read_all(document: &Document, model: &mut Model) -> Fallible<()> {
    let mut indices = Vec::new();
    for (index, source) in document.extensions.lights.lights.iter().enumerate() {
        let (name, record) = (source.name.clone().unwrap_or_default(), read_light(source));
        if record.is_none() {
            let text = "lights that are not directional, point or spot are left out";
            model.warnings.add_at(text, &label("light", index, &name));
        }
        indices.push(record.is_some().then_some(model.lights.len() as u32));
        model.lights.extend(record.map(|record| model::Light { name, record }));
    }
    for (index, (source, node)) in document.nodes.iter().zip(&mut model.nodes).enumerate() {
        if let Some(light) = source.extensions.light.light {
            node.light = *light.of(&indices, "light").at(|| label("node", index, &node.name))?;
        }
    }
    Ok(())
}

/// None if its type is unknown. What its type has no use for keeps the default.
fn read_light(source: &schema::Light) -> Option<Light> {
    let kind = match source.kind.as_str() {
        "directional" => LightKind::Directional,
        "point" => LightKind::Point,
        "spot" => LightKind::Spot,
        _ => return None,
    };
    let mut light = Light { kind, ..Light::default() };
    // A colour above 1 is invalid, but plainly means an intensity.
    let color = source.color.unwrap_or(light.color);
    let peak = color.into_iter().fold(1.0, f32::max);
    light.color = color.map(|channel| share(channel / peak));
    light.intensity = (source.intensity.unwrap_or(light.intensity) * peak).clamp(0.0, f32::MAX);
    // Some exporters write 0 for no limit.
    if let Some(range) = source.range.filter(|&range| range > 0.0 && kind != LightKind::Directional) {
        light.range = range;
    }
    if kind == LightKind::Spot {
        let outer = source.spot.outer_cone_angle.unwrap_or(light.outer_cone_angle);
        light.outer_cone_angle = outer.clamp(f32::MIN_POSITIVE, FRAC_PI_2);
        light.inner_cone_angle = source.spot.inner_cone_angle.clamp(0.0, light.outer_cone_angle.next_down());
    }
    Some(light)
}
