//! `--report`: one self-contained page about every level of a model, and of each of its meshes.

mod chart;
mod far;
mod model;
mod pictures;
mod rest;
mod whole;

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use html_escape::encode_text;
use wsg_runtime::glam::{Affine3A, Quat};
use wsg_runtime::loader::{GpuLevel, GpuMesh};
use wsg_runtime::{Gpu, MeshId, Scene, Sphere};

use self::pictures::{ANY_SIZE_PX, CLOSE_UP_RADIUS_PX, Illustrator, Shown};
use self::whole::WholeModel;
use crate::args::Args;
use crate::{files, printable};

/// Of a blob's triangles.
const LEAST_PICTURED_SHARE: f64 = 0.1;

pub fn write(args: &Args, path: &Path) -> Result<()> {
    let gpu = Gpu::headless()?;
    let mut illustrator = Illustrator::new(&gpu, args)?;
    let names: Vec<_> = args.blobs.iter().map(|blob| file_name(blob)).collect();
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>Levels of {}</title>\n<style>\n{}</style>\n",
        names.join(", "),
        include_str!("style.css"),
    );
    for (blob_path, name) in args.blobs.iter().zip(&names) {
        let mut scene = Scene::new(&gpu);
        let blob = files::read_blob(blob_path)?;
        let model = scene.load_blob(&blob).with_context(|| blob_path.display().to_string())?;
        let mut meshes = Vec::new();
        for &id in scene.model_meshes(model)? {
            meshes.push((id, scene.mesh(id)?.clone()));
        }
        meshes.sort_by_key(|(_, mesh)| std::cmp::Reverse(mesh.levels[0].triangle_count()));
        let pictured = args.report_meshes.unwrap_or_else(|| large_mesh_count(&meshes));
        introduce(&mut page, name, (meshes.len(), pictured), args.pixel_error)?;
        WholeModel::spawned(&mut illustrator, &mut scene, (model, &blob), |whole| {
            model::describe(&mut page, whole, &blob)?;
            far::describe(&mut page, whole, &blob)
        })?;
        let rotations = pictures::rotations(&mut scene, model)?;
        for (rank, (id, mesh)) in meshes.iter().enumerate() {
            let switch_size = |level: &GpuLevel| {
                size(illustrator.switch_diameter_px(2.0 * mesh.bounds.radius, level.switch_error))
            };
            let switch_sizes: Vec<_> = mesh.levels.iter().map(switch_size).collect();
            summarise(&mut page, mesh, &switch_sizes)?;
            if rank < pictured {
                let rotation = rotations.get(id).copied().unwrap_or_default();
                illustrate(&mut page, &mut illustrator, &mut scene, (*id, rotation), &switch_sizes)?;
            }
            page += "</section>\n";
        }
    }
    files::write(path, (page + "</html>\n").as_bytes())
}

/// The meshes that deserve pictures of their own. The others show well enough in those of the whole model.
fn large_mesh_count(meshes: &[(MeshId, GpuMesh)]) -> usize {
    let counts = || meshes.iter().map(|(_, mesh)| mesh.levels[0].triangle_count() as f64);
    let least = LEAST_PICTURED_SHARE * counts().sum::<f64>();
    counts().filter(|&count| count >= least).count()
}

/// A user's text, as HTML.
fn text(text: &str) -> String {
    encode_text(&printable(text)).into_owned()
}

fn file_name(path: &Path) -> String {
    text(&path.file_name().unwrap_or_default().to_string_lossy())
}

fn introduce(
    page: &mut String,
    name: &str,
    (mesh_count, pictured): (usize, usize),
    pixel_error: f32,
) -> Result<()> {
    let meshes = match mesh_count {
        1 => "1 mesh".into(),
        _ if pictured == 0 || mesh_count <= pictured => format!("{mesh_count} meshes, largest first"),
        _ if pictured == 1 => {
            format!("{mesh_count} meshes, largest first; the first has pictures of its own")
        }
        _ => format!("{mesh_count} meshes, largest first; the first {pictured} have pictures of their own"),
    };
    Ok(writeln!(
        page,
        "<h1>{name}</h1>\n<p>{meshes}. A mesh's errors are in its own units. A level comes in at the diameter on the screen \
         at which its switch error covers {pixel_error} px.</p>"
    )?)
}

/// Opens a mesh's section, with its table and its chart.
fn summarise(page: &mut String, mesh: &GpuMesh, switch_sizes: &[String]) -> Result<()> {
    let name = if mesh.name.is_empty() { "<i>unnamed</i>".into() } else { text(&mesh.name) };
    writeln!(page, "<section>\n<h2>{name}</h2>\n<div class=\"summary\">\n<table>")?;
    *page += "<tr><th>level<th>triangles<th>share<th>vertices<th>error<th>switch error<th>comes in at\n";
    for (number, level) in mesh.levels.iter().enumerate() {
        let triangles = level.triangle_count();
        let share = 100.0 * triangles as f64 / mesh.levels[0].triangle_count() as f64;
        let vertices: u64 = level.primitives.iter().map(|primitive| u64::from(primitive.vertex_count)).sum();
        let origin = if level.authored && number > 0 { " (authored)" } else { "" };
        let [error, switch_error] = [level.error, level.switch_error].map(length);
        let size = if number == 0 { "" } else { &switch_sizes[number] };
        writeln!(
            page,
            "<tr><td>{number}{origin}<td>{triangles}<td>{share:.1}%<td>{vertices}<td>{error}<td>{switch_error}<td>{size}"
        )?;
    }
    *page += "</table>\n";
    chart::draw(page, &mesh.levels)?;
    *page += "</div>\n";
    Ok(())
}

fn illustrate(
    page: &mut String,
    illustrator: &mut Illustrator,
    scene: &mut Scene,
    (mesh, rotation): (MeshId, Quat),
    switch_sizes: &[String],
) -> Result<()> {
    let (transform, bounds) = (Affine3A::from_quat(rotation), scene.mesh(mesh)?.bounds);
    let bounds = Sphere { center: bounds.center.into(), radius: bounds.radius }.transformed(&transform);
    let entity = scene.spawn(mesh, transform)?;
    *page += "<div class=\"levels\">\n";
    for (level, switch_size) in switch_sizes.iter().enumerate() {
        let record = &scene.mesh(mesh)?.levels[level];
        let (triangles, radius_px) =
            (record.triangle_count(), illustrator.switch_radius_px(bounds, record.switch_error));
        writeln!(page, "<figure><figcaption><b>Level {level}</b> {triangles} triangles</figcaption>")?;
        for (shown, how) in
            [(Shown::Level(level as u32), "shaded"), (Shown::Wireframe(level as u32), "in wireframe")]
        {
            let source = illustrator.at_size(scene, bounds, shown, CLOSE_UP_RADIUS_PX)?.lossy_data_url()?;
            writeln!(page, "<img alt=\"level {level} {how}\" src=\"{source}\">")?;
        }
        if level > 0 {
            let picture = illustrator.at_size(scene, bounds, Shown::Level(level as u32), radius_px)?;
            let (source, note) = (picture.data_url()?, picture.note());
            writeln!(page, "<p>Comes in at {switch_size}{note}</p>")?;
            writeln!(page, "<img alt=\"level {level} as it comes in\" src=\"{source}\">")?;
        }
        *page += "</figure>\n";
    }
    *page += "</div>\n";
    Ok(scene.remove(entity)?)
}

/// Three significant digits.
fn length(value: f32) -> String {
    match value {
        0.0 => "0".into(),
        1e-5..1e6 => format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// Rounded as in the baker's tables.
fn size(diameter_px: f32) -> String {
    match diameter_px {
        ..ANY_SIZE_PX => format!("{diameter_px:.*} px across", usize::from(diameter_px < 10.0)),
        _ => "any size".into(),
    }
}
