//! The shortest way to a baked model in a window: `cargo run --example minimal -- model.wsg`.

use wsg_runtime::prelude::*;

fn main() -> anyhow::Result<()> {
    let path = std::env::args_os().nth(1).ok_or(anyhow::anyhow!("usage: minimal MODEL.wsg"))?;
    let mut app = AppBuilder::new().with_hdr().with_bloom(BloomConfig::default()).build()?;
    let model = app.scene.load(path)?;
    let entity = app.scene.spawn_model(model, Affine3A::IDENTITY)?;
    app.scene.frame_all();

    let mut angle = 0.0;
    Ok(app.run(|app: &mut App, seconds: f32| {
        angle += seconds * 0.5;
        app.scene.set_transform(entity, Affine3A::from_rotation_y(angle))
    })?)
}
