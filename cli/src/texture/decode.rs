//! Image files to pixels.

use std::io::Cursor;

use image::{ImageError, ImageFormat, ImageReader};
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::Pixels;
use super::ktx::{self, KTX2_MAGIC};
use crate::ErrorKind;
use crate::error::{Fallible, Fault, damaged_image, fail};
use crate::limits::MAX_IMAGE_SIDE;

/// No format packs a flat image much tighter than this, save lossless WebP.
const MAX_PIXELS_PER_BYTE: u64 = 1 << 16;
/// An image this small is always decoded, however few bytes it has.
const ALWAYS_ALLOWED_PIXELS: u64 = 2048 * 2048;

fn from_image_error(error: ImageError) -> Fault {
    match error {
        ImageError::Unsupported(cause) => Fault::new(ErrorKind::Unsupported, cause),
        other => damaged_image(other),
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
        true => ktx::read_size(bytes)?,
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
        true => ktx::decode(bytes, [width, height])?,
        false => match format_of(bytes)? {
            ImageFormat::Jpeg => decode_jpeg(bytes)?,
            format => reader(bytes, format).decode().map_err(from_image_error)?.into_rgba8().into_raw(),
        },
    };
    if rgba.len() != width as usize * height as usize * 4 {
        return Err(damaged_image("its pixels do not match its size"));
    }
    Ok(Pixels { width, height, rgba })
}

/// Without the SIMD paths, whose rounding depends on the CPU.
fn decode_jpeg(bytes: &[u8]) -> Fallible<Vec<u8>> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_use_unsafe(false)
        .set_max_width(MAX_IMAGE_SIDE as usize)
        .set_max_height(MAX_IMAGE_SIDE as usize)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    // Cameras leave padding between the headers, which libjpeg skips. The scan is strict, so a cut file fails.
    decoder.decode_headers().map_err(damaged_image)?;
    decoder.set_options(options.set_strict_mode(true));
    let pixels = decoder.decode().map_err(damaged_image)?;
    Ok(to_rgba(&pixels, decoder.output_colorspace().map_or(3, |space| space.num_components())))
}

fn to_rgba(bytes: &[u8], channels: usize) -> Vec<u8> {
    let widen = |pixel: &[u8]| match *pixel {
        [r, g, b, ..] => [r, g, b, 255],
        _ => [pixel[0], pixel[0], pixel[0], 255],
    };
    bytes.chunks_exact(channels.max(1)).flat_map(widen).collect()
}
