//! A camera, a sun, and a folder to bake into.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use bevy::camera::RenderTarget;
use bevy::core_pipeline::tonemapping::{DebandDither, Tonemapping};
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_wsg::{LevelMesh, LevelSettings};
use serde_json::Value;
use wsg_formats::Blob;

use crate::headless::Headless;

pub const SIDE: u32 = 192;
pub const FRAME_SECONDS: f32 = 0.02;
/// Enough for a model to be spawned, placed, given its levels and drawn.
const SETTLING_FRAMES: usize = 5;

pub struct Stage {
    pub bevy: Headless,
    pub folder: tempfile::TempDir,
    pub camera: Entity,
    pub sun: Entity,
}

impl Stage {
    pub fn new() -> Self {
        Self::with_watcher(false)
    }

    /// A watcher reports each bake a moment later, and the model is then gone for a frame.
    pub fn with_watcher(watches: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut bevy = Headless::new(folder.path(), [SIDE; 2], watches);
        let world = bevy.app.world_mut();
        world.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f32(FRAME_SECONDS)));
        world.insert_resource(ClearColor(Color::BLACK));
        world.resource_mut::<LevelSettings>().fade_seconds = 0.0;
        let sun = DirectionalLight { illuminance: 3000.0, ..default() };
        let sun =
            world.spawn((sun, Transform::IDENTITY.looking_to(Vec3::new(0.3, -0.5, -1.0), Vec3::Y))).id();
        let target = RenderTarget::from(bevy.target.clone());
        let camera =
            world.spawn((Camera3d::default(), target, Tonemapping::None, DebandDither::Disabled)).id();
        Self { bevy, folder, camera, sun }
    }

    pub fn world(&mut self) -> &mut World {
        self.bevy.app.world_mut()
    }

    /// `source` is a path in `testdata`.
    pub fn bake(&self, source: &str, output: &str, flags: &str) -> Blob<Vec<u8>> {
        self.bake_file(&in_testdata(source), output, flags)
    }

    /// Bakes a `.glb` of `testdata` after `edit` has changed its JSON.
    pub fn bake_edited(
        &self,
        source: &str,
        output: &str,
        flags: &str,
        edit: impl FnOnce(&mut Value),
    ) -> Blob<Vec<u8>> {
        let glb = std::fs::read(in_testdata(source)).unwrap();
        let (text, rest) = glb[20..].split_at(u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize);
        let mut document = serde_json::from_slice(text).unwrap();
        edit(&mut document);
        let mut text = serde_json::to_vec(&document).unwrap();
        text.resize(text.len().next_multiple_of(4), b' ');
        let lengths = [20 + text.len() + rest.len(), text.len()].map(|length| (length as u32).to_le_bytes());
        let edited = self.folder.path().join("edited.glb");
        std::fs::write(&edited, [&glb[..8], lengths.as_flattened(), b"JSON", &text, rest].concat()).unwrap();
        self.bake_file(&edited, output, flags)
    }

    fn bake_file(&self, source: &Path, output: &str, flags: &str) -> Blob<Vec<u8>> {
        let output = self.folder.path().join(output);
        let run = Command::new("wsg-bake")
            .arg(source)
            .arg("-o")
            .arg(&output)
            .args(flags.split_whitespace())
            .output();
        let run = run.expect("wsg-bake must be on the PATH");
        assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
        Blob::open(std::fs::read(output).unwrap()).unwrap()
    }

    pub fn spawn(&mut self, name: &str) -> Entity {
        let model = self.bevy.load(name.as_ref()).unwrap();
        let entity = self.world().spawn(WorldAssetRoot(model)).id();
        self.settle();
        entity
    }

    pub fn settle(&mut self) {
        (0..SETTLING_FRAMES).for_each(|_| self.bevy.frame());
    }

    /// Looks at `target` along -Z.
    pub fn look(&mut self, target: Vec3, distance: f32) {
        let camera = self.camera;
        self.world().entity_mut(camera).insert(Transform::from_translation(target + Vec3::Z * distance));
        self.settle();
    }

    pub fn change_settings(&mut self, change: impl FnOnce(&mut LevelSettings)) {
        change(&mut self.world().resource_mut::<LevelSettings>());
    }

    /// For each mesh entity, its level and whether that is a proxy.
    pub fn shown(&mut self) -> Vec<(usize, bool)> {
        let world = self.world();
        let mut shown: Vec<_> =
            world.query::<&LevelMesh>().iter(world).map(|it| (it.level, it.is_proxy)).collect();
        shown.sort_unstable();
        shown
    }

    pub fn picture(&mut self) -> Picture {
        self.settle();
        Picture::of(self.bevy.picture())
    }

    pub fn find(&mut self, name: &str) -> Entity {
        let world = self.world();
        world.query::<(Entity, &Name)>().iter(world).find(|it| it.1.as_str() == name).unwrap().0
    }
}

fn in_testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(path)
}

#[derive(PartialEq)]
pub struct Picture(pub Vec<Vec3>);

impl Picture {
    pub fn of(image: Image) -> Self {
        let color = |&[r, g, b, _]: &[u8; 4]| Vec3::from([r, g, b].map(f32::from)) / 255.0;
        Self(image.data.unwrap().as_chunks().0.iter().map(color).collect())
    }

    /// With left and right swapped.
    pub fn mirrored(&self) -> Self {
        Self(self.0.chunks(SIDE as usize).flat_map(|row| row.iter().rev()).copied().collect())
    }

    /// The pixels that are not black.
    pub fn covered(&self) -> usize {
        self.0.iter().filter(|color| color.max_element() > 0.0).count()
    }

    /// The summed differences, over this picture's summed light.
    pub fn difference(&self, other: &Self) -> f32 {
        let differences = self.0.iter().zip(&other.0).map(|(a, b)| (a - b).abs().element_sum());
        differences.sum::<f32>() / self.0.iter().sum::<Vec3>().element_sum()
    }
}
