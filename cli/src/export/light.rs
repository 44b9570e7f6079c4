//! Lights as `KHR_lights_punctual`.

use std::f64::consts::FRAC_PI_2;

use serde_json::{Value, json};
use wsg_formats::LightKind;

use super::raw::{declare_extension, items, set_extension};
use crate::Model;
use crate::model::Light;

const EXTENSION: &str = "KHR_lights_punctual";

/// `document` has the model's nodes, in their order.
pub(super) fn write_all(document: &mut Value, model: &Model) {
    if model.lights.is_empty() {
        return;
    }
    declare_extension(document, EXTENSION);
    let lights: Vec<_> = model.lights.iter().map(light_json).collect();
    set_extension(document, EXTENSION, json!({ "lights": lights }));
    for (json, node) in items(document, "nodes").zip(&model.nodes) {
        if let Some(light) = node.light {
            set_extension(json, EXTENSION, json!({ "light": light }));
        }
    }
}

fn light_json(Light { name, record }: &Light) -> Value {
    let kind = match record.kind {
        LightKind::Directional => "directional",
        LightKind::Spot => "spot",
        _ => "point",
    };
    let mut json = json!({ "type": kind, "color": record.color, "intensity": record.intensity });
    if !name.is_empty() {
        json["name"] = name.as_str().into();
    }
    if record.kind != LightKind::Directional && record.range != wsg_formats::Light::UNLIMITED_RANGE {
        json["range"] = record.range.into();
    }
    if record.kind == LightKind::Spot {
        // The `f32` nearest to π/2 lies above it, and so outside glTF's range.
        let outer = f64::from(record.outer_cone_angle).min(FRAC_PI_2);
        json["spot"] = json!({ "innerConeAngle": record.inner_cone_angle, "outerConeAngle": outer });
    }
    json
}
