//! The device and its queue, and reading back from them.

use std::ops::Range;

use bytemuck::Pod;

use crate::Error;

/// A wgpu device and its queue. Clones share them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gpu {
    /// The device.
    pub device: wgpu::Device,
    /// The device's queue.
    pub queue: wgpu::Queue,
}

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
    /// What a [`Renderer`](crate::Renderer) cannot do without.
    pub const REQUIRED_FEATURES: wgpu::Features = wgpu::Features::INDIRECT_FIRST_INSTANCE;

    /// What is used where present: compressed textures, times per pass, and wireframes.
    pub const OPTIONAL_FEATURES: wgpu::Features = wgpu::Features::TEXTURE_COMPRESSION_BC
        .union(wgpu::Features::TIMESTAMP_QUERY)
        .union(wgpu::Features::POLYGON_MODE_LINE);

    /// Wraps an application's own device. [`device_descriptor`](Self::device_descriptor) says what to ask for.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self { device, queue }
    }

    /// Opens the fastest adapter, without a window. wgpu's `WGPU_BACKEND` and `WGPU_POWER_PREF` are obeyed.
    pub fn headless() -> Result<Self, Error> {
        Self::on_adapter(&Self::find_adapter()?.1)
    }

    /// Asks `adapter` for its real limits and every feature that the runtime can use.
    pub fn device_descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
        wgpu::DeviceDescriptor {
            label: Some("wsg"),
            required_features: adapter.features() & (Self::REQUIRED_FEATURES | Self::OPTIONAL_FEATURES),
            required_limits: adapter.limits(),
            ..Default::default()
        }
    }

    pub(crate) fn find_adapter() -> Result<(wgpu::Instance, wgpu::Adapter), Error> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let power_preference =
            wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options)).map_err(Error::NoAdapter)?;
        Ok((instance, adapter))
    }

    pub(crate) fn on_adapter(adapter: &wgpu::Adapter) -> Result<Self, Error> {
        let request = adapter.request_device(&Self::device_descriptor(adapter));
        let (device, queue) = pollster::block_on(request).map_err(Error::NoDevice)?;
        Ok(Self::new(device, queue))
    }

    /// Submits any queued writes, and blocks until the GPU has done all that it was given.
    pub fn wait(&self) -> Result<(), Error> {
        self.wait_for(self.queue.submit([]))
    }

    pub(crate) fn wait_for(&self, submission: wgpu::SubmissionIndex) -> Result<(), Error> {
        let wait = wgpu::PollType::Wait { submission_index: Some(submission), timeout: None };
        self.device.poll(wait).map(drop).map_err(|error| Error::Device(error.to_string()))
    }

    pub(crate) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Turns running out of memory in `create` into an error. wgpu would panic.
    pub(crate) fn allocate<T>(&self, what: &'static str, create: impl FnOnce() -> T) -> Result<T, Error> {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let resource = create();
        pollster::block_on(scope.pop()).map_or(Ok(resource), |_| Err(Error::OutOfMemory { what }))
    }

    pub(crate) fn buffer(
        &self,
        what: &'static str,
        size: u64,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer, Error> {
        Error::check_limit(what, size, self.largest_buffer(usage))?;
        let descriptor = wgpu::BufferDescriptor { label: Some(what), size, usage, mapped_at_creation: false };
        self.allocate(what, || self.device.create_buffer(&descriptor))
    }

    /// In bytes, a multiple of 16. Storage buffers are always bound whole.
    pub(crate) fn largest_buffer(&self, usage: wgpu::BufferUsages) -> u64 {
        let limits = self.device.limits();
        let bindable = match usage.contains(wgpu::BufferUsages::STORAGE) {
            true => limits.max_storage_buffer_binding_size,
            false => u64::MAX,
        };
        // Offsets in shaders and draws are 32-bit counts of items no smaller than two bytes.
        limits.max_buffer_size.min(bindable).min(1 << 33) & !15
    }

    pub(crate) fn texture(
        &self,
        what: &'static str,
        format: wgpu::TextureFormat,
        [width, height]: [u32; 2],
        adjust: impl FnOnce(&mut wgpu::TextureDescriptor),
    ) -> Result<wgpu::Texture, Error> {
        let limit = self.device.limits().max_texture_dimension_2d;
        Error::check_limit(what, width.max(height).into(), limit.into())?;
        let mut descriptor = wgpu::TextureDescriptor {
            label: Some(what),
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
        };
        adjust(&mut descriptor);
        self.allocate(what, || self.device.create_texture(&descriptor))
    }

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
