//! Textures and samplers from a blob's records.

use wsg_formats::{Blob, Bulk, Filter, Mip, MipFilter, Sampler, Texture, TextureFormat, Wrap};

use super::{Pace, Upload};
use crate::{Error, Gpu};

/// Uploads one of `blob`'s textures with its mips, straight from the blob's bytes.
/// On a device without `TEXTURE_COMPRESSION_BC`, compressed ones are expanded to RGBA first.
pub fn upload_texture<B: AsRef<[u8]>>(
    gpu: &Gpu,
    blob: &Blob<B>,
    texture: &Texture,
) -> Result<wgpu::Texture, Error> {
    Error::check_range(
        "texture's offset or size",
        texture.texel_range().end <= blob.bulk_size(Bulk::Texels),
    )?;
    let texels = blob.read(Bulk::Texels, texture.texel_range())?;
    let texture = upload_mips(&mut Upload::new(gpu, Pace::Urgent), texture, &texels)?;
    // Lets the copy start, and its staging memory be reused, while the next texture is read.
    gpu.queue.submit([]);
    Ok(texture)
}

/// `texels` are its own, from its first mip on.
pub(crate) fn upload_mips(
    upload: &mut Upload,
    record: &Texture,
    texels: &[u8],
) -> Result<wgpu::Texture, Error> {
    let gpu = upload.gpu;
    let expand = record.format.block_side() > 1
        && !gpu.device.features().contains(wgpu::Features::TEXTURE_COMPRESSION_BC);
    let linear = match record.format {
        TextureFormat::Bc7 | TextureFormat::Bc7Srgb if !expand => wgpu::TextureFormat::Bc7RgbaUnorm,
        TextureFormat::Bc5 if !expand => wgpu::TextureFormat::Bc5RgUnorm,
        _ => wgpu::TextureFormat::Rgba8Unorm,
    };
    let format = if record.format.is_srgb() { linear.add_srgb_suffix() } else { linear };
    let texture =
        gpu.texture("texels along a texture's side", format, [record.width, record.height], |it| {
            it.mip_level_count = record.mip_count;
            it.usage |= wgpu::TextureUsages::COPY_DST;
        })?;
    let growth = if expand { 4 } else { 1 };
    for (mip, mip_level) in (Texture { offset: 0, ..*record }).mips().zip(0..) {
        let rows = (upload.piece_bytes() / growth / mip.bytes_per_row as usize).max(1);
        let tops = (0..).step_by(rows * record.format.block_side() as usize);
        for (band, top) in texels[mip.range.clone()].chunks(rows * mip.bytes_per_row as usize).zip(tops) {
            let expanded = expand.then(|| expand_blocks(record.format, &mip, band));
            // A row of blocks becomes four rows of texels, each of the same length.
            upload.write_rows(
                &texture,
                mip_level,
                top,
                expanded.as_deref().unwrap_or(band),
                mip.bytes_per_row,
            )?;
        }
    }
    Ok(texture)
}

/// RGBA rows that cover whole rows of the mip's blocks.
fn expand_blocks(format: TextureFormat, mip: &Mip, blocks: &[u8]) -> Vec<u8> {
    let across = mip.width.div_ceil(4) as usize;
    let pitch = across * 16;
    let mut rgba = vec![0; blocks.len() * 4];
    for (index, block) in blocks.chunks_exact(16).enumerate() {
        let corner = &mut rgba[index / across * 4 * pitch + index % across * 16..];
        if format == TextureFormat::Bc5 {
            let mut pairs = [[0; 2]; 16];
            bcdec_rs::bc5(block, pairs.as_flattened_mut(), 8, false);
            for (texel, [red, green]) in pairs.into_iter().enumerate() {
                corner[texel / 4 * pitch + texel % 4 * 4..][..4].copy_from_slice(&[red, green, 0, 255]);
            }
        } else {
            bcdec_rs::bc7(block, corner, pitch);
        }
    }
    rgba
}

/// The sampler that a record describes; anisotropic where all its filters are linear.
pub fn create_sampler(gpu: &Gpu, sampler: &Sampler) -> wgpu::Sampler {
    let wrap = |wrap| match wrap {
        Wrap::Repeat => wgpu::AddressMode::Repeat,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
    };
    let filter = |filter| match filter {
        Filter::Nearest => wgpu::FilterMode::Nearest,
        Filter::Linear => wgpu::FilterMode::Linear,
    };
    let blends_mips = sampler.mip_filter == MipFilter::Linear;
    let smooth = blends_mips && sampler.min_filter == Filter::Linear && sampler.mag_filter == Filter::Linear;
    // Software rasterisers filter anisotropically at a great cost, and each in its own way.
    let hardware = gpu.device.adapter_info().device_type != wgpu::DeviceType::Cpu;
    gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wrap(sampler.wrap_u),
        address_mode_v: wrap(sampler.wrap_v),
        mag_filter: filter(sampler.mag_filter),
        min_filter: filter(sampler.min_filter),
        mipmap_filter: if blends_mips {
            wgpu::MipmapFilterMode::Linear
        } else {
            wgpu::MipmapFilterMode::Nearest
        },
        // Just above zero, so that the minification filter still applies.
        lod_max_clamp: if sampler.mip_filter == MipFilter::Off { 0.25 } else { 32.0 },
        anisotropy_clamp: if smooth && hardware { 8 } else { 1 },
        ..Default::default()
    })
}
