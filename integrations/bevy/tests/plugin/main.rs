//! The plugin in a headless Bevy, on blobs that `wsg-bake` makes. That program must be on the `PATH`.

#[path = "../../examples/field/headless.rs"]
mod headless;
mod levels;
mod lights;
mod loading;
mod motion;
mod nodes;
mod stage;
