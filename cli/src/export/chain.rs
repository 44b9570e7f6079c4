//! The `.glb` writer: the source again, with every mesh's whole chain of levels.

use std::path::Path;

use wsg_geometry::{Chain, Geometry, Level};

use super::document::Document;
use super::grid::Grid;
use super::mesh_plan::plan_meshes;
use super::{
    far_scene, grid_plan, image_summary, level_meshes, level_parents, link, raw, scene, shrink, source,
};
use crate::bake::{BakedModel, Request, bake_model};
use crate::error::{Fallible, fail};
use crate::import::Files;
use crate::import::gltf::EXTENSIONS_FOR_MESHOPT;
use crate::import::gltf::container::Container;
use crate::model::{Clip, Dependency, Placement, bounding_box};
use crate::{
    ClipSummary, FarSummary, LevelSummary, Mesh, MeshSummary, Model, ModelSummary, Options, Settings,
    Summary, Textures, disk,
};

pub(crate) struct WithLevels {
    pub glb: Vec<u8>,
    pub summary: Summary,
    pub warnings: Vec<String>,
    pub missed_targets: Vec<String>,
    pub notes: Vec<String>,
    pub dependencies: Vec<Dependency>,
}

pub(crate) fn with_levels(model: Model, request: &Request) -> Fallible<WithLevels> {
    let BakedModel { mut model, mut chains, level_options, far, missed_targets, .. } =
        bake_model(model, request)?;
    let mut document = match model.is_gltf {
        true => reopen(request.path, &mut model, request.options)?,
        false => convert(&mut model)?,
    };
    let (settings, source_meshes) = (request.settings.for_file(), raw::count(&document.json, "meshes"));
    let grids = grid_plan::plan(&document.json, &mut model, &chains, &level_options, request.settings);
    let mut meshes = Vec::new();
    for ((mesh, chain), &grid) in model.meshes.iter().zip(&mut chains).zip(&grids) {
        let rounding = add_rounding(mesh, chain, grid);
        meshes.push(summarize(mesh, chain, rounding));
    }
    let mut warnings = std::mem::take(&mut model.warnings);
    let level_meshes = level_meshes::write_all(&mut document, &model, chains, &grids, &mut warnings)?;
    let style = settings.lod_style.unwrap_or_default();
    link::relink_all(&mut document.json, &model.placements, &level_meshes, style);
    let [materials, nodes, own_images] =
        ["materials", "nodes", "images"].map(|key| raw::count(&document.json, key));
    let (source_node, quantizes) =
        (|node| model.nodes[node as usize].source, settings.quantize == Some(true));
    let proxies = far.as_ref().map(|far| far_scene::add(&mut document, far, source_node, style, quantizes));
    let chains = [level_meshes, proxies.transpose()?.unwrap_or_default()];
    level_parents::add(&mut document.json);
    let plans = plan_meshes(&document.json, &mut model, &chains, source_meshes, request.settings);
    let glb = shrink::into_glb(document, &plans, &settings, &mut warnings, &mut model.notes)?;
    note_unused_settings(&mut model, &settings);

    let container = Container::split(&glb)?;
    let json = container.parse()?;
    let mut images = image_summary::of_each(&json, container.binary.unwrap_or_default()).into_iter();
    let textures = images.by_ref().take(own_images).flatten().collect();
    let whole = ModelSummary::of_model(&model, &meshes, far.as_ref());
    let far = far.map(|far| FarSummary {
        bytes: 0,
        textures: images.flatten().collect(),
        ..FarSummary::new(&far.blob, far.members.iter().map(|it| it.group), &far.substitutes, &whole)
    });
    Ok(WithLevels {
        summary: Summary {
            bytes: glb.len() as u64,
            compressed: EXTENSIONS_FOR_MESHOPT.iter().any(|name| raw::uses(&json, name)),
            model: whole,
            far,
            textures,
            meshes,
            materials,
            clearcoats: model.materials.iter().filter(|material| material.clearcoat.is_some()).count(),
            nodes,
            lights: model.nodes.iter().filter(|node| node.light.is_some()).count(),
            skins: model.skins.len(),
            clips: model.clips.iter().map(summarize_clip).collect(),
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
    if !model.keeps_added_items {
        document.has_unused_data = far_scene::remove_old(&mut document.json);
    }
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

fn note_unused_settings(model: &mut Model, settings: &Settings) {
    for (key, is_set) in [
        ("shared-textures", settings.shared_textures == Some(true)),
        ("texture-loss", settings.texture_loss.is_some()),
    ] {
        is_set.then(|| model.notes.add(format!("`{key}` has no effect on a .glb")));
    }
    if model.is_gltf && settings.textures == Some(Textures::None) {
        model.notes.add("`textures` is `none`, but a glTF source keeps its images in a .glb");
    }
}

/// Adds what rounding to `grid` costs to the errors of `chain`, and returns how far it can move level 0.
fn add_rounding(mesh: &Mesh, chain: &mut Chain, grid: Option<Grid>) -> f32 {
    // A morph target's offsets are rounded as well.
    let rounding = grid.map_or(0.0, Grid::rounding) * if mesh.morph_targets.is_empty() { 1.0 } else { 2.0 };
    for level in &mut chain.levels {
        // A coarser level and level 0 may have been rounded in opposite directions.
        level.error += 2.0 * rounding;
        level.switch_error += 2.0 * rounding;
    }
    rounding
}

fn summarize(mesh: &Mesh, chain: &Chain, rounding: f32) -> MeshSummary {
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
    let first = LevelSummary { error: rounding, switch_error: rounding, ..counted(&mesh.primitives) };
    let [min, max] = bounding_box(mesh.points());
    MeshSummary {
        clusters: None,
        name: mesh.name.clone(),
        size: (max - min).max_element() as f32,
        morph_targets: mesh.morph_targets.iter().map(|target| target.name.clone()).collect(),
        levels: std::iter::once(first).chain(chain.levels.iter().map(level)).collect(),
    }
}

fn summarize_clip(Clip { name, tracks }: &Clip) -> ClipSummary {
    let duration = tracks.iter().filter_map(|track| track.times.last().copied()).fold(0.0, f32::max);
    ClipSummary { name: name.clone(), duration, tracks: tracks.len() as u32 }
}
