//! The transforms that take quantized positions back to their mesh's space: on nodes, instances and skins.

use std::collections::HashMap;

use glam::{DMat4, DQuat, DVec3};
use gltf::json::accessor::Type;
use serde_json::Value;

use super::elements::Elements;
use super::unpacked::Unpacked;
use crate::error::Fallible;
use crate::export::grid::Grid;
use crate::export::nodes::{scale_of, skin_of, transform_of};
use crate::export::raw::{self, as_index, field};
use crate::export::references::INSTANCE_ATTRIBUTES;
use crate::model::{unit_rotation, widen};

/// Makes every node that draws a mesh with a grid undo it. Linking has left such meshes only on nodes that may move.
pub(super) fn apply(document: &mut Unpacked, grid_of: impl Fn(usize) -> Option<Grid>) -> Fallible<()> {
    let mut skin_users = vec![Vec::new(); raw::count(&document.json, "skins")];
    // The levels of a node share their instances, and so their new translations.
    let mut moved_instances = HashMap::new();
    for index in 0..raw::count(&document.json, "nodes") {
        let node = &document.json["nodes"][index];
        let grid = as_index(&node["mesh"]).and_then(&grid_of);
        if let Some(users) = skin_of(&document.json, node).and_then(|skin| skin_users.get_mut(skin)) {
            users.push((index, grid));
        } else if let Some(grid) = grid {
            if let Some(attributes) = node.pointer(INSTANCE_ATTRIBUTES).filter(|it| it.is_object()).cloned() {
                let key = format!("{attributes} {} {}", grid.origin, grid.step);
                if !moved_instances.contains_key(&key) {
                    moved_instances.insert(key.clone(), move_instances(document, attributes, grid)?);
                }
                let slot = document.json["nodes"][index].pointer_mut(INSTANCE_ATTRIBUTES);
                slot.into_iter().for_each(|slot| *slot = moved_instances[&key].clone());
            }
            move_node(&mut document.json["nodes"][index], grid);
        }
    }
    skin_users.into_iter().enumerate().try_for_each(|(skin, users)| split_skin(document, skin, &users))
}

fn move_node(node: &mut Value, grid: Grid) {
    let parent_from_grid = transform_of(node) * grid.mesh_from_grid();
    let narrow = |values: &[f64]| values.iter().map(|&value| value as f32 + 0.0).collect::<Value>();
    if node["matrix"].is_array() {
        node["matrix"] = narrow(&DMat4::from(parent_from_grid).to_cols_array());
    } else {
        node["scale"] = narrow(&(scale_of(node) * grid.step).to_array());
        node["translation"] = narrow(&parent_from_grid.translation.to_array());
    }
}

/// Restates instances in the grid's space. As its steps are equal, only their translations change. The node
/// undoes the grid, so a reader that knows no instances still shows one of the right size.
fn move_instances(document: &mut Unpacked, mut attributes: Value, grid: Grid) -> Fallible<Value> {
    let Some(first) = attributes.as_object().and_then(|all| all.values().next()) else {
        return Ok(attributes);
    };
    let count = document.elements(first)?.count();
    let read = |name: &str| document.floats(&attributes[name]).map(Option::unwrap_or_default);
    let (translations, rotations, scales) = (read("TRANSLATION")?, read("ROTATION")?, read("SCALE")?);
    let moved = |at: usize| {
        let vector = |values: &[f32]| values.as_chunks().0.get(at).copied().map(widen);
        let rotation = rotations.as_chunks().0.get(at).copied().map_or(DQuat::IDENTITY, unit_rotation);
        let origin = rotation * (vector(&scales).unwrap_or(DVec3::ONE) * grid.origin);
        ((vector(&translations).unwrap_or_default() + origin - grid.origin) / grid.step).as_vec3().to_array()
    };
    let elements = Elements::of(Type::Vec3, false, (0..count).flat_map(moved));
    attributes["TRANSLATION"] =
        document.add_accessor(as_index(&attributes["TRANSLATION"]), elements, false).into();
    Ok(attributes)
}

/// Gives each grid among a skin's `users` a skin whose inverse bind matrices undo it.
fn split_skin(document: &mut Unpacked, index: usize, users: &[(usize, Option<Grid>)]) -> Fallible<()> {
    let source = document.json["skins"][index].clone();
    let matrices = document.floats(&source["inverseBindMatrices"])?.unwrap_or_default();
    let mut is_taken = users.iter().any(|(_, grid)| grid.is_none());
    let mut skins = HashMap::new();
    for &(node, grid) in users {
        let Some(grid) = grid else { continue };
        let joint_from_grid = |joint: usize| {
            let stored = matrices.as_chunks::<16>().0.get(joint);
            let matrix = stored.map_or(DMat4::IDENTITY, |it| DMat4::from_cols_array(&it.map(f64::from)));
            (matrix * DMat4::from(grid.mesh_from_grid())).to_cols_array().map(|value| value as f32 + 0.0)
        };
        let key = [grid.origin, grid.step].map(|vector| vector.to_array().map(f64::to_bits));
        let skin = *skins.entry(key).or_insert_with(|| {
            let components = (0..raw::count(&source, "joints")).flat_map(joint_from_grid);
            let (elements, mut skin) = (Elements::of(Type::Mat4, false, components), source.clone());
            *field(&mut skin, "inverseBindMatrices") =
                document.add_accessor(as_index(&source["inverseBindMatrices"]), elements, false).into();
            if std::mem::replace(&mut is_taken, true) {
                return raw::push(&mut document.json, "skins", skin);
            }
            document.json["skins"][index] = skin;
            index
        });
        document.json["nodes"][node]["skin"] = skin.into();
    }
    Ok(())
}
