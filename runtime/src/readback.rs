//! Reading buffers and pictures back from the GPU, which waits for it.

use std::ops::Range;

use bytemuck::Pod;

use crate::{Error, Gpu};

/// Pixels read back from the GPU.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The width, in pixels.
    pub width: u32,
    /// The height, in pixels.
    pub height: u32,
    /// sRGB and alpha, four bytes a pixel, in rows from the top.
    pub rgba: Vec<u8>,
}

impl Gpu {
    /// Reads a word-aligned range of bytes from a buffer with `COPY_SRC` usage. Stalls the GPU.
    pub fn read_buffer<T: Pod>(&self, buffer: &wgpu::Buffer, bytes: Range<u64>) -> Result<Vec<T>, Error> {
        let is_aligned = (bytes.start | bytes.end).is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT);
        Error::check_range(
            "range to read",
            is_aligned && bytes.start <= bytes.end && bytes.end <= buffer.size(),
        )?;
        if !buffer.usage().contains(wgpu::BufferUsages::COPY_SRC) {
            return Err(Error::Unreadable("a buffer needs COPY_SRC usage"));
        }
        let size = bytes.end - bytes.start;
        if size == 0 {
            return Ok(Vec::new());
        }
        self.read(size, |encoder, copy| encoder.copy_buffer_to_buffer(buffer, bytes.start, copy, 0, size))
    }

    /// Reads an `Rgba8Unorm` or `Rgba8UnormSrgb` texture with `COPY_SRC` usage. Stalls the GPU.
    pub fn read_image(&self, texture: &wgpu::Texture) -> Result<Image, Error> {
        let is_plain = texture.format().remove_srgb_suffix() == wgpu::TextureFormat::Rgba8Unorm
            && (texture.sample_count(), texture.depth_or_array_layers()) == (1, 1);
        if !is_plain || !texture.usage().contains(wgpu::TextureUsages::COPY_SRC) {
            return Err(Error::Unreadable(
                "a texture needs COPY_SRC usage, and one layer of single RGBA8 samples",
            ));
        }
        let (width, height) = (texture.width(), texture.height());
        let pitch = (width * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(pitch), ..Default::default() };
        let padded: Vec<u8> = self.read(u64::from(pitch) * u64::from(height), |encoder, buffer| {
            let destination = wgpu::TexelCopyBufferInfo { buffer, layout };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        })?;
        let rows: Vec<_> =
            padded.chunks_exact(pitch as usize).map(|row| &row[..width as usize * 4]).collect();
        Ok(Image { width, height, rgba: rows.concat() })
    }

    fn read<T: Pod>(
        &self,
        size: u64,
        fill: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Vec<T>, Error> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let copy = self.buffer("bytes read back", size, usage)?;
        let mut encoder = self.encoder();
        fill(&mut encoder, &copy);
        let (sender, mapped) = std::sync::mpsc::channel();
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., move |_| _ = sender.send(()));
        self.wait_for(self.queue.submit([encoder.finish()]))?;
        // Another thread's poll may be the one that maps it. A failure shows in the next call.
        _ = mapped.recv();
        let bytes = copy.get_mapped_range(..).map_err(|error| Error::Device(error.to_string()))?;
        Ok(bytemuck::pod_collect_to_vec(&bytes[..]))
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Image({}x{})", self.width, self.height)
    }
}
