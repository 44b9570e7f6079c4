//! Finding out what a caller's texture view shows, which wgpu does not tell.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use wgpu::TextureFormat;

use super::attachments::color_attachment;
use super::{Output, Viewport};
use crate::{Error, Gpu};

/// A view that the last pass can write.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub view: wgpu::TextureView,
    /// The view's own, which may differ from its texture's in being sRGB.
    pub format: TextureFormat,
    /// Of the mip that it shows.
    pub size: [u32; 2],
}

/// Where a view's picture goes, and in which form.
#[derive(Debug)]
pub(super) struct Destination {
    pub target: Target,
    pub viewport: Viewport,
    pub output: Output,
    pub transparent: bool,
}

/// Remembers the last view's format and size by its hash, so as not to keep its texture alive.
#[derive(Debug, Default)]
pub(super) struct TargetInspector(Option<(u64, TextureFormat, [u32; 2])>);

impl TargetInspector {
    pub fn inspect(&mut self, gpu: &Gpu, view: &wgpu::TextureView) -> Result<Target, Error> {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(view);
        let (format, size) = match self.0 {
            Some((known, format, size)) if known == hash => (format, size),
            last => format_and_size(gpu, view, last.map(|it| it.1))?,
        };
        self.0 = Some((hash, format, size));
        Ok(Target { view: view.clone(), format, size })
    }
}

/// Tries what the view could be, the `likely` format first.
fn format_and_size(
    gpu: &Gpu,
    view: &wgpu::TextureView,
    likely: Option<TextureFormat>,
) -> Result<(TextureFormat, [u32; 2]), Error> {
    let (texture, own) = (view.texture(), view.texture().format());
    let holds_color = matches!(own.sample_type(None, None), Some(wgpu::TextureSampleType::Float { .. }));
    if !holds_color
        || texture.sample_count() > 1
        || !texture.usage().contains(wgpu::TextureUsages::RENDER_ATTACHMENT)
    {
        return Err(Error::BadTarget(own));
    }
    let twin = if own.is_srgb() { own.remove_srgb_suffix() } else { own.add_srgb_suffix() };
    let formats = if likely == Some(twin) { [twin, own] } else { [own, twin] };
    let sizes = (0..texture.mip_level_count())
        .map(|mip| [texture.width(), texture.height()].map(|it| (it >> mip).max(1)));
    let mut candidates = sizes.flat_map(|size| formats.map(|format| (format, size)));
    candidates.find(|&(format, size)| can_draw(gpu, view, format, size)).ok_or(Error::BadView)
}

/// Records a pass that is valid only if the view has this format and at least this size, and drops it.
fn can_draw(gpu: &Gpu, view: &wgpu::TextureView, format: TextureFormat, [width, height]: [u32; 2]) -> bool {
    gpu.accepts(|| {
        let bundle = gpu.device.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
            color_formats: &[Some(format)],
            sample_count: 1,
            ..Default::default()
        });
        let mut encoder = gpu.encoder();
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[color_attachment(view, Default::default())],
            ..Default::default()
        });
        pass.set_scissor_rect(0, 0, width, height);
        pass.execute_bundles([&bundle.finish(&Default::default())]);
        drop(pass);
        encoder.finish();
    })
}
