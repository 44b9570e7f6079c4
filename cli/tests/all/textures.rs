//! Images in, mip chains out.

use std::io::Cursor;

use glam::{DVec4, dvec4};
use image::ImageFormat;
use serde_json::json;
use wsg_bake::{Options, Pixels, Textures};
use wsg_formats::TextureFormat;
use wsg_testdata::{fern, noise, png, textured_square};

use crate::support::*;

fn stored_as(textures: Textures) -> Options {
    let mut options = levels(1);
    options.settings.textures = Some(textures);
    options
}

fn mip(blob: &Owned, texture: usize, mip: usize) -> Pixels {
    Pixels::of_texture(blob, &blob.textures()[texture], mip).unwrap()
}

fn checkers(side: u32, even: DVec4, odd: DVec4) -> Vec<u8> {
    png(side, |u, v| {
        if ((u * f64::from(side)) as u32 + (v * f64::from(side)) as u32).is_multiple_of(2) {
            even
        } else {
            odd
        }
    })
}

fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let shade =
        |x: u32, y: u32, cells| (255.0 * noise(f64::from(x) / 256.0, f64::from(y) / 256.0, cells)) as u8;
    let mut bytes = Cursor::new(Vec::new());
    image::RgbImage::from_fn(width, height, |x, y| image::Rgb([3, 4, 5].map(|cells| shade(x, y, cells))))
        .write_to(&mut bytes, format)
        .unwrap();
    bytes.into_inner()
}

/// Over the colour channels, in decibels.
pub fn psnr(a: &Pixels, b: &Pixels) -> f64 {
    assert_eq!((a.width, a.height), (b.width, b.height));
    let squares = a
        .rgba
        .iter()
        .zip(&b.rgba)
        .enumerate()
        .filter(|(at, _)| at % 4 < 3)
        .map(|(_, (&a, &b))| u64::from(a.abs_diff(b)).pow(2));
    10.0 * (255.0 * 255.0 * 0.75 * a.rgba.len() as f64 / squares.sum::<u64>() as f64).log10()
}

#[test]
fn roles_pick_the_format_and_chains_are_full() {
    let formats = |textures| {
        let blob = bake_file(&testdata("models/showpiece.glb"), &stored_as(textures));
        assert!(blob.textures().iter().all(|texture| texture.mips().last().unwrap().width == 1));
        blob.textures().iter().map(|texture| texture.format).collect::<Vec<_>>()
    };
    use TextureFormat::*;
    assert_eq!(formats(Textures::Bc), [Bc7Srgb, Bc5, Bc7Srgb, Bc7Srgb, Bc7]);
    assert_eq!(formats(Textures::Rgba), [Rgba8Srgb, Rgba8, Rgba8Srgb, Rgba8Srgb, Rgba8]);
    assert_eq!(formats(Textures::None), []);
}

#[test]
fn colour_is_averaged_as_light_and_data_as_numbers() {
    let mut gltf = textured_square(&checkers(4, DVec4::W, DVec4::ONE));
    gltf.json["materials"][0]["occlusionTexture"] = json!({ "index": 0 });
    let blob = bake(&gltf, &stored_as(Textures::Rgba));
    assert_eq!(
        (mip(&blob, 0, 2).rgba, mip(&blob, 1, 2).rgba),
        (vec![188, 188, 188, 255], vec![128, 128, 128, 255])
    );
}

#[test]
fn invisible_texels_do_not_bleed_their_colour() {
    let mut gltf = textured_square(&checkers(4, dvec4(0.0, 1.0, 0.0, 1.0), dvec4(1.0, 0.0, 0.0, 0.0)));
    gltf.json["materials"][0]["alphaMode"] = "BLEND".into();
    let texel = mip(&bake(&gltf, &stored_as(Textures::Rgba)), 0, 2).rgba;
    assert!(texel[0] < 8 && texel[1] == 255 && texel[3] == 128, "{texel:?}");
}

#[test]
fn normals_are_renormalised() {
    let mut gltf = textured_square(&checkers(4, dvec4(0.9, 0.5, 0.8, 1.0), dvec4(0.5, 0.9, 0.8, 1.0)));
    gltf.json["materials"][0] = json!({ "normalTexture": { "index": 0 } });
    for textures in [Textures::Rgba, Textures::Bc] {
        let texel = mip(&bake(&gltf, &stored_as(textures)), 0, 2).rgba;
        // The mean of (0.8, 0, 0.6) and (0, 0.8, 0.6), at unit length.
        assert!(
            texel.iter().zip([189, 189, 220]).all(|(&got, wanted)| got.abs_diff(wanted) <= 2),
            "{texel:?}"
        );
    }
}

#[test]
fn alpha_test_coverage_holds_down_the_chain() {
    let specks = png(256, |u, v| dvec4(0.0, 1.0, 0.0, f64::from(noise(u, v, 100) > 0.7)));
    let mut gltf = textured_square(&specks);
    gltf.json["materials"][0]["alphaMode"] = "MASK".into();
    for (textures, slack) in [(Textures::Rgba, 0.02), (Textures::Bc, 0.03)] {
        let blob = bake(&gltf, &stored_as(textures));
        let coverage = |level| {
            let pixels = mip(&blob, 0, level);
            pixels.rgba.chunks(4).filter(|texel| texel[3] >= 128).count() as f64
                / f64::from(pixels.width * pixels.height)
        };
        assert!(
            (1..6).all(|level| (coverage(level) - coverage(0)).abs() < slack),
            "{:?}",
            (0..6).map(coverage).collect::<Vec<_>>()
        );
    }
}

/// A white image with a red and a blue chart, and a square that maps `uv_scale` of it from `uv_offset`.
pub fn atlas(uv_offset: [f64; 2], uv_scale: [f64; 2]) -> wsg_testdata::Gltf {
    let mut gltf = textured_square(&png(64, |u, v| match ((u * 16.0) as u32, (v * 16.0) as u32) {
        (3..7, 3..13) => dvec4(1.0, 0.0, 0.0, 1.0),
        (9..13, 3..13) => dvec4(0.0, 0.0, 1.0, 1.0),
        _ => DVec4::ONE,
    }));
    gltf.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["extensions"] =
        json!({ "KHR_texture_transform": { "offset": uv_offset, "scale": uv_scale } });
    gltf
}

#[test]
fn unused_background_stays_out_of_the_mips() {
    let has_white = |pixels: Pixels| pixels.rgba.chunks(4).any(|texel| texel[1] > 0);
    let (chart, size) = ([3.0 / 16.0; 2], [4.0 / 16.0, 10.0 / 16.0]);
    for offset in [chart, [chart[0] - 2.0, chart[1] + 5.0]] {
        let blob = bake(&atlas(offset, size), &stored_as(Textures::Rgba));
        assert!(has_white(mip(&blob, 0, 0)), "the largest mip is exact");
        assert!((1..7).all(|level| !has_white(mip(&blob, 0, level))));
        // On both sides of each chart lies its own colour.
        let row = &mip(&blob, 0, 2).rgba[8 * 16 * 4..];
        assert_eq!([2, 7, 8, 13].map(|column| row[4 * column]), [255, 255, 0, 0]);
    }
    // The white between the charts is in use; tiled, all of it is; and a speck of an atlas is one piece of a kit.
    for (offset, scale) in [(chart, [10.0 / 16.0; 2]), ([0.0; 2], [1e6; 2]), (chart, [0.1; 2])] {
        assert!(has_white(mip(&bake(&atlas(offset, scale), &stored_as(Textures::Rgba)), 0, 6)), "{scale:?}");
    }
}

#[test]
fn odd_sizes_are_resampled_and_large_ones_scaled_down() {
    let size = |width, height, limit: Option<&str>, textures| {
        let mut options = stored_as(textures);
        options.settings.max_texture_size = limit.map(|limit| limit.parse().unwrap());
        let texture =
            bake(&textured_square(&picture(width, height, ImageFormat::Png)), &options).textures()[0];
        [texture.width, texture.height]
    };
    assert_eq!(size(101, 70, None, Textures::Bc), [104, 72]);
    assert_eq!(size(101, 70, None, Textures::Rgba), [101, 70]);
    assert_eq!(size(1, 1, None, Textures::Bc), [4, 4]);
    assert_eq!(size(10, 1, None, Textures::Bc), [20, 4], "a palette's texels stay whole");
    assert_eq!(size(128, 64, Some("32"), Textures::Bc), [32, 16]);
    assert_eq!(size(128, 2, Some("30"), Textures::Bc), [28, 4]);
}

#[test]
fn a_shared_image_is_stored_once() {
    let image = picture(8, 8, ImageFormat::Png);
    let mut gltf = textured_square(&image);
    let copy = gltf.texture("copy", &image);
    gltf.push(
        "materials",
        json!({ "emissiveTexture": copy, "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }),
    );
    assert_eq!(bake(&gltf, &levels(1)).textures().len(), 1);
}

/// A KTX2 file of plain RGBA texels.
fn ktx2(pixels: &Pixels) -> Vec<u8> {
    let length = pixels.rgba.len() as u32;
    let header = [37, 1, pixels.width, pixels.height, 0, 0, 1, 1, 0];
    let (index, level, descriptor) = ([104, 4, 0, 0, 0, 0, 0, 0], [112, 0, length, 0, length, 0], [4, 0]);
    let words: Vec<u32> = [&header[..], &index, &level, &descriptor].concat();
    [b"\xabKTX 20\xbb\r\n\x1a\n", bytemuck::cast_slice(&words), &pixels.rgba[..]].concat()
}

#[test]
fn every_image_format_gives_the_same_picture() {
    let decoded = |bytes: &[u8], textures| mip(&bake(&textured_square(bytes), &stored_as(textures)), 0, 0);
    let expected = decoded(&picture(64, 32, ImageFormat::Png), Textures::Rgba);
    for format in [ImageFormat::WebP, ImageFormat::Bmp, ImageFormat::Tga] {
        assert!(decoded(&picture(64, 32, format), Textures::Rgba) == expected, "{format:?}");
    }
    assert!(decoded(&ktx2(&expected), Textures::Rgba) == expected);
    assert!(psnr(&decoded(&picture(64, 32, ImageFormat::Jpeg), Textures::Rgba), &expected) > 35.0);
    assert!(psnr(&decoded(&picture(64, 32, ImageFormat::Png), Textures::Bc), &expected) > 40.0);
}

/// Noise, flat colour, hard edges and every kind of alpha, for all of the encoder's modes.
fn awkward_blocks() -> wsg_testdata::Gltf {
    let mut gltf = textured_square(&png(64, |u, v| {
        let [r, g, b, a] = [5, 17, 40, 64].map(|cells| noise(u, v, cells));
        match ((u * 3.0) as u32, (v * 2.0) as u32) {
            (0, 0) => dvec4(r, g, b, 1.0),
            (1, 0) => dvec4(r, g, b, a),
            (2, 0) => dvec4(r, r, r, a.round()),
            (0, _) => dvec4(g.round(), b.round(), a.round(), 1.0),
            (1, _) => dvec4(0.3, 0.6, 0.9, v),
            _ => dvec4(u, v, 0.0, 1.0),
        }
    }));
    gltf.json["materials"][0]["alphaMode"] = "BLEND".into();
    gltf
}

#[test]
fn best_is_never_worse_than_fast_and_both_give_the_same_bytes_on_every_cpu() {
    let source = mip(&bake(&awkward_blocks(), &stored_as(Textures::Rgba)), 0, 0);
    let [fast, best] = ["fast", "best"].map(|quality| {
        let mut options = levels(1);
        options.settings.texture_quality = Some(quality.parse().unwrap());
        bake(&awkward_blocks(), &options)
    });
    let block_errors = |blob: &Owned| {
        let mut errors = [0; 256];
        for (at, (&a, &b)) in source.rgba.iter().zip(&mip(blob, 0, 0).rgba).enumerate() {
            errors[at / 1024 * 16 + at % 256 / 16] += u32::from(a.abs_diff(b)).pow(2);
        }
        errors
    };
    assert!(block_errors(&best).iter().zip(block_errors(&fast)).all(|(&best, fast)| best <= fast));
    let decibels = [&fast, &best].map(|blob| psnr(&source, &mip(blob, 0, 0)));
    assert!(decibels[0] > 20.0 && decibels[1] > decibels[0], "{decibels:?}");
    // A change to these needs a new algorithm version.
    assert_eq!(
        [fast, best].map(|blob| xxhash_rust::xxh3::xxh3_64(blob.texel_bytes())),
        [0xb5dd8f9f06506498, 0x16ff9be19d2eb004]
    );
}

#[test]
fn a_cut_image_fails_and_an_unknown_one_warns() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP] {
        let whole = picture(128, 128, format);
        assert_refused(
            "a.glb",
            textured_square(&whole[..whole.len() * 3 / 4]).glb(),
            "image 0: the image is damaged",
        );
    }
    assert!(
        matches!(&warnings_of(&textured_square(b"DDS and so on"))[..], [only] if only.contains("image 0: it is not PNG"))
    );
    assert_eq!(warnings_of(&fern()), [""; 0]);
}
