//! The device and its queue.

use crate::Error;

/// A wgpu device and its queue. Clones share them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gpu {
    /// The device.
    pub device: wgpu::Device,
    /// The device's queue.
    pub queue: wgpu::Queue,
    pub(crate) backend: wgpu::Backend,
    /// The device's `max_buffer_size`.
    largest_size: u64,
}

fn with_required_flags(mut descriptor: wgpu::InstanceDescriptor) -> wgpu::InstanceDescriptor {
    descriptor.flags |= Gpu::REQUIRED_INSTANCE_FLAGS;
    descriptor
}

impl Gpu {
    /// What a [`Renderer`](crate::Renderer) cannot do without.
    pub const REQUIRED_FEATURES: wgpu::Features = wgpu::Features::INDIRECT_FIRST_INSTANCE;

    /// What the `wgpu::Instance` must be made with, as it is by default. Without it, DirectX 12 leaves a draw's
    /// first instance out of `instance_index`, and meshes show in each other's places.
    pub const REQUIRED_INSTANCE_FLAGS: wgpu::InstanceFlags = wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;

    /// What is used where present: compressed textures, times per pass, wireframes, and cheaper multi-draws.
    pub const OPTIONAL_FEATURES: wgpu::Features = wgpu::Features::TEXTURE_COMPRESSION_BC
        .union(wgpu::Features::TIMESTAMP_QUERY)
        .union(wgpu::Features::POLYGON_MODE_LINE)
        .union(wgpu::Features::MULTI_DRAW_INDIRECT_COUNT);

    /// Wraps an application's own device. [`device_descriptor`](Self::device_descriptor) says what to ask for.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self {
            backend: device.adapter_info().backend,
            largest_size: device.limits().max_buffer_size,
            device,
            queue,
        }
    }

    /// Opens the fastest adapter, without a window. wgpu's `WGPU_BACKEND` and `WGPU_POWER_PREF` are obeyed.
    pub fn headless() -> Result<Self, Error> {
        Self::on_adapter(&Self::find_adapter(&Self::instance(), None)?)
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

    pub(crate) fn instance() -> wgpu::Instance {
        wgpu::Instance::new(with_required_flags(
            wgpu::InstanceDescriptor::new_without_display_handle_from_env(),
        ))
    }

    /// The fastest adapter, among those that can draw to the surface if there is one.
    pub(crate) fn find_adapter(
        instance: &wgpu::Instance,
        compatible_surface: Option<&wgpu::Surface>,
    ) -> Result<wgpu::Adapter, Error> {
        let power_preference =
            wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options =
            wgpu::RequestAdapterOptions { power_preference, compatible_surface, ..Default::default() };
        pollster::block_on(instance.request_adapter(&options)).map_err(Error::NoAdapter)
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

    /// Whether wgpu finds nothing invalid in `attempt`.
    pub(crate) fn accepts(&self, attempt: impl FnOnce()) -> bool {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        attempt();
        pollster::block_on(scope.pop()).is_none()
    }

    /// Refuses `what`, which was made on `other`, unless that is this device.
    pub(crate) fn check_same(&self, other: &Self, what: &'static str) -> Result<(), Error> {
        // wgpu compares devices by a number that each instance counts from zero. But only one and the same
        // device shares its error scopes, so a mistake on `other` tells them apart.
        let invalid = wgpu::BufferDescriptor {
            label: None,
            size: 0,
            usage: wgpu::BufferUsages::empty(),
            mapped_at_creation: false,
        };
        let others_caught_nothing = other.accepts(|| {
            self.accepts(|| drop(other.device.create_buffer(&invalid)));
        });
        if others_caught_nothing { Ok(()) } else { Err(Error::OtherDevice(what)) }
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
        let bindable = match usage.contains(wgpu::BufferUsages::STORAGE) {
            true => self.device.limits().max_storage_buffer_binding_size,
            false => u64::MAX,
        };
        self.largest_size.min(bindable).min(addressable_bytes(self.backend)) & !15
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
}

/// In bytes. Metal's shaders check their bounds in 32 bits. Elsewhere, offsets in shaders and draws are
/// 32-bit counts of items no smaller than two bytes.
fn addressable_bytes(backend: wgpu::Backend) -> u64 {
    if backend == wgpu::Backend::Metal { u32::MAX.into() } else { 1 << 33 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metals_buffers_end_below_four_gibibytes() {
        let mut gpu = Gpu::headless().unwrap();
        (gpu.backend, gpu.largest_size) = (wgpu::Backend::Metal, u64::MAX);
        let refused = gpu.buffer("test", 1 << 32, wgpu::BufferUsages::VERTEX);
        assert!(matches!(refused, Err(Error::Limit { limit: 0xffff_fff0, .. })));
    }

    #[test]
    fn indirect_calls_are_validated_whatever_the_flags_were() {
        let flags = with_required_flags(wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        assert_eq!(flags.flags, wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL);
    }
}
