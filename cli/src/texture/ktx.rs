//! KTX2 files to pixels, as their channel layout, swizzle and orientation say.

use std::io::Read;

use block_compression::CompressionVariant;
use ktx2::{ColorModel, Format, Reader, SupercompressionScheme, TransferFunction};
use wsg_look::color::{LINEAR_FROM_SRGB8, srgb8_from_linear};

use super::blocks;
use crate::error::{Fallible, damaged_image, fail};

pub(crate) const KTX2_MAGIC: &[u8] = b"\xabKTX 20\xbb";

/// Channel numbers of the data format descriptor.
const ETC1S_GREEN: u8 = 4;
const UASTC_RED_AND_GREEN_IN_ALPHA: u8 = 5;
const UASTC_RED_GREEN: u8 = 6;

/// For each channel of the result, `r`, `g`, `b`, `a`, `0` or `1`, as `KTXswizzle` spells it.
type Swizzle = [u8; 4];

const UNCHANGED: Swizzle = *b"rgba";

#[derive(Clone, Copy)]
enum Storage {
    /// This many bytes a texel.
    Bytes(usize),
    Blocks(CompressionVariant),
}

/// How a format is stored, and where that puts its channels.
fn layout_of(format: Format) -> Fallible<(Storage, Swizzle)> {
    use CompressionVariant::{BC1, BC3, BC5};
    use Storage::{Blocks, Bytes};
    Ok(match format {
        Format::R8_UNORM | Format::R8_SRGB => (Bytes(1), *b"rrr1"),
        Format::R8G8_UNORM | Format::R8G8_SRGB => (Bytes(2), *b"rg01"),
        Format::R8G8B8_UNORM | Format::R8G8B8_SRGB => (Bytes(3), *b"rgb1"),
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => (Bytes(4), UNCHANGED),
        Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB => (Bytes(4), *b"bgra"),
        Format::BC1_RGB_UNORM_BLOCK | Format::BC1_RGB_SRGB_BLOCK => (Blocks(BC1), *b"rgb1"),
        Format::BC1_RGBA_UNORM_BLOCK | Format::BC1_RGBA_SRGB_BLOCK => (Blocks(BC1), UNCHANGED),
        Format::BC3_UNORM_BLOCK | Format::BC3_SRGB_BLOCK => (Blocks(BC3), UNCHANGED),
        Format::BC5_UNORM_BLOCK => (Blocks(BC5), UNCHANGED),
        Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK => (Blocks(blocks::BC7), UNCHANGED),
        other => fail!(Unsupported, "its KTX2 format {other:?} is not supported"),
    })
}

/// Width and height, from the header of a file that can be decoded.
pub(super) fn read_size(bytes: &[u8]) -> Fallible<(u32, u32)> {
    let header = Reader::new(bytes).map_err(damaged_image)?.header();
    if header.pixel_depth > 1 || header.layer_count > 1 || header.face_count > 1 {
        fail!(Unsupported, "it is a KTX2 volume, array or cube map");
    }
    header.format.map(layout_of).transpose()?;
    Ok((header.pixel_width, header.pixel_height.max(1)))
}

/// The largest mip only: the others are made anew, like any image's.
pub(super) fn decode(bytes: &[u8], [width, height]: [u32; 2]) -> Fallible<Vec<u8>> {
    let file = Reader::new(bytes).map_err(damaged_image)?;
    let Some(level) = file.levels().next() else { return Err(damaged_image("it has no levels")) };
    if level.uncompressed_byte_length > 4 * u64::from(width + 12) * u64::from(height + 12) {
        return Err(damaged_image("its first level is too long for its size"));
    }
    let (mut rgba, channels) = match file.header().format {
        Some(format) => {
            let (storage, channels) = layout_of(format)?;
            (unpack(&file, level.data, storage, [width, height])?, channels)
        }
        None => (transcode_basis(bytes)?, basis_channels(&file)),
    };
    let texels = rgba.as_chunks_mut().0;
    swizzle(texels, channels);
    swizzle(texels, declared_swizzle(&file)?);
    if file.is_alpha_premultiplied() == Some(true) {
        divide_by_alpha(texels, file.transfer_function() == Some(TransferFunction::SRGB));
    }
    orient(texels, width as usize, metadata(&file, "KTXorientation").unwrap_or_default());
    Ok(rgba)
}

fn unpack(
    file: &Reader<&[u8]>,
    stored: &[u8],
    storage: Storage,
    [width, height]: [u32; 2],
) -> Fallible<Vec<u8>> {
    let length = match storage {
        Storage::Bytes(size) => width as usize * height as usize * size,
        Storage::Blocks(variant) => variant.blocks_byte_size(width, height),
    };
    let mut data = Vec::new();
    match file.header().supercompression_scheme {
        None => data.extend_from_slice(stored),
        Some(SupercompressionScheme::Zstandard) => {
            let stream = ruzstd::StreamingDecoder::new(stored).map_err(damaged_image)?;
            stream.take(length as u64).read_to_end(&mut data).map_err(damaged_image)?;
        }
        Some(other) => fail!(Unsupported, "its KTX2 supercompression {other:?} is not supported"),
    }
    if data.len() != length {
        return Err(damaged_image("its first level does not match its size"));
    }
    let padded = |texel: &[u8]| [0, 1, 2, 3].map(|channel| texel.get(channel).copied().unwrap_or(0));
    Ok(match storage {
        Storage::Bytes(size) => data.chunks_exact(size).flat_map(padded).collect(),
        Storage::Blocks(variant) => blocks::expand(variant, [width, height], &data).rgba,
    })
}

fn transcode_basis(bytes: &[u8]) -> Fallible<Vec<u8>> {
    basisu::Transcoder::new(bytes)
        .and_then(|texture| texture.transcode(0, basisu::TargetFormat::Rgba32, basisu::DecodeFlags::NONE))
        .map_err(|error| damaged_image(format_args!("its Basis data cannot be transcoded ({error:?})")))
}

/// A Basis texture of two channels may keep its green in the transcoder's alpha.
fn basis_channels(file: &Reader<&[u8]>) -> Swizzle {
    let samples = file.basic_dfd().into_iter().flat_map(|descriptor| &descriptor.sample_information);
    let channels: Vec<u8> = samples.map(|sample| sample.channel_type).collect();
    match (file.color_model(), &channels[..]) {
        (Some(ColorModel::ETC1S), [_, ETC1S_GREEN]) => *b"ra01",
        (Some(ColorModel::UASTC), [UASTC_RED_AND_GREEN_IN_ALPHA]) => *b"ra01",
        (Some(ColorModel::UASTC), [UASTC_RED_GREEN]) => *b"rg01",
        _ => UNCHANGED,
    }
}

/// The text under `key`, without its final NUL.
fn metadata<'a>(file: &'a Reader<&[u8]>, key: &str) -> Option<&'a [u8]> {
    let (_, value) = file.key_value_data().find(|entry| entry.0 == key)?;
    value.split(|&byte| byte == 0).next()
}

fn declared_swizzle(file: &Reader<&[u8]>) -> Fallible<Swizzle> {
    let Some(text) = metadata(file, "KTXswizzle") else { return Ok(UNCHANGED) };
    let swizzle =
        Swizzle::try_from(text).ok().filter(|letters| letters.iter().all(|c| b"rgba01".contains(c)));
    swizzle.ok_or_else(|| damaged_image("its KTXswizzle is not four of r, g, b, a, 0 and 1"))
}

fn swizzle(texels: &mut [[u8; 4]], swizzle: Swizzle) {
    if swizzle == UNCHANGED {
        return;
    }
    let sources = swizzle.map(|letter| b"rgba01".iter().position(|&known| known == letter).unwrap_or(0));
    for texel in texels {
        let [r, g, b, a] = *texel;
        *texel = sources.map(|source| [r, g, b, a, 0, 255][source]);
    }
}

/// Materials take straight alpha. Premultiplying is done in linear light, before any sRGB encoding.
fn divide_by_alpha(texels: &mut [[u8; 4]], is_srgb: bool) {
    for [color @ .., alpha] in texels.iter_mut().filter(|texel| texel[3] > 0) {
        let factor = 255.0 / f32::from(*alpha);
        *color = color.map(|byte| match is_srgb {
            true => srgb8_from_linear(LINEAR_FROM_SRGB8[usize::from(byte)] * factor),
            false => (f32::from(byte) * factor + 0.5) as u8,
        });
    }
}

/// `KTXorientation` says which way the stored columns and rows run. Ours run right and down.
fn orient(texels: &mut [[u8; 4]], width: usize, orientation: &[u8]) {
    let (runs_left, runs_up) = (orientation.first() == Some(&b'l'), orientation.get(1) == Some(&b'u'));
    if runs_up {
        texels.reverse();
    }
    if runs_up != runs_left {
        texels.chunks_mut(width).for_each(<[_]>::reverse);
    }
}
