//! The sRGB transfer function, with the same bits on every platform.

use std::sync::LazyLock;

const ENCODING_STEPS: usize = 1 << 16;

/// The linear value of each sRGB byte.
pub static LINEAR_FROM_SRGB8: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|byte| linear_from_srgb(byte as f32 / 255.0)));

/// A table over linear values, fine enough that each byte's own value comes back as that byte.
static SRGB8_FROM_LINEAR: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut table = Vec::with_capacity(ENCODING_STEPS);
    for byte in 0..=255 {
        let upper_bound = linear_from_srgb((f32::from(byte) + 0.5) / 255.0);
        table.resize((upper_bound * ENCODING_STEPS as f32).round() as usize, byte);
    }
    table
});

/// For a value from 0 to 1.
pub fn linear_from_srgb(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { libm::powf((value + 0.055) / 1.055, 2.4) }
}

/// The nearest byte. Values outside 0 to 1 are clamped.
pub fn srgb8_from_linear(value: f32) -> u8 {
    SRGB8_FROM_LINEAR[((value * ENCODING_STEPS as f32) as usize).min(ENCODING_STEPS - 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_survives_the_round_trip() {
        assert!((0..=255).all(|byte| srgb8_from_linear(LINEAR_FROM_SRGB8[usize::from(byte)]) == byte));
    }
}
