//! The `.glb` writer: the source again, with every mesh's whole chain of levels.

use std::path::Path;

use wsg_geometry::{Chain, Geometry, Level};

use super::document::Document;
use super::{far_scene, level_meshes, link, raw, scene, source};
use crate::bake::{BakedModel, Request, bake_model};
use crate::error::{Fallible, fail};
use crate::import::Files;
use crate::model::{Dependency, Placement, bounding_box};
use crate::{FarSummary, LevelSummary, Mesh, MeshSummary, Model, ModelSummary, Options, Summary, disk};

pub(crate) struct WithLevels {
    pub glb: Vec<u8>,
    pub summary: Summary,
    pub warnings: Vec<String>,
    pub missed_targets: Vec<String>,
    pub notes: Vec<String>,
    pub dependencies: Vec<Dependency>,
}

pub(crate) fn with_levels(model: Model, request: &Request) -> Fallible<WithLevels> {
    let BakedModel { mut model, chains, far, missed_targets, .. } = bake_model(model, request)?;
    let mut document = match model.is_gltf {
        true => reopen(request.path, &mut model, request.options)?,
        false => convert(&mut model)?,
    };
    let meshes: Vec<_> =
        model.meshes.iter().zip(&chains).map(|(mesh, chain)| summarize(mesh, chain)).collect();
    let mut warnings = std::mem::take(&mut model.warnings);
    let level_meshes = level_meshes::write_all(&mut document, &model, chains, &mut warnings)?;
    let style = request.settings.for_file().lod_style.unwrap_or_default();
    link::link_all(&mut document.json, &model.placements, &level_meshes, style);
    let [materials, nodes] = ["materials", "nodes"].map(|key| raw::count(&document.json, key));
    if let Some(far) = &far {
        far_scene::add(&mut document, far, |node| model.nodes[node as usize].source, style)?;
    }

    let whole = ModelSummary::of_model(&model, &meshes);
    let far = far.map(|far| {
        FarSummary::new(&far.blob, far.members.iter().map(|it| it.group), &far.substitutes, &whole)
    });
    let glb = document.into_glb()?;
    Ok(WithLevels {
        summary: Summary {
            bytes: glb.len() as u64,
            model: whole,
            far,
            meshes,
            materials,
            clearcoats: model.materials.iter().filter(|material| material.clearcoat.is_some()).count(),
            nodes,
            lights: model.nodes.iter().filter(|node| node.light.is_some()).count(),
            ..Summary::default()
        },
        glb,
        warnings: warnings.lines(),
        missed_targets,
        notes: model.notes.lines(),
        dependencies: model.dependencies,
    })
}

/// A glTF source passes through whole, so what the importer leaves out is not lost here.
fn reopen(path: &Path, model: &mut Model, options: &Options) -> Fallible<Document> {
    let (bytes, mut files) = (disk::read(path)?, Files::new(path, options.asset_root.as_deref()));
    files.add_source(&bytes)?;
    let mut document = source::document_of(&bytes, &mut files, &mut model.warnings)?;
    far_scene::remove_old(&mut document.json);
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
    model.nodes.iter_mut().enumerate().for_each(|(index, node)| node.source = Some(index));
    scene::document_of(model)
}

fn summarize(mesh: &Mesh, chain: &Chain) -> MeshSummary {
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
    let [min, max] = bounding_box(mesh.points());
    MeshSummary {
        clusters: None,
        name: mesh.name.clone(),
        size: (max - min).max_element() as f32,
        morph_targets: mesh.morph_targets.iter().map(|target| target.name.clone()).collect(),
        levels: std::iter::once(counted(&mesh.primitives)).chain(chain.levels.iter().map(level)).collect(),
    }
}
