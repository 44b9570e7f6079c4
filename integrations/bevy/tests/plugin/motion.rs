//! Skins, morph targets and clips.

use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use bevy_wsg::Clips;

use crate::stage::*;

#[test]
fn every_clip_moves_a_coarse_level_as_it_does_level_zero() {
    let mut stage = Stage::new();
    let blob = stage.bake("models/arm.glb", "arm.wsg", "--levels 3");
    let bounds = blob.meshes()[0].bounds;
    stage.look(bounds.center.into(), 4.0 * bounds.radius);
    let model = stage.spawn("arm.wsg");
    let rest = stage.picture();
    assert!(!blob.clips().is_empty());
    for clip in blob.clips() {
        let name = blob.name(clip.name);
        let world = stage.world();
        let (clips, mut player) = world.query::<(&Clips, &mut AnimationPlayer)>().single_mut(world).unwrap();
        player.stop_all().play(clips.get(name).unwrap()).seek_to(0.5 * clip.duration).set_speed(0.0);
        let [exact, coarse] = [(0.0, 0), (1e6, 2)].map(|(pixel_error, level)| {
            stage.change_settings(|settings| settings.pixel_error = pixel_error);
            let picture = stage.picture();
            assert_eq!(stage.shown(), [(level, false)]);
            picture
        });
        let (moved, lost) = (exact.difference(&rest), exact.difference(&coarse));
        assert!(lost < 0.06 && moved > 3.0 * lost, "{name}: {moved} and {lost}");
    }
    stage.world().despawn(model);
    assert_eq!(stage.picture().covered(), 0);
}

#[test]
fn morph_targets_have_their_names_and_weights() {
    let mut stage = Stage::new();
    stage.bake_edited("models/arm.glb", "arm.wsg", "--levels 2", |document| {
        document["nodes"][0]["weights"] = [0.25].into();
    });
    stage.spawn("arm.wsg");
    let (arm, world) = (stage.find("arm"), stage.world());
    let weights = world.get::<MorphWeights>(arm).unwrap();
    let mesh = world.resource::<Assets<Mesh>>().get(weights.first_mesh().unwrap()).unwrap();
    assert_eq!(weights.weights(), [0.25]);
    assert_eq!(mesh.morph_target_names().unwrap(), ["muscle"]);
}
