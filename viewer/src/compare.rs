//! `--compare`: whether two pictures differ to the eye.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use image::{Pixel, Rgb, RgbImage};
use wsg_runtime::glam::{Mat3, Vec3};

use crate::{Outcome, files};

/// About the smallest distance in Oklab that can be seen.
const JUST_NOTICEABLE: f32 = 0.02;

pub fn difference_path(screenshot: &Path) -> PathBuf {
    screenshot.with_extension("diff.png")
}

/// Compares `picture`, which is saved at `path`, and gives the verdict in words too.
pub fn with_golden(
    picture: &RgbImage,
    path: &Path,
    golden_path: &Path,
    tolerance_percent: f64,
) -> Result<(Outcome, String)> {
    // One from an earlier run would mislead.
    _ = std::fs::remove_file(difference_path(path));
    let (name, golden_name) = (path.display(), golden_path.display());
    let golden = files::read_picture(golden_path)
        .with_context(|| format!("cannot read {golden_name} (to accept {name}, copy it there)"))?
        .into_rgb8();

    let (outcome, verdict) = if golden.dimensions() == picture.dimensions() {
        let differs = visible_differences(picture, &golden);
        let count = differs.iter().filter(|&&differs| differs).count();
        let percent = 100.0 * count as f64 / differs.len() as f64;
        let figures = format!("{count} pixels differ visibly ({percent:.3}%; {tolerance_percent}% may)");
        if percent > tolerance_percent {
            files::write_png(&difference_path(path), &highlight(&golden, &differs))?;
            (Outcome::Differs, format!("{figures}; see {}", difference_path(path).display()))
        } else {
            (Outcome::Done, figures)
        }
    } else {
        let size = |picture: &RgbImage| format!("{}x{}", picture.width(), picture.height());
        (Outcome::Differs, format!("it is {}, and the golden {}", size(picture), size(&golden)))
    };
    let relation = if outcome == Outcome::Done { "matches" } else { "differs from" };
    Ok((outcome, format!("{name} {relation} {golden_name}: {verdict}")))
}

/// For each pixel, whether its colour in either picture is missing from the 3x3 around it in the other.
/// So an edge may move by a pixel, as it does between drivers, but a thin line may not vanish.
fn visible_differences(a: &RgbImage, b: &RgbImage) -> Vec<bool> {
    let (width, height) = (a.width() as usize, a.height() as usize);
    let [a, b] = [a, b].map(|picture| picture.pixels().map(oklab).collect::<Vec<_>>());
    let stands_out = |own: &[Vec3], other: &[Vec3], index: usize| {
        let near = |at: usize, limit: usize| at.saturating_sub(1)..(at + 2).min(limit);
        let around =
            near(index / width, height).flat_map(|y| &other[y * width..][near(index % width, width)]);
        let (low, high) = around.fold((Vec3::MAX, Vec3::MIN), |(low, high), &it| (low.min(it), high.max(it)));
        own[index].distance(own[index].clamp(low, high)) > JUST_NOTICEABLE
    };
    (0..a.len()).map(|at| a[at] != b[at] && (stands_out(&a, &b, at) || stands_out(&b, &a, at))).collect()
}

/// Björn Ottosson's Oklab, with a little flare added, since no screen is seen in perfect darkness.
fn oklab(pixel: &Rgb<u8>) -> Vec3 {
    let linear = |byte: u8| match f32::from(byte) / 255.0 {
        value @ ..0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    };
    let cones =
        [[0.412221, 0.211903, 0.088302], [0.536333, 0.680700, 0.281719], [0.051446, 0.107397, 0.629979]];
    let lab =
        [[0.210454, 1.977998, 0.025904], [0.793618, -2.428592, 0.782772], [-0.004072, 0.450594, -0.808676]];
    let light = Vec3::from(pixel.0.map(linear)) + 0.005;
    Mat3::from_cols_array_2d(&lab) * (Mat3::from_cols_array_2d(&cones) * light).map(f32::cbrt)
}

/// The golden in dim grey, with the pixels that differ in red.
fn highlight(golden: &RgbImage, differs: &[bool]) -> RgbImage {
    let mut picture = golden.clone();
    for (pixel, &differs) in picture.pixels_mut().zip(differs) {
        *pixel = if differs { Rgb([255, 0, 0]) } else { Rgb([pixel.to_luma()[0] / 2; 3]) };
    }
    picture
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(a: impl Fn(u32) -> u8, b: impl Fn(u32) -> u8) -> usize {
        let [a, b] =
            [&a as &dyn Fn(u32) -> u8, &b].map(|grey| RgbImage::from_fn(16, 4, |x, _| Rgb([grey(x); 3])));
        visible_differences(&a, &b).iter().filter(|&&differs| differs).count()
    }

    #[test]
    fn rounding_and_an_edge_moved_by_a_pixel_pass() {
        assert_eq!(count(|x| x as u8 * 16, |x| x as u8 * 16 + 2), 0);
        assert_eq!(count(|_| 0, |_| 2), 0);
        assert_eq!(count(|x| if x < 8 { 20 } else { 220 }, |x| if x < 9 { 20 } else { 220 }), 0);
    }

    #[test]
    fn a_lost_line_a_moved_edge_and_another_shade_fail() {
        assert_eq!(count(|x| if x == 5 { 200 } else { 20 }, |_| 20), 4);
        assert_eq!(count(|x| if x < 8 { 20 } else { 220 }, |x| if x < 11 { 20 } else { 220 }), 12);
        assert_eq!(count(|_| 120, |_| 130), 64);
    }

    #[test]
    fn white_has_no_hue() {
        assert!(oklab(&Rgb([255; 3])).abs_diff_eq(Vec3::X, 0.002));
    }
}
