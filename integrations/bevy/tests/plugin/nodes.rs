//! Nodes whose transforms mirror or flatten.

use bevy::prelude::*;
use serde_json::{Value, json};

use crate::stage::*;

/// Level 0 of each edit of a model, under a sun that lights left and right alike.
fn pictures<const COUNT: usize>(source: &str, edits: [&dyn Fn(&mut Value); COUNT]) -> [Picture; COUNT] {
    let mut stage = Stage::new();
    let sun = stage.sun;
    stage.world().entity_mut(sun).insert(Transform::IDENTITY.looking_to(Vec3::new(0.0, -0.5, -1.0), Vec3::Y));
    // The samples of MSAA are not symmetric.
    let camera = stage.camera;
    stage.world().entity_mut(camera).insert(Msaa::Off);
    stage.change_settings(|settings| settings.pixel_error = 0.0);
    stage.look(Vec3::Y, 3.5);
    std::array::from_fn(|index| {
        let name = format!("{index}.wsg");
        stage.bake_edited(source, &name, "--levels 1 --far off --textures rgba", edits[index]);
        let model = stage.spawn(&name);
        let picture = stage.picture();
        stage.world().despawn(model);
        assert!(picture.covered() > 1000, "{} pixels after edit {index}", picture.covered());
        picture
    })
}

fn mirror(node: &mut Value) {
    node["scale"] = json!([-1, 1, 1]);
}

#[test]
fn a_mirrored_node_looks_like_its_mirror_image_with_one_side_or_two() {
    let two_sides = |document: &mut Value| {
        document["materials"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|it| it["doubleSided"] = true.into());
    };
    let [plain, mirrored, two_sided, two_sided_mirrored] = pictures(
        "models/showpiece.glb",
        [&|_| {}, &|document| mirror(&mut document["nodes"][4]), &two_sides, &|document| {
            two_sides(document);
            mirror(&mut document["nodes"][4]);
        }],
    );
    assert!(plain.difference(&mirrored) > 0.1, "the model must not be symmetric");
    for (original, mirrored) in [(plain, mirrored), (two_sided, two_sided_mirrored)] {
        let difference = original.mirrored().difference(&mirrored);
        assert!(difference < 0.01, "{difference}");
    }
}

#[test]
fn two_mirrors_cancel_and_one_mesh_serves_both_ways() {
    let pair = |document: &mut Value, parent_x: f32| {
        let rock = |x: f32, scale_x: f32| json!({ "mesh": 1, "translation": [x, 1, 0], "scale": [0.5 * scale_x, 0.5, 0.5] });
        let parent = json!({ "children": [1, 2], "scale": [parent_x, 1, 1] });
        document["nodes"] = json!([parent, rock(-0.7, 1.0), rock(0.7, -1.0)]);
        document["scenes"][0]["nodes"] = json!([0]);
    };
    // Both give a rock on the left, and its mirror image on the right.
    let [once, twice] =
        pictures("models/rock.glb", [&|document| pair(document, 1.0), &|document| pair(document, -1.0)]);
    let differences = [once.difference(&once.mirrored()), once.difference(&twice)];
    assert!(differences.iter().all(|&difference| difference < 0.01), "{differences:?}");
}

#[test]
fn a_skinned_mesh_is_mirrored_by_its_joints_and_not_by_its_node() {
    let [plain, by_joints, by_node] = pictures(
        "models/arm.glb",
        [&|_| {}, &|document| mirror(&mut document["nodes"][2]), &|document| {
            mirror(&mut document["nodes"][0])
        }],
    );
    let differences = [plain.mirrored().difference(&by_joints), plain.difference(&by_node)];
    assert!(differences.iter().all(|&difference| difference < 0.01), "{differences:?}");
}

#[test]
fn a_node_keeps_its_transform_whichever_axes_are_mirrored_or_flat() {
    let mut stage = Stage::new();
    let rotation = Quat::from_euler(EulerRot::XYZ, 0.3, 0.8, -1.1);
    let scales: Vec<Vec3> =
        (0..27).map(|case| Vec3::from([1, 3, 9].map(|digit| [-2.0, 0.0, 3.0][case / digit % 3]))).collect();
    stage.bake_edited("models/rock.glb", "rock.wsg", "--far off", |document| {
        let nodes = scales.iter().map(|scale| {
            json!({ "name": scale.to_string(), "mesh": 1, "rotation": rotation.to_array(), "scale": scale.to_array() })
        });
        document["nodes"] = nodes.collect();
        document["scenes"][0]["nodes"] = (0..scales.len()).collect();
    });
    stage.spawn("rock.wsg");
    for scale in scales {
        let node = stage.find(&scale.to_string());
        let transform = stage.world().get::<Transform>(node).unwrap();
        let expected = Transform { rotation, scale, ..default() }.to_matrix();
        assert!(transform.to_matrix().abs_diff_eq(expected, 1e-5), "{transform:?} for {scale}");
        assert!(transform.rotation.is_normalized(), "{transform:?} for {scale}");
    }
}
