//! Adds a glTF mesh for each level that a document does not have yet.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use wsg_geometry::{Chain, Geometry};

use super::channels::{self, Subject};
use super::document::Document;
use super::grid::Grid;
use super::primitive;
use super::raw::{self, field, list, remove, remove_extension, untyped};
use super::references::{DRACO, may_number_vertices};
use crate::error::{Fallible, label};
use crate::model::bounding_box;
use crate::warnings::Warnings;
use crate::{Mesh, Model};

/// One mesh's chain in the document.
pub(super) struct LevelMeshes {
    pub name: String,
    /// Level 0 first.
    pub meshes: Vec<usize>,
    /// For levels 1 and up, as shares of the mesh's diameter.
    pub switch_errors: Vec<f64>,
    /// What the positions of all levels are to be rounded to.
    pub grid: Option<Grid>,
}

struct Writer<'a> {
    document: &'a mut Document,
    model: &'a Model,
    warnings: &'a mut Warnings,
    /// For a source's mesh, itself and the levels that were made from it. They share its animated weights.
    copies: HashMap<Subject, Vec<usize>>,
}

pub(super) fn write_all(
    document: &mut Document,
    model: &Model,
    chains: Vec<Chain>,
    grids: &[Option<Grid>],
    warnings: &mut Warnings,
) -> Fallible<Vec<LevelMeshes>> {
    let placed: HashSet<usize> = model.placements.iter().map(|placement| placement.mesh).collect();
    let mut writer = Writer { document, model, warnings, copies: HashMap::new() };
    let write = |(index, chain)| writer.chain(index, chain, grids[index], placed.contains(&index));
    let meshes = chains.into_iter().enumerate().map(write).collect();
    channels::retarget(&mut writer.document.json, &writer.copies);
    meshes
}

impl Writer<'_> {
    fn chain(
        &mut self,
        index: usize,
        chain: Chain,
        grid: Option<Grid>,
        is_placed: bool,
    ) -> Fallible<LevelMeshes> {
        let (mesh, is_gltf) = (&self.model.meshes[index], self.model.is_gltf);
        let [min, max] = bounding_box(mesh.points());
        let switch_errors =
            chain.levels.iter().map(|level| f64::from(level.switch_error) / min.distance(max)).collect();
        let mut meshes = vec![if is_gltf { mesh.origin.mesh } else { index }];
        for (number, level) in (1..).zip(chain.levels) {
            let source = mesh.source_of_level(number);
            let origin = source.origin.mesh;
            if is_gltf && level.authored {
                if source.origin.moved {
                    self.document.json["meshes"][origin] = self.level(source, level.primitives)?;
                }
                meshes.push(origin);
            } else {
                let written = self.level(source, level.primitives)?;
                let copy = raw::push(&mut self.document.json, "meshes", written);
                self.copies.entry(Subject::MeshWeights(origin)).or_insert(vec![origin]).push(copy);
                meshes.push(copy);
            }
        }
        // A mesh that no node draws has only its name to tie its levels together.
        let is_named = !mesh.name.is_empty();
        let name = if is_named { mesh.name.clone() } else { format!("mesh{}", meshes[0]) };
        if meshes.len() > 1 && (is_named || !is_placed) {
            for (number, &mesh) in meshes.iter().enumerate().skip(usize::from(is_named)) {
                *field(&mut self.document.json["meshes"][mesh], "name") =
                    format!("{name}_LOD{number}").into();
            }
        }
        Ok(LevelMeshes { name, meshes, switch_errors, grid })
    }

    /// New geometry, with the materials, extras and extensions of the mesh that it was made from.
    fn level(&mut self, source: &Mesh, primitives: Vec<Geometry>) -> Fallible<Value> {
        let Self { document: Document { json, binary, .. }, model, warnings, .. } = self;
        let context = label("mesh", source.origin.mesh, &source.name);
        let mut mesh = if model.is_gltf { json["meshes"][source.origin.mesh].clone() } else { json!({}) };
        drop_outdated_extensions(&mut mesh, &context, warnings);
        let mut templates = std::mem::take(list(&mut mesh, "primitives"));
        for (at, mut geometry) in primitives.into_iter().enumerate().filter(|(_, it)| !it.indices.is_empty())
        {
            let origin = source.origin.primitives.get(at);
            let mut written =
                origin.and_then(|origin| templates.get_mut(origin.index)).map_or(json!({}), Value::take);
            remove(&mut written, "mode");
            remove(&mut written, "targets");
            remove_extension(&mut written, DRACO);
            drop_outdated_extensions(&mut written, &context, warnings);

            let extra = origin.map(|origin| &origin.extra);
            if extra.is_some_and(|extra| extra.columns.iter().any(|column| column.name == "JOINTS_0")) {
                geometry.influences = None;
            }
            let typed =
                primitive::write(binary, model, &geometry, source.materials[at], source.morph_targets.len());
            for (key, value) in untyped(typed)?.as_object_mut().map(std::mem::take).into_iter().flatten() {
                *field(&mut written, &key) = value;
            }
            extra.inspect(|extra| primitive::write_extra(binary, &geometry, extra, &mut written));
            raw::push(&mut mesh, "primitives", written);
        }
        Ok(mesh)
    }
}

fn drop_outdated_extensions(object: &mut Value, context: &str, warnings: &mut Warnings) {
    for name in raw::extension_names(object) {
        if may_number_vertices(object, &name) {
            remove_extension(object, &name);
            warnings.add_at(
                format!("{name} is left off the new levels, as it may number level 0's vertices"),
                context,
            );
        }
    }
}
