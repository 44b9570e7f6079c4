//! The field as JSON, from which the Bevy plugin's `field` example draws the same frames.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use wsg_runtime::prelude::*;

use crate::world::World;
use crate::{Args, WARM_UP_FRAMES};

pub fn write(path: &Path, scene: &mut Scene, world: &World, args: &Args) -> Result<()> {
    let mut props = Vec::new();
    for (blob, entities) in args.blobs.iter().zip(&world.props) {
        let transforms = entities.iter().map(|&entity| scene.transform(entity).map(|it| it.to_cols_array()));
        props.push(json!({ "blob": std::path::absolute(blob)?, "transforms": transforms.collect::<Result<Vec<_>, _>>()? }));
    }
    let mut eyes = Vec::new();
    for along in args.path().skip(WARM_UP_FRAMES as usize) {
        world.advance(scene, along)?;
        eyes.push(scene.camera.eye.to_array());
    }
    let shadows = args.config().shadows.map(|shadows| {
        json!({ "cascades": shadows.cascades, "resolution": shadows.resolution, "distance": scene.sun.shadow_distance })
    });
    let description = json!({
        "props": props,
        "ground_side": world.side,
        "eyes": eyes,
        "fov_y": crate::world::FOV_Y,
        "size": [args.width, args.height],
        "pixel_error": args.pixel_error,
        "fade_seconds": args.fade,
        "msaa": args.msaa,
        "bloom": args.config().bloom.is_some(),
        "sun_direction": scene.sun.direction.to_array(),
        "shadows": shadows,
    });
    std::fs::write(path, description.to_string()).with_context(|| path.display().to_string())
}
