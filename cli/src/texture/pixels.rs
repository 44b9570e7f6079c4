//! A decoded image.

use std::io::Cursor;

use image::{ColorType, ImageFormat};

use crate::error::{Fallible, Fault};

/// Eight-bit RGBA pixels, in rows from the top.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pixels {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Four bytes for each pixel.
    pub rgba: Vec<u8>,
}

impl Pixels {
    pub(super) fn texels(&self) -> &[[u8; 4]] {
        self.rgba.as_chunks().0
    }

    /// The texels of one block of four by four. Repeats the edge where the image ends inside the block.
    pub(super) fn block(&self, column: usize, row: usize, has_alpha: bool) -> [u8; 64] {
        let (width, height) = (self.width as usize, self.height as usize);
        let (texels, opacity) = (self.texels(), if has_alpha { 0 } else { 255 });
        let rows: [[[u8; 4]; 4]; 4] = std::array::from_fn(|y| {
            let line = &texels[(row * 4 + y).min(height - 1) * width..][column * 4..width];
            let four = line
                .first_chunk()
                .copied()
                .unwrap_or_else(|| std::array::from_fn(|x| line[x.min(line.len() - 1)]));
            four.map(|[r, g, b, a]| [r, g, b, a | opacity])
        });
        bytemuck::cast(rows)
    }

    pub(crate) fn to_png(&self) -> Fallible<Vec<u8>> {
        let (Self { width, height, rgba }, mut bytes) = (self, Cursor::new(Vec::new()));
        image::write_buffer_with_format(
            &mut bytes,
            rgba,
            *width,
            *height,
            ColorType::Rgba8,
            ImageFormat::Png,
        )
        .map_err(Fault::invalid)?;
        Ok(bytes.into_inner())
    }
}
