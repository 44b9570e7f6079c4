//! Procedural textures. Each is a function from the unit square, v down, to sRGB and alpha.

use std::io::Cursor;

use glam::{DVec2, DVec3, DVec4, dvec2, dvec3, dvec4};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};

use crate::surface::{cos, sin};

/// A square PNG, sampled at the texels' centres.
pub fn png(side: u32, paint: impl Fn(f64, f64) -> DVec4) -> Vec<u8> {
    let share = |texel: u32| (f64::from(texel) + 0.5) / f64::from(side);
    let texel = |x, y| {
        image::Rgba(paint(share(x), share(y)).to_array().map(|channel| (channel * 255.0).round() as u8))
    };
    let mut bytes = Cursor::new(Vec::new());
    let encoder = PngEncoder::new_with_quality(&mut bytes, CompressionType::Best, FilterType::Adaptive);
    image::RgbaImage::from_fn(side, side, texel)
        .write_with_encoder(encoder)
        .expect("writing to memory cannot fail");
    bytes.into_inner()
}

/// From 0 to 1.
pub fn random(x: i64, y: i64) -> f64 {
    let mixed = (x.wrapping_mul(0x9e37_79b9) ^ y.wrapping_mul(0x85eb_ca6b) ^ 0x2545_f491) as u64;
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 40) as f64 / f64::from(1 << 24)
}

fn ramp(from: f64, to: f64, value: f64) -> f64 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// Smooth noise from 0 to 1 that tiles the unit square.
pub fn noise(u: f64, v: f64, cells: i64) -> f64 {
    let at = dvec2(u, v) * cells as f64;
    let corner = |dx: i64, dy: i64| {
        random(
            (at.x.floor() as i64 + dx).rem_euclid(cells),
            (at.y.floor() as i64 + dy).rem_euclid(cells) + 97 * cells,
        )
    };
    let [x, y] = (at - at.floor()).to_array().map(|share| ramp(0.0, 1.0, share));
    (corner(0, 0) * (1.0 - x) + corner(1, 0) * x) * (1.0 - y)
        + (corner(0, 1) * (1.0 - x) + corner(1, 1) * x) * y
}

/// How far the masonry stands out, and the tone of the block.
fn masonry(u: f64, v: f64) -> (f64, f64) {
    let row = (v * 4.0).floor();
    let along = u * 2.0 + row * 0.5;
    let from_joint = (0.5 - (along.rem_euclid(1.0) - 0.5).abs())
        .min((0.5 - ((v * 4.0).rem_euclid(1.0) - 0.5).abs()) / 2.0);
    let wear = 0.6 * noise(u, v, 8) + 0.4 * noise(u, v, 20);
    (ramp(0.0, 0.03 + 0.03 * wear, from_joint) + 0.35 * wear, random(along.floor() as i64 % 2, row as i64))
}

pub fn stone(u: f64, v: f64) -> DVec4 {
    let (height, tone) = masonry(u, v);
    (dvec3(0.40, 0.41, 0.45).lerp(dvec3(0.55, 0.51, 0.47), tone) * (0.25 + 0.6 * height)).extend(1.0)
}

pub fn stone_normals(u: f64, v: f64) -> DVec4 {
    let slope = |du: f64, dv: f64| (masonry(u + du, v + dv).0 - masonry(u - du, v - dv).0) * 1.1;
    (dvec3(-slope(0.004, 0.0), slope(0.0, 0.004), 1.0).normalize() * 0.5 + 0.5).extend(1.0)
}

/// From 0 for enamel to 1 for the gold that is set into it: a lattice with a dot in each field.
fn inlay(u: f64, v: f64) -> f64 {
    let lattice = (cos(u) + cos(v)).abs();
    ramp(0.13, 0.07, lattice).max(ramp(1.88, 1.93, lattice))
}

pub fn enamel(u: f64, v: f64) -> DVec4 {
    let blue = dvec3(0.03, 0.12, 0.42).lerp(dvec3(0.03, 0.36, 0.52), ramp(-0.3, 0.3, cos(u) + cos(v)));
    blue.lerp(dvec3(1.0, 0.84, 0.48), inlay(u, v)).extend(1.0)
}

pub fn enamel_finish(u: f64, v: f64) -> DVec4 {
    dvec4(1.0, 0.18 + 0.15 * inlay(u, v), inlay(u, v), 1.0)
}

/// Four rows of four glyphs, each a stem with three strokes.
pub fn runes(u: f64, v: f64) -> DVec4 {
    let at = dvec2(u, v) * 4.0;
    let (glyph, within) = (at.x as i64 + 4 * at.y as i64, at - at.floor());
    let from_stroke = |a: DVec2, b: DVec2| {
        within.distance(a.lerp(b, ((within - a).dot(b - a) / (b - a).length_squared()).clamp(0.0, 1.0)))
    };
    let height = |seed: i64| 0.22 + 0.19 * (random(glyph, seed) * 4.0).floor();
    let branch = |seed: i64| {
        from_stroke(
            dvec2(0.5, height(seed)),
            dvec2(if random(glyph, seed + 9) < 0.5 { 0.25 } else { 0.75 }, height(seed + 5)),
        )
    };
    let distance = (0..3).map(branch).fold(from_stroke(dvec2(0.5, 0.2), dvec2(0.5, 0.8)), f64::min);
    DVec3::splat(ramp(0.055, 0.025, distance)).extend(1.0)
}

/// A frond on a clear ground, its stalk up the middle.
pub fn frond(u: f64, v: f64) -> DVec4 {
    let out = (u - 0.5).abs();
    let is_leaflet = sin(9.0 * v + 3.0 * out) > -0.3 && out < 0.48 * sin(0.45 * v);
    dvec4(0.2 + 0.5 * out, 0.5 + 0.4 * out, 0.15, if is_leaflet || out < 0.02 { 1.0 } else { 0.0 })
}
