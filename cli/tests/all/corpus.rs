//! Other people's models, from the folder that `WSG_CORPUS` names.

use std::fs;
use std::path::{Path, PathBuf};

use block_compression::{BC7Settings, CompressionVariant, decode, encode};
use glam::Vec3;
use rayon::prelude::*;
use wsg_bake::{Pixels, Textures, import};
use wsg_testdata::textured_square;

use crate::support::*;
use crate::textures::psnr;
use crate::validator::{assert_valid, outputs};

const HELMET: &str = "khronos/FlightHelmet/glTF-bevy/FlightHelmet.gltf";
const CAR: &str = "khronos/ToyCar/glTF/ToyCar.gltf";

fn corpus(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("WSG_CORPUS").expect("WSG_CORPUS is not set")).join(name)
}

/// Each model's name and triangle count.
fn index() -> Vec<(String, u64)> {
    let row = |line: &str| {
        line.split_once('\t')
            .map(|(name, rest)| (name.to_owned(), rest.split('\t').next().unwrap().parse().unwrap()))
    };
    fs::read_to_string(corpus("index.tsv")).unwrap().lines().skip(1).filter_map(row).collect()
}

fn refusal(name: &str, triangles: u64) -> Option<&'static str> {
    let must_be_refused =
        [("Compatibility_04", "needs a reader of glTF 2.1"), ("Compatibility_05", "requires the extension")];
    must_be_refused
        .iter()
        .find(|refused| name.contains(refused.0))
        .map(|refused| refused.1)
        .or((triangles == 0).then_some("no triangles"))
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn every_model_bakes_to_its_count_verifies_and_exports_validly() {
    let scratch = Scratch::new();
    let check = |(name, triangles): (String, u64)| match (
        outputs(&corpus(&name), &scratch, &name, false),
        refusal(&name, triangles),
    ) {
        (Err(error), Some(cause)) if error.to_string().contains(cause) => Vec::new(),
        (Ok((blob, mut files)), None) => {
            assert_eq!(
                (0..blob.meshes().len()).map(|mesh| triangle_counts(&blob, mesh)[0]).sum::<u64>(),
                triangles,
                "{name}"
            );
            // A .glb with levels is its source again, and only as valid as that: these name images that are absent.
            files.retain(|file| {
                !file.to_string_lossy().ends_with("lod.glb")
                    || json_of(&fs::read(file).unwrap())["images"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .all(|image| image["uri"].is_null())
            });
            files
        }
        (result, cause) => panic!("{name}: expected {cause:?}, got {:?}", result.err()),
    };
    let files: Vec<_> = index().into_iter().flat_map(check).collect();
    assert!(files.len() > 2 * index().len());
    assert_valid(&files);
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn automatic_chains_come_to_an_end_and_soups_reach_a_tenth() {
    let mut options = levels(1);
    (options.settings.levels, options.settings.textures) = (None, Some(Textures::None));
    for (name, triangles) in index() {
        if triangles < 200_000 && refusal(&name, triangles).is_none() {
            let blob = bake_file(&corpus(&name), &options);
            let falls = |mesh| triangle_counts(&blob, mesh).is_sorted_by(|finer, coarser| finer > coarser);
            assert!((0..blob.meshes().len()).all(falls), "{name}");
        }
    }
    options.settings.ratios = "0.1".parse().ok();
    for name in ["khronos/2CylinderEngine/glTF-Binary/2CylinderEngine.glb", "meshes/time-machine.glb"] {
        let blob = bake_file(&corpus(name), &options);
        for (index, mesh) in blob.meshes().iter().enumerate() {
            let (counts, mesh) = (triangle_counts(&blob, index), blob.name(mesh.name));
            assert!(counts[1] <= counts[0] / 10 + 3, "{name}, {mesh}: {counts:?}");
        }
    }
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn helmet_and_car_halve_twice_and_keep_level_0_exactly() {
    let (scratch, mut options) = (Scratch::new(), levels(3));
    options.settings.textures = Some(Textures::None);
    for name in [HELMET, CAR] {
        wsg_bake::bake(corpus(name), &options).unwrap().write(scratch.path("a.wsg")).unwrap();
        let blob = scratch.blob("a.wsg");
        let total = |level: usize| {
            (0..blob.meshes().len()).map(|mesh| triangles(&blob, mesh, level).len() as f64).sum::<f64>()
        };
        assert!(
            (total(1) / total(0) - 0.5).abs() < 0.01 && (total(2) / total(0) - 0.25).abs() < 0.01,
            "{name}"
        );
        scratch.run("export a.wsg -o a.glb").exits(0);
        let [source, back] =
            [corpus(name), scratch.path("a.glb")].map(|path| import(path, &options).unwrap());
        assert!(
            source
                .meshes
                .iter()
                .map(|mesh| corner_bits(&mesh.primitives))
                .eq(back.meshes.iter().map(|mesh| corner_bits(&mesh.primitives)))
        );
    }
}

fn through_the_slowest_bc7(source: &Pixels) -> Pixels {
    let (variant, mut result) = (CompressionVariant::BC7(BC7Settings::opaque_slow()), source.clone());
    let mut blocks = vec![0; source.rgba.len() / 4];
    encode::compress_rgba8(variant, &source.rgba, &mut blocks, source.width, source.height, 4 * source.width);
    decode::decompress_blocks_as_rgba8(variant, source.width, source.height, &blocks, &mut result.rgba);
    result
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn colour_textures_keep_40_db_or_all_that_bc7_can() {
    let of_model = |(name, _): &(String, u64)| {
        let Ok(model) = import(corpus(name), &levels(1)) else { return Vec::new() };
        let slots = model
            .materials
            .iter()
            .flat_map(|material| [material.record.base_color_texture, material.record.emissive_texture]);
        let images: std::collections::BTreeSet<_> = slots.filter_map(|slot| slot.texture.get()).collect();
        let measure = |index: usize| {
            let image = &model.images[index];
            let stored_at = |quality: &str| {
                let mut options = levels(1);
                options.settings.texture_quality = quality.parse().ok();
                let blob = bake(&textured_square(&image.bytes), &options);
                Pixels::of_texture(&blob, &blob.textures()[0], 0).unwrap()
            };
            let stored = stored_at("fast");
            let source =
                Some(image.decode().unwrap()).filter(|_| image.size == [stored.width, stored.height])?;
            let figure = psnr(&source, &stored);
            if figure < 40.0 {
                let best = psnr(&source, &through_the_slowest_bc7(&source));
                println!("{name}, image {index}: {figure:.2} dB, and {best:.2} by the slowest search");
                assert!(best < 40.0 && psnr(&source, &stored_at("best")) > best - 0.5 && figure > best - 1.0);
            }
            Some((figure, format!("{name}, image {index}")))
        };
        images.into_iter().filter_map(measure).collect()
    };
    let mut figures: Vec<_> = index().par_iter().flat_map(of_model).collect();
    figures.sort_by(|a, b| a.0.total_cmp(&b.0));
    println!(
        "{} textures; the worst: {:?}; the median: {:?}",
        figures.len(),
        &figures[..3],
        figures[figures.len() / 2]
    );
    assert!(figures.len() > 20 && figures[1].0 >= 40.0);
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn basis_textures_have_the_colours_that_the_reference_transcoder_gives() {
    // The mean of each quarter of the picture from `basisu -unpack`, version 1.16.4.
    for (name, wanted) in [
        ("ktx2/etc1s-base-colour.ktx2", [[38, 33, 33], [39, 33, 33], [38, 33, 33], [38, 33, 33]]),
        ("ktx2/uastc-zstd-orm.ktx2", [[58, 0, 255], [56, 0, 255], [67, 0, 255], [72, 0, 255]]),
    ] {
        let pixels = crate::compressed::decoded(&fs::read(corpus(name)).unwrap());
        let mut means = [Vec3::ZERO; 4];
        for (at, texel) in (0..).zip(pixels.rgba.chunks(4)) {
            let quarter =
                2 * (2 * (at / pixels.width) / pixels.height) + 2 * (at % pixels.width) / pixels.width;
            means[quarter as usize] += Vec3::from([0, 1, 2].map(|channel| f32::from(texel[channel])));
        }
        for (sum, wanted) in means.into_iter().zip(wanted) {
            let mean = sum * 4.0 / (pixels.width * pixels.height) as f32;
            assert!(mean.abs_diff_eq(glam::UVec3::from(wanted).as_vec3(), 1.0), "{name}: {mean}");
        }
    }
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn a_draco_model_has_its_plain_twins_vertices() {
    let [plain, draco] = ["glTF-Binary/CesiumMilkTruck.glb", "glTF-Draco/CesiumMilkTruck.gltf"]
        .map(|name| bake_file(&corpus(&format!("khronos/CesiumMilkTruck/{name}")), &levels(1)));
    for mesh in 0..plain.meshes().len() {
        let twins = corners(&plain, mesh, 0);
        let is_near = |a: &[f32], b: &[f32], limit: f32| a.iter().zip(b).all(|(a, b)| (a - b).abs() < limit);
        for corner in corners(&draco, mesh, 0) {
            let is_twin = |twin: &wsg_formats::Vertex| {
                is_near(&twin.position, &corner.position, 0.005)
                    && is_near(&twin.normal, &corner.normal, 0.05)
                    && is_near(&twin.uv0, &corner.uv0, 0.005)
            };
            assert!(twins.iter().any(is_twin), "{corner:?}");
        }
    }
}

#[test]
#[ignore = "needs WSG_CORPUS"]
fn generated_tangents_match_authored_ones() {
    let path = corpus("khronos/NormalTangentMirrorTest/glTF-Binary/NormalTangentMirrorTest.glb");
    let (source, mut options) = (fs::read(path).unwrap(), levels(1));
    options.settings.max_texture_size = "4".parse().ok();
    let (mut stripped, at) =
        (source.clone(), source.windows(9).position(|window| window == b"\"TANGENT\"").unwrap());
    stripped[at + 1] = b'_';
    let [authored, generated] = [source, stripped].map(|bytes| {
        let mut corners = corners(&try_bake("a.glb", bytes, &options).unwrap().0, 0, 0);
        corners.sort_by_key(|corner| {
            (corner.position.map(f32::to_bits), corner.normal.map(f32::to_bits), corner.uv0.map(f32::to_bits))
        });
        corners
    });
    let agrees = |(a, b): &(&wsg_formats::Vertex, &wsg_formats::Vertex)| {
        a.tangent[3] == b.tangent[3] && Vec3::from_slice(&a.tangent).dot(Vec3::from_slice(&b.tangent)) > 0.99
    };
    assert!(authored.iter().zip(&generated).filter(agrees).count() * 100 >= authored.len() * 99);
}
