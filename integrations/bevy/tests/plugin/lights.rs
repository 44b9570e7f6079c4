//! The lights of `KHR_lights_punctual`.

use std::f32::consts::PI;

use bevy::prelude::*;
use serde_json::{Value, json};

use crate::stage::*;

/// Spawns a rock, and a node for each light. The nodes are named by their number, and lie at z = 10 and look along -Z.
fn spawn_with_lights(stage: &mut Stage, name: &str, lights: &[Value], scale: [f32; 3]) -> Entity {
    stage.bake_edited("models/rock.glb", name, "--far off", |document| {
        document["extensionsUsed"] = json!(["KHR_lights_punctual"]);
        document["extensions"] = json!({ "KHR_lights_punctual": { "lights": lights } });
        for light in 0..lights.len() {
            let nodes = document["nodes"].as_array_mut().unwrap();
            let index = nodes.len();
            nodes.push(json!({
                "name": light.to_string(),
                "translation": [0, 0, 10],
                "scale": scale,
                "extensions": { "KHR_lights_punctual": { "light": light } },
            }));
            document["scenes"][0]["nodes"].as_array_mut().unwrap().push(index.into());
        }
    });
    stage.spawn(name)
}

#[test]
fn lights_have_their_values_in_bevys_units() {
    let mut stage = Stage::new();
    let cone = json!({ "innerConeAngle": 0.25, "outerConeAngle": 0.5 });
    let lights = [
        json!({ "type": "directional", "color": [1, 0.5, 0.25], "intensity": 700 }),
        json!({ "type": "point", "color": [0.25, 0.5, 1], "intensity": 2, "range": 7 }),
        json!({ "type": "spot", "color": [0.5, 1, 0], "intensity": 8, "range": 30, "spot": cone }),
        json!({ "type": "point" }),
        json!({ "type": "point", "intensity": 10_000 }),
    ];
    spawn_with_lights(&mut stage, "lit.wsg", &lights, [3.0; 3]);
    let [sun, point, spot, dim, bright] = ["0", "1", "2", "3", "4"].map(|name| stage.find(name));
    let world = stage.world();
    let sun = world.get::<DirectionalLight>(sun).unwrap();
    assert_eq!((sun.color, sun.illuminance), (Color::linear_rgb(1.0, 0.5, 0.25), 700.0));
    let point = world.get::<PointLight>(point).unwrap();
    assert_eq!(
        (point.color, point.intensity, point.range),
        (Color::linear_rgb(0.25, 0.5, 1.0), 8.0 * PI, 7.0)
    );
    let spot = world.get::<SpotLight>(spot).unwrap();
    assert_eq!((spot.color, spot.intensity, spot.range), (Color::linear_rgb(0.5, 1.0, 0.0), 32.0 * PI, 30.0));
    assert_eq!((spot.inner_angle, spot.outer_angle), (0.25, 0.5));
    let unlimited = [dim, bright].map(|node| world.get::<PointLight>(node).unwrap().range);
    assert_eq!(unlimited, [20.0, 100.0]);
}

#[test]
fn every_kind_of_light_gives_the_illuminance_that_gltf_says() {
    let mut stage = Stage::new();
    let sun = stage.sun;
    stage.world().insert_resource(GlobalAmbientLight::NONE);
    stage
        .world()
        .entity_mut(sun)
        .insert((DirectionalLight { illuminance: 500.0, ..default() }, Transform::IDENTITY));
    // A small card, 4 from the lights and before the rock, is all that the camera sees.
    let card = Mesh3d(stage.world().add_asset(Rectangle::new(1.0, 1.0)));
    let matte = StandardMaterial { perceptual_roughness: 1.0, ..default() };
    let matte = MeshMaterial3d::<StandardMaterial>(stage.world().add_asset(matte));
    stage.world().spawn((card, matte, Transform::from_xyz(0.0, 0.0, 6.0)));
    stage.look(Vec3::Z * 6.0, 0.3);
    let expected = stage.picture();
    assert!(expected.0.iter().all(|color| (0.2..0.8).contains(&color.x)), "{}", expected.0[0]);
    stage.world().despawn(sun);

    let cone = json!({ "innerConeAngle": 0.2, "outerConeAngle": 0.3 });
    for (index, (light, scale, differences)) in [
        (json!({ "type": "directional", "intensity": 500 }), [-2.0, 2.0, 2.0], 0.0..0.01),
        (json!({ "type": "point", "intensity": 500 * 16 }), [3.0; 3], 0.0..0.01),
        (json!({ "type": "spot", "intensity": 500 * 16, "spot": cone }), [2.0, -2.0, 2.0], 0.0..0.01),
        // This one is turned away by its scale.
        (json!({ "type": "spot", "intensity": 500 * 16, "spot": cone }), [1.0, 1.0, -1.0], 0.99..1.01),
        (json!({ "type": "point", "intensity": 500 * 16, "range": 3.9 }), [3.0; 3], 0.99..1.01),
    ]
    .into_iter()
    .enumerate()
    {
        let model = spawn_with_lights(&mut stage, &format!("{index}.wsg"), &[light], scale);
        let difference = expected.difference(&stage.picture());
        assert!(differences.contains(&difference), "{difference} in case {index}");
        stage.world().despawn(model);
    }
}
