//! Two blobs side by side with their difference, drawn on the CPU.

use std::path::Path;

use glam::DVec3;
use rayon::prelude::*;
use wsg_formats::{Blob, Sampler};
use wsg_look::color::srgb8_from_linear;
use wsg_look::{Draw, Material, Picture, Texture, View};

use crate::error::{Fallible, Locate};
use crate::export::{Extract, Selection};
use crate::model::bounding_box;
use crate::{Error, Model, Pixels, Summary, disk, texture};

/// The side of one view, in pixels.
const TILE: usize = 320;
/// Samples along the side of a pixel.
const SUPERSAMPLING: usize = 2;
const TO_VIEWER: DVec3 = DVec3::new(0.7, 0.4, 0.7);
/// Linear RGB.
const BACKGROUND: [f32; 3] = [0.18, 0.2, 0.24];
/// Differences are multiplied by this, since most are slight.
const DIFFERENCE_GAIN: u8 = 4;
/// No finer mip shows in a view.
const LARGEST_TEXTURE_SIDE: u32 = 1024;

type Tile = Vec<[u8; 3]>;

/// Writes a PNG with a row for each level, and then for each proxy: blob `old`, blob `new`, and their difference times four.
///
/// It shows the default scene at rest, from one side. A mesh with fewer levels stays at its coarsest.
pub fn diff_picture(old: &Path, new: &Path, output: &Path) -> Result<(), Error> {
    [old, new].into_iter().try_for_each(|blob| disk::refuse_to_overwrite_blob_or_source(output, blob))?;
    let (old_blob, new_blob) = (disk::open_verified(old)?, disk::open_verified(new)?);
    let level_zero = |blob| Selection::Level(0).extracts(blob).map(|(parts, _)| parts.model);
    let view = framing(&[level_zero(&old_blob).in_file(old)?, level_zero(&new_blob).in_file(new)?]);
    let level_counts = [&old_blob, &new_blob].map(|blob| Summary::of(blob).model.levels.len());
    // Proxies that stand for a level have its row.
    let proxy_counts = [&old_blob, &new_blob]
        .map(|it| Selection::proxy_count(it).saturating_sub(it.far_substitutes().len()));
    let levels = (0..level_counts[0].max(level_counts[1]).max(1)).map(Selection::Level);
    let selections: Vec<Selection> =
        levels.chain((0..proxy_counts[0].max(proxy_counts[1])).map(Selection::Proxy)).collect();
    let (left, middle) =
        rayon::join(|| column(&old_blob, &selections, &view), || column(&new_blob, &selections, &view));
    let (left, middle, rows) = (left.in_file(old)?, middle.in_file(new)?, selections.len());

    let mut rgba = Vec::with_capacity(3 * TILE * rows * TILE * 4);
    for (old_line, new_line) in left.concat().chunks(TILE).zip(middle.concat().chunks(TILE)) {
        let difference = |(a, b): (&[u8; 3], &[u8; 3])| {
            [0, 1, 2].map(|channel| a[channel].abs_diff(b[channel]).saturating_mul(DIFFERENCE_GAIN))
        };
        let line =
            old_line.iter().chain(new_line).copied().chain(old_line.iter().zip(new_line).map(difference));
        rgba.extend(line.flat_map(|[red, green, blue]| [red, green, blue, u8::MAX]));
    }
    let pixels = Pixels { width: 3 * TILE as u32, height: (rows * TILE) as u32, rgba };
    disk::write_file(output, &pixels.to_png().in_file(output)?)
}

/// One view that holds both models.
fn framing(models: &[Model]) -> View {
    let mut corners = Vec::new();
    for (mesh, instances) in
        models.iter().flat_map(|model| model.meshes.iter().zip(model.instances_by_mesh()))
    {
        let bounds = bounding_box(mesh.points());
        let corner = |index: usize| DVec3::from([0, 1, 2].map(|axis| bounds[index >> axis & 1][axis]));
        corners
            .extend(instances.iter().flat_map(|it| (0..8).map(|index| it.transform_point3(corner(index)))));
    }
    let [min, max] = bounding_box(corners.into_iter());
    View::of_sphere(TO_VIEWER, min.midpoint(max), min.distance(max) / 2.0, TILE * SUPERSAMPLING)
}

/// A tile for each of `selections`.
fn column<B: AsRef<[u8]> + Sync>(
    blob: &Blob<B>,
    selections: &[Selection],
    view: &View,
) -> Fallible<Vec<Tile>> {
    let (own_textures, far_textures) =
        (small_textures(blob), blob.far().as_ref().map(small_textures).unwrap_or_default());
    let tile = |selection: &Selection| {
        let (parts, proxies) = selection.extracts(blob)?;
        let own_materials = materials(&parts, &own_textures, blob.samplers());
        let far_materials: Vec<Material> =
            proxies.iter().flat_map(|it| materials(it, &far_textures, &[])).map(Material::as_cast).collect();
        let (default, mut draws) = (Material::default(), Vec::new());
        for (Extract { model, .. }, materials) in
            std::iter::once((&parts, &own_materials)).chain(proxies.iter().map(|it| (it, &far_materials)))
        {
            for (mesh, instances) in model.meshes.iter().zip(model.instances_by_mesh()) {
                for (geometry, material) in mesh.primitives.iter().zip(&mesh.materials) {
                    let material = material.map_or(&default, |index| &materials[index as usize]);
                    draws.extend(instances.iter().map(|&world_from_mesh| Draw {
                        geometry,
                        material,
                        world_from_mesh,
                    }));
                }
            }
        }
        Ok(resolved(&Picture::new(&draws, view)))
    };
    selections.iter().map(tile).collect()
}

fn small_textures<B: AsRef<[u8]> + Sync>(blob: &Blob<B>) -> Vec<Texture> {
    let small_copy = |record: &wsg_formats::Texture| {
        let mips = record.mips().map(|mip| ([mip.width, mip.height], &blob.texel_bytes()[mip.range]));
        texture::for_pictures(record.format, mips, LARGEST_TEXTURE_SIDE)
    };
    blob.textures().par_iter().filter_map(small_copy).collect()
}

/// `textures` are all those of the blob that `extract` came from.
fn materials<'a>(extract: &Extract, textures: &'a [Texture], samplers: &[Sampler]) -> Vec<Material<'a>> {
    let material = |mut it: crate::Material| {
        it.slots_mut().for_each(|slot| {
            slot.texture = slot.texture.get().map(|image| extract.textures[image] as u32).into()
        });
        Material::new(&it.record, textures, samplers).with_clearcoat(
            it.clearcoat.as_ref(),
            textures,
            samplers,
        )
    };
    extract.model.materials.iter().cloned().map(material).collect()
}

/// Averaged down, over the background, in sRGB.
fn resolved(picture: &Picture) -> Tile {
    let (mut sums, side) = (vec![[0.0; 3]; TILE * TILE], TILE * SUPERSAMPLING);
    for (sample, color) in picture.colors().enumerate() {
        let sum = &mut sums[sample / side / SUPERSAMPLING * TILE + sample % side / SUPERSAMPLING];
        *sum =
            [0, 1, 2].map(|channel| sum[channel] + color[channel] + BACKGROUND[channel] * (1.0 - color[3]));
    }
    sums.into_iter()
        .map(|sum| sum.map(|light| srgb8_from_linear(light / SUPERSAMPLING.pow(2) as f32)))
        .collect()
}
