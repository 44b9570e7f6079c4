//! The source again as a `.glb`, with every mesh's whole chain of levels.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};
use wsg_geometry::{Chain, Geometry, Level};

use super::document::{Document, field, list, remove, remove_extension};
use super::link::{self, LevelMeshes};
use super::{material, primitive, scene, source};
use crate::bake::{BakedModel, Request, bake_model};
use crate::error::{Fallible, fail};
use crate::import::Files;
use crate::model::{Dependency, Origin, Placement, bounding_box};
use crate::{LevelSummary, Mesh, MeshSummary, Model, ModelSummary, Options, Summary, disk};

pub(crate) struct WithLevels {
    pub glb: Vec<u8>,
    pub summary: Summary,
    pub warnings: Vec<String>,
    pub missed_targets: Vec<String>,
    pub dependencies: Vec<Dependency>,
}

pub(crate) fn with_levels(model: Model, request: &Request) -> Fallible<WithLevels> {
    let BakedModel { mut model, chains, missed_targets, .. } = bake_model(model, request)?;
    let mut document = match model.is_gltf {
        true => reopen(request.path, &mut model, request.options)?,
        false => convert(&mut model)?,
    };
    let placed: HashSet<usize> = model.placements.iter().map(|placement| placement.mesh).collect();
    let write = |(index, (mesh, chain))| {
        write_levels(&mut document, &model, (index, placed.contains(&index)), mesh, chain)
    };
    let meshes: Vec<_> = model.meshes.iter().zip(&chains).enumerate().map(write).collect();
    link::link_all(
        &mut document,
        &model.placements,
        &meshes,
        request.settings.for_file().lod_style.unwrap_or_default(),
    );

    let count = |key: &str| document.json[key].as_array().map_or(0, Vec::len);
    let meshes: Vec<_> =
        model.meshes.iter().zip(&chains).map(|(mesh, chain)| summarize(mesh, chain)).collect();
    let summary = Summary {
        model: ModelSummary::of_model(&model, &meshes),
        meshes,
        materials: count("materials"),
        nodes: count("nodes"),
        ..Summary::default()
    };
    let glb = document.into_glb()?;
    let summary = Summary { bytes: glb.len() as u64, ..summary };
    Ok(WithLevels {
        glb,
        summary,
        warnings: model.warnings(),
        missed_targets,
        dependencies: model.dependencies,
    })
}

/// A glTF source passes through whole, so what the importer leaves out is not lost here.
fn reopen(path: &Path, model: &mut Model, options: &Options) -> Fallible<Document> {
    let (bytes, mut files) = (disk::read(path)?, Files::new(path, options.asset_root.as_deref()));
    files.add_source(&bytes)?;
    let document = source::document_of(&bytes, &mut files, &mut model.warnings)?;
    let dependencies = files.into_dependencies();
    if dependencies.first() != model.dependencies.first() {
        fail!(Io, "it changed while it was being baked");
    }
    model.dependencies = dependencies;
    Ok(document)
}

/// Any other source is first written as glTF.
fn convert(model: &mut Model) -> Fallible<Document> {
    let placement = |(node, source): (usize, &crate::Node)| {
        Some(Placement { node, mesh: source.mesh? as usize, level_nodes: Vec::new() })
    };
    model.placements = model.nodes.iter().enumerate().filter_map(placement).collect();
    scene::document_of(model)
}

/// Adds the levels that the document does not have yet.
fn write_levels(
    document: &mut Document,
    model: &Model,
    (index, is_placed): (usize, bool),
    source_mesh: &Mesh,
    chain: &Chain,
) -> LevelMeshes {
    let first = if model.is_gltf { source_mesh.origin.mesh } else { index };
    let mut meshes = vec![first];
    for (number, level) in (1..).zip(&chain.levels) {
        let source = source_mesh.source_of_level(number);
        let Origin { mesh: origin, primitives: places, moved } = &source.origin;
        let is_there = model.is_gltf && level.authored;
        if is_there && !moved {
            meshes.push(*origin);
            continue;
        }
        let mut mesh = if model.is_gltf { document.json["meshes"][origin].clone() } else { json!({}) };
        let templates = std::mem::take(list(&mut mesh, "primitives"));
        for (at, geometry) in
            level.primitives.iter().enumerate().filter(|(_, geometry)| !geometry.indices.is_empty())
        {
            let template = places.get(at).and_then(|&place| templates.get(place)).cloned();
            let material = source.materials[at];
            let template =
                template.unwrap_or(material.map_or(json!({}), |material| json!({ "material": material })));
            let written = primitive::write(
                document,
                geometry,
                material::uv_sets(model, material),
                source.morph_targets.len(),
            );
            let primitive = primitive_like(template, written);
            list(&mut mesh, "primitives").push(primitive);
        }
        match is_there {
            true => document.json["meshes"][origin] = mesh,
            false => _ = document.push("meshes", mesh),
        }
        meshes.push(if is_there { *origin } else { list(&mut document.json, "meshes").len() - 1 });
    }
    // A mesh that no node draws has only its name to tie its levels together.
    let name = if source_mesh.name.is_empty() { format!("mesh{first}") } else { source_mesh.name.clone() };
    if meshes.len() > 1 && (!source_mesh.name.is_empty() || !is_placed) {
        for (number, &mesh) in meshes.iter().enumerate().skip(usize::from(!source_mesh.name.is_empty())) {
            *field(&mut document.json["meshes"][mesh], "name") = format!("{name}_LOD{number}").into();
        }
    }
    let [min, max] = bounding_box(source_mesh.points());
    let switch_errors =
        chain.levels.iter().map(|level| f64::from(level.switch_error) / min.distance(max)).collect();
    LevelMeshes { name, meshes, switch_errors }
}

/// New geometry, with the material, extensions and extras of the primitive that it was made from.
fn primitive_like(mut template: Value, mut written: Value) -> Value {
    remove(&mut template, "mode");
    remove(&mut template, "targets");
    remove_extension(&mut template, "KHR_draco_mesh_compression");
    for (key, value) in written.as_object_mut().map(std::mem::take).into_iter().flatten() {
        *field(&mut template, &key) = value;
    }
    template
}

fn summarize(source_mesh: &Mesh, chain: &Chain) -> MeshSummary {
    let counted = |primitives: &[Geometry]| LevelSummary {
        triangles: primitives.iter().map(|primitive| primitive.triangle_count() as u64).sum(),
        vertices: primitives.iter().map(|primitive| primitive.positions.len() as u64).sum(),
        ..LevelSummary::default()
    };
    let level = |level: &Level| LevelSummary {
        error: level.error,
        switch_error: level.switch_error,
        authored: level.authored,
        ..counted(&level.primitives)
    };
    let [min, max] = bounding_box(source_mesh.points());
    MeshSummary {
        name: source_mesh.name.clone(),
        size: (max - min).max_element() as f32,
        morph_targets: source_mesh.morph_targets.iter().map(|target| target.name.clone()).collect(),
        levels: std::iter::once(counted(&source_mesh.primitives))
            .chain(chain.levels.iter().map(level))
            .collect(),
    }
}
