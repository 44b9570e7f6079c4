//! Textures, and reading them.

use wide::f32x4;
use wsg_formats::{MAX_TEXTURE_SIZE, Wrap};

use crate::lanes::{ceiling, greater, lesser, mix};

/// Texel coordinates are clamped to this, within which `f32` still tells texels apart.
const FARTHEST_TEXEL: f32 = 4e6;
/// The factors of a byte, its square and its cube. For sRGB they fit the curve within 0.002, and leave alpha linear.
const SRGB_CURVE: [f32x4; 3] = [lanes(0.012_523, 1.0, 1), lanes(0.682_171, 0.0, 2), lanes(0.305_306, 0.0, 3)];
const LINEAR_CURVE: [f32x4; 3] = [lanes(1.0, 1.0, 1), f32x4::ZERO, f32x4::ZERO];

const fn lanes(color: f32, alpha: f32, power: u32) -> f32x4 {
    let full = 255_u32.pow(power) as f32;
    f32x4::from_array([color / full, color / full, color / full, alpha / full])
}

/// A chain of mips with four bytes a texel.
#[derive(Clone, Debug)]
pub struct Texture {
    mips: Vec<Mip>,
    curve: [f32x4; 3],
}

#[derive(Clone, Debug)]
struct Mip {
    size: [i32; 2],
    /// From UVs to texels.
    scale: f32x4,
    texels: Vec<[u8; 4]>,
}

impl Texture {
    /// A texture of these `mips`, largest first: each a width and height, and RGBA bytes in rows from the top.
    ///
    /// Gives none if there is no mip, or one is empty, has a side over [`MAX_TEXTURE_SIZE`] or does not match its size.
    pub fn new(mips: impl IntoIterator<Item = ([u32; 2], Vec<u8>)>, is_srgb: bool) -> Option<Self> {
        let mip = |([width, height], rgba): ([u32; 2], Vec<u8>)| {
            let size = [width as i32, height as i32];
            let fits = [width, height].iter().all(|side| (1..=MAX_TEXTURE_SIZE).contains(side))
                && rgba.len() as u64 == 4 * u64::from(width) * u64::from(height);
            let scale = f32x4::from_array([width as f32, height as f32, 0.0, 0.0]);
            fits.then(|| Mip { size, scale, texels: rgba.as_chunks().0.to_vec() })
        };
        let mips: Vec<Mip> = mips.into_iter().map(mip).collect::<Option<_>>()?;
        let curve = if is_srgb { SRGB_CURVE } else { LINEAR_CURVE };
        (!mips.is_empty()).then_some(Self { mips, curve })
    }

    /// A copy without the mips that have a side over `largest_side`. The smallest stays in any case.
    pub fn limited_to(&self, largest_side: u32) -> Self {
        let fits = |mip: &Mip| mip.size.iter().all(|&side| side as u32 <= largest_side);
        let first = self.mips.iter().position(fits).unwrap_or(self.mips.len() - 1);
        Self { mips: self.mips[first..].to_vec(), curve: self.curve }
    }

    /// The texels of the largest mip.
    pub(super) fn area(&self) -> f32 {
        self.mips[0].texels.len() as f32
    }

    /// A bilinear read of the mip that suits a sample which covers `texels` of the largest one.
    #[inline(always)]
    pub(super) fn read(&self, uv: f32x4, texels: f32, wrap: [Wrap; 2]) -> f32x4 {
        // A float's exponent is its logarithm, and each mip has a quarter of the texels.
        let level = ((texels.to_bits() >> 23) & 0xff).saturating_sub(126) as usize / 2;
        let mip = &self.mips[level.min(self.mips.len() - 1)];
        let limit = f32x4::splat(FARTHEST_TEXEL);
        let point = lesser(greater(uv * mip.scale - 0.5, -limit), limit);
        let (next, [x, y, ..]) = ceiling(point);
        let [leftward, upward, ..] = (next - point).to_array();
        let ([left, right], [top, bottom]) = (pair(x, mip.size[0], wrap[0]), pair(y, mip.size[1], wrap[1]));
        let texel = |x: usize, y: usize| {
            let [red, green, blue, alpha] = mip.texels[y * mip.size[0] as usize + x];
            f32x4::from_array([red.into(), green.into(), blue.into(), alpha.into()])
        };
        let upper = mix(texel(right, top), texel(left, top), f32x4::splat(leftward));
        let lower = mix(texel(right, bottom), texel(left, bottom), f32x4::splat(leftward));
        let bytes = mix(lower, upper, f32x4::splat(upward));
        bytes * (self.curve[0] + bytes * (self.curve[1] + bytes * self.curve[2]))
    }
}

/// The texel before `second`, and that one, along a side of `count`.
#[inline(always)]
fn pair(second: i32, count: i32, wrap: Wrap) -> [usize; 2] {
    if (1..count).contains(&second) {
        return [second as usize - 1, second as usize];
    }
    let wrapped = |texel: i32| match wrap {
        Wrap::Repeat => texel.rem_euclid(count),
        Wrap::Mirror => texel.rem_euclid(2 * count).min((-1 - texel).rem_euclid(2 * count)),
        Wrap::Clamp => texel.clamp(0, count - 1),
    };
    [wrapped(second - 1) as usize, wrapped(second) as usize]
}
