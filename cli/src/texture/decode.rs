//! Image files to pixels.

use std::io::{Cursor, Read};

use image::{ImageError, ImageFormat, ImageReader};
use ktx2::{Format, SupercompressionScheme};
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::{Pixels, blocks};
use crate::ErrorKind;
use crate::error::{Fallible, Fault, fail};
use crate::limits::MAX_IMAGE_SIDE;

pub(crate) const KTX2_MAGIC: &[u8] = b"\xabKTX 20\xbb";

/// No format packs a flat image much tighter than this, save lossless WebP.
const MAX_PIXELS_PER_BYTE: u64 = 1 << 16;
/// An image this small is always decoded, however few bytes it has.
const ALWAYS_ALLOWED_PIXELS: u64 = 2048 * 2048;

fn damaged(cause: impl std::fmt::Display) -> Fault {
    Fault::invalid(format_args!("the image is damaged: {cause}"))
}

fn from_image_error(error: ImageError) -> Fault {
    match error {
        ImageError::Unsupported(cause) => Fault::new(ErrorKind::Unsupported, cause),
        other => damaged(other),
    }
}

/// The format, by the bytes and never by the name. TGA has no signature, only a plausible header.
fn format_of(bytes: &[u8]) -> Fallible<ImageFormat> {
    match (image::guess_format(bytes), bytes) {
        (_, [_, 0 | 1, 1..=3 | 9..=11, _, _, _, _, _, _, _, _, _, _, _, _, _, 8 | 15 | 16 | 24 | 32, ..]) => {
            Ok(ImageFormat::Tga)
        }
        (Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP | ImageFormat::Bmp)), _) => {
            Ok(format)
        }
        (_, []) => fail!("the image file is empty"),
        _ => fail!(Unsupported, "it is not PNG, JPEG, WebP, KTX2, BMP or TGA"),
    }
}

fn reader(bytes: &[u8], format: ImageFormat) -> ImageReader<Cursor<&[u8]>> {
    let mut limits = image::Limits::no_limits();
    // The largest image, in four 16-bit channels.
    limits.max_alloc = Some(9 * u64::from(MAX_IMAGE_SIDE).pow(2));
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    reader
}

/// Width and height from the header, checked against the limits.
pub(crate) fn read_size(bytes: &[u8]) -> Fallible<[u32; 2]> {
    let (width, height) = match bytes.starts_with(KTX2_MAGIC) {
        true => {
            let header = ktx2::Reader::new(bytes).map_err(damaged)?.header();
            if header.pixel_depth > 1 || header.layer_count > 1 || header.face_count > 1 {
                fail!(Unsupported, "it is a KTX2 volume, array or cube map");
            }
            header.format.map(plain_layout).transpose()?;
            (header.pixel_width, header.pixel_height.max(1))
        }
        false => reader(bytes, format_of(bytes)?).into_dimensions().map_err(from_image_error)?,
    };
    if width.max(height) > MAX_IMAGE_SIDE {
        fail!(Limit, "the image is {width}x{height}; the limit is {MAX_IMAGE_SIDE} pixels a side");
    }
    let pixels = u64::from(width) * u64::from(height);
    if pixels == 0 || pixels > ALWAYS_ALLOWED_PIXELS.max(bytes.len() as u64 * MAX_PIXELS_PER_BYTE) {
        fail!(Limit, "the image claims {width}x{height} pixels in {} bytes", bytes.len());
    }
    Ok([width, height])
}

/// `size` is what [`read_size`] gave.
pub(crate) fn decode(bytes: &[u8], [width, height]: [u32; 2]) -> Fallible<Pixels> {
    let rgba = match bytes.starts_with(KTX2_MAGIC) {
        true => decode_ktx2(bytes, [width, height])?,
        false => match format_of(bytes)? {
            ImageFormat::Jpeg => decode_jpeg(bytes)?,
            format => reader(bytes, format).decode().map_err(from_image_error)?.into_rgba8().into_raw(),
        },
    };
    if rgba.len() != width as usize * height as usize * 4 {
        return Err(damaged("its pixels do not match its size"));
    }
    Ok(Pixels { width, height, rgba })
}

/// Strict, so that a truncated file fails, and without the SIMD paths, whose rounding depends on the CPU.
fn decode_jpeg(bytes: &[u8]) -> Fallible<Vec<u8>> {
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_use_unsafe(false)
        .set_max_width(MAX_IMAGE_SIDE as usize)
        .set_max_height(MAX_IMAGE_SIDE as usize)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    let pixels = decoder.decode().map_err(damaged)?;
    Ok(to_rgba(&pixels, decoder.output_colorspace().map_or(3, |space| space.num_components())))
}

fn to_rgba(bytes: &[u8], channels: usize) -> Vec<u8> {
    let widen = |pixel: &[u8]| match *pixel {
        [grey] => [grey, grey, grey, 255],
        [r, g] => [r, g, 0, 255],
        [r, g, b, a] => [r, g, b, a],
        _ => [pixel[0], pixel[1], pixel[2], 255],
    };
    bytes.chunks_exact(channels.max(1)).flat_map(widen).collect()
}

#[derive(Clone, Copy)]
enum PlainLayout {
    Channels(usize),
    Bgra,
    Blocks(block_compression::CompressionVariant),
}

fn plain_layout(format: Format) -> Fallible<PlainLayout> {
    use block_compression::CompressionVariant::{BC1, BC3, BC5};
    Ok(match format {
        Format::R8_UNORM | Format::R8_SRGB => PlainLayout::Channels(1),
        Format::R8G8_UNORM | Format::R8G8_SRGB => PlainLayout::Channels(2),
        Format::R8G8B8_UNORM | Format::R8G8B8_SRGB => PlainLayout::Channels(3),
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => PlainLayout::Channels(4),
        Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB => PlainLayout::Bgra,
        Format::BC1_RGB_UNORM_BLOCK | Format::BC1_RGB_SRGB_BLOCK => PlainLayout::Blocks(BC1),
        Format::BC1_RGBA_UNORM_BLOCK | Format::BC1_RGBA_SRGB_BLOCK => PlainLayout::Blocks(BC1),
        Format::BC3_UNORM_BLOCK | Format::BC3_SRGB_BLOCK => PlainLayout::Blocks(BC3),
        Format::BC5_UNORM_BLOCK => PlainLayout::Blocks(BC5),
        Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK => PlainLayout::Blocks(blocks::BC7),
        other => fail!(Unsupported, "its KTX2 format {other:?} is not supported"),
    })
}

/// The largest mip only: the others are made anew, like any image's.
fn decode_ktx2(bytes: &[u8], [width, height]: [u32; 2]) -> Fallible<Vec<u8>> {
    let file = ktx2::Reader::new(bytes).map_err(damaged)?;
    let Some(level) = file.levels().next() else { return Err(damaged("it has no levels")) };
    let pixels = width as usize * height as usize;
    if level.uncompressed_byte_length > 4 * u64::from(width + 12) * u64::from(height + 12) {
        return Err(damaged("its first level is too long for its size"));
    }
    let Some(format) = file.header().format else {
        let transcoded = basisu::Transcoder::new(bytes).and_then(|texture| {
            texture.transcode(0, basisu::TargetFormat::Rgba32, basisu::DecodeFlags::NONE)
        });
        return transcoded
            .map_err(|error| damaged(format_args!("its Basis data cannot be transcoded ({error:?})")));
    };
    let layout = plain_layout(format)?;
    let length = match layout {
        PlainLayout::Channels(channels) => pixels * channels,
        PlainLayout::Bgra => pixels * 4,
        PlainLayout::Blocks(variant) => variant.blocks_byte_size(width, height),
    };
    let mut data = Vec::new();
    match file.header().supercompression_scheme {
        None => data.extend_from_slice(level.data),
        Some(SupercompressionScheme::Zstandard) => {
            let stream = ruzstd::StreamingDecoder::new(level.data).map_err(damaged)?;
            stream.take(length as u64).read_to_end(&mut data).map_err(damaged)?;
        }
        Some(other) => fail!(Unsupported, "its KTX2 supercompression {other:?} is not supported"),
    }
    if data.len() != length {
        return Err(damaged("its first level does not match its size"));
    }
    Ok(match layout {
        PlainLayout::Channels(channels) => to_rgba(&data, channels),
        PlainLayout::Bgra => data.as_chunks().0.iter().flat_map(|&[b, g, r, a]| [r, g, b, a]).collect(),
        PlainLayout::Blocks(variant) => blocks::expand(variant, [width, height], &data).rgba,
    })
}
