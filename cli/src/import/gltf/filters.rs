//! The filters of meshopt's compression. meshopt's own use approximate reciprocals, which differ between CPUs.

use bytemuck::Pod;
use glam::Vec3;

use crate::error::{Fallible, fail};

pub(super) fn undo(filter: &str, stride: usize, bytes: &mut [u8]) -> Fallible<()> {
    match (filter, stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => {
            each(bytes, |lanes: [i8; 4]| octahedral(lanes.map(f32::from), 127.0).map(|v| v as i8))
        }
        ("OCTAHEDRAL", 8) => {
            each(bytes, |lanes: [i16; 4]| octahedral(lanes.map(f32::from), 32767.0).map(|v| v as i16))
        }
        ("QUATERNION", 8) => each(bytes, quaternion),
        ("EXPONENTIAL", _) if stride.is_multiple_of(4) => {
            each(bytes, |word: i32| libm::ldexpf((word << 8 >> 8) as f32, word >> 24).to_bits() as i32);
        }
        ("COLOR", 4) => each(bytes, |lanes: [u8; 4]| color(lanes.map(i32::from), 8).map(|v| v as u8)),
        ("COLOR", 8) => each(bytes, |lanes: [u16; 4]| color(lanes.map(i32::from), 16).map(|v| v as u16)),
        _ => fail!("meshopt has no filter {filter} for a byteStride of {stride}"),
    }
    Ok(())
}

fn each<T: Pod>(bytes: &mut [u8], decode: impl Fn(T) -> T) {
    for element in bytes.chunks_exact_mut(size_of::<T>()) {
        let decoded = decode(bytemuck::pod_read_unaligned(element));
        element.copy_from_slice(bytemuck::bytes_of(&decoded));
    }
}

/// The third lane holds the value that stands for 1; the fourth passes through.
fn octahedral([u, v, one, spare]: [f32; 4], full_scale: f32) -> [f32; 4] {
    let z = one - u.abs() - v.abs();
    let unfold = |value: f32| value - (-z).max(0.0).copysign(value);
    let unit = Vec3::new(unfold(u), unfold(v), z).normalize_or_zero() * full_scale;
    [unit.x.round(), unit.y.round(), unit.z.round(), spare]
}

/// Three components, then the scale with the place of the missing largest one in its low bits.
fn quaternion([a, b, c, last]: [i16; 4]) -> [i16; 4] {
    let stored =
        Vec3::new(a.into(), b.into(), c.into()) * (std::f32::consts::FRAC_1_SQRT_2 / f32::from(last | 3));
    let largest = (1.0 - stored.length_squared()).max(0.0).sqrt();
    let mut components =
        [largest, stored.x, stored.y, stored.z].map(|value| (value * 32767.0).round() as i16);
    components.rotate_right((last & 3) as usize);
    components
}

/// YCoCg, and an alpha whose highest set bit tells how many bits the encoder kept.
fn color([luma, orange, green, alpha]: [i32; 4], lane_bits: u32) -> [f32; 4] {
    let [orange, green] = [orange, green].map(|lane| lane << (32 - lane_bits) >> (32 - lane_bits));
    let kept_scale = (1 << (32 - alpha.leading_zeros())) - 1;
    let channels =
        [luma + orange - green, luma + green, luma - orange - green, (alpha << 1 & kept_scale) | (alpha & 1)];
    channels.map(|channel| (channel as f32 * ((1 << lane_bits) - 1) as f32 / kept_scale as f32).round())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ours and meshopt's may round differently, by one step.
    fn assert_agrees<T: Pod + Into<i32>>(filter: &str, mut encoded: Vec<[T; 4]>, theirs: fn(&mut [[T; 4]])) {
        let mut ours = encoded.clone();
        undo(filter, size_of::<[T; 4]>(), bytemuck::cast_slice_mut(&mut ours)).unwrap();
        theirs(&mut encoded);
        let mut pairs = ours.as_flattened().iter().zip(encoded.as_flattened());
        assert!(pairs.all(|(&a, &b)| (a.into() - b.into()).abs() <= 1), "{filter}");
    }

    #[test]
    fn filters_agree_with_meshopt() {
        let wave = |i: u16| [1.0, 2.3, 3.7, 5.1].map(|pace| libm::sinf(f32::from(i) * pace));
        let directions: Vec<_> =
            (1..500).map(|i| Vec3::from_slice(&wave(i)).normalize().extend(1.0).to_array()).collect();
        let rotations: Vec<_> = (1..500).map(|i| glam::Vec4::from(wave(i)).normalize().to_array()).collect();
        let colors: Vec<_> = (1..500).map(|i| wave(i).map(f32::abs)).collect();
        assert_agrees::<i8>(
            "OCTAHEDRAL",
            meshopt::encode_filter_oct(&directions, 8),
            meshopt::decode_filter_oct,
        );
        assert_agrees::<i16>(
            "OCTAHEDRAL",
            meshopt::encode_filter_oct(&directions, 12),
            meshopt::decode_filter_oct,
        );
        assert_agrees("QUATERNION", meshopt::encode_filter_quat(&rotations, 12), meshopt::decode_filter_quat);
        assert_agrees::<u8>("COLOR", meshopt::encode_filter_color(&colors, 6), meshopt::decode_filter_color);
        assert_agrees::<u16>(
            "COLOR",
            meshopt::encode_filter_color(&colors, 12),
            meshopt::decode_filter_color,
        );

        let mut theirs = meshopt::encode_filter_exp(&rotations, 15, meshopt::EncodeExpMode::Separate);
        let mut ours = theirs.clone();
        undo("EXPONENTIAL", 16, bytemuck::cast_slice_mut(&mut ours)).unwrap();
        meshopt::decode_filter_exp(&mut theirs);
        assert_eq!(ours, theirs);
    }
}
