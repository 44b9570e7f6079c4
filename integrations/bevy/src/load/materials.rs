//! Materials as Bevy's `StandardMaterial`.

use bevy::asset::LoadContext;
use bevy::math::Affine2;
use bevy::mesh::UvChannel;
use bevy::prelude::*;
use bevy::render::render_resource::Face;
use wsg_formats::{self as wsg, Blob, TextureSlot};

use super::LoadError;
use super::textures::{Images, Role};

/// The blob's material `index`, or glTF's default material for none. Warns of what Bevy cannot show.
pub(super) async fn material(
    blob: &Blob<&[u8]>,
    index: Option<usize>,
    images: &mut Images<'_>,
    context: &mut LoadContext<'_>,
) -> Result<StandardMaterial, LoadError> {
    let record = index.map(|index| blob.materials()[index]).unwrap_or_default();
    let coat = index.and_then(|index| blob.clearcoat(index)).copied().unwrap_or_default();
    let is_double_sided = record.flags & wsg::Material::DOUBLE_SIDED != 0;
    let mut transforms = record
        .slots()
        .into_iter()
        .chain(coat.slots())
        .filter(|slot| slot.texture.get().is_some())
        .map(uv_transform);
    let first_transform = transforms.next().unwrap_or_default();
    let name = blob.name(record.name);
    if transforms.any(|transform| transform != first_transform) {
        warn!(
            "{}: Bevy gives all textures of the material {name:?} the UV transform of its first",
            context.path()
        );
    }
    if [record.normal_scale, coat.normal_scale, record.occlusion_strength] != [1.0; 3] {
        warn!("{}: Bevy has no normal scale or occlusion strength for the material {name:?}", context.path());
    }
    let material = StandardMaterial {
        base_color: LinearRgba::from_f32_array(record.base_color).into(),
        base_color_channel: channel(&record.base_color_texture),
        base_color_texture: images.of_slot(&record.base_color_texture, Role::Other, context).await?,
        emissive: LinearRgba::from_vec3(Vec3::from(record.emissive) * record.emissive_strength),
        emissive_channel: channel(&record.emissive_texture),
        emissive_texture: images.of_slot(&record.emissive_texture, Role::Other, context).await?,
        perceptual_roughness: record.roughness,
        metallic: record.metallic,
        metallic_roughness_channel: channel(&record.metallic_roughness_texture),
        metallic_roughness_texture: images
            .of_slot(&record.metallic_roughness_texture, Role::Other, context)
            .await?,
        normal_map_channel: channel(&record.normal_texture),
        normal_map_texture: images.of_slot(&record.normal_texture, Role::Normals, context).await?,
        occlusion_channel: channel(&record.occlusion_texture),
        occlusion_texture: images.of_slot(&record.occlusion_texture, Role::Other, context).await?,
        clearcoat: coat.factor,
        clearcoat_perceptual_roughness: coat.roughness,
        double_sided: is_double_sided,
        cull_mode: (!is_double_sided).then_some(Face::Back),
        unlit: record.flags & wsg::Material::UNLIT != 0,
        alpha_mode: match record.alpha_mode {
            wsg::AlphaMode::Opaque => AlphaMode::Opaque,
            wsg::AlphaMode::Mask => AlphaMode::Mask(record.alpha_cutoff),
            wsg::AlphaMode::Blend => AlphaMode::Blend,
        },
        uv_transform: first_transform,
        ..default()
    };
    #[cfg(feature = "clearcoat-textures")]
    let material = with_coat_textures(material, &coat, images, context).await?;
    Ok(material)
}

#[cfg(feature = "clearcoat-textures")]
async fn with_coat_textures(
    mut material: StandardMaterial,
    coat: &wsg::Clearcoat,
    images: &mut Images<'_>,
    context: &mut LoadContext<'_>,
) -> Result<StandardMaterial, LoadError> {
    [material.clearcoat_channel, material.clearcoat_roughness_channel, material.clearcoat_normal_channel] =
        coat.slots().map(channel);
    material.clearcoat_texture = images.of_slot(&coat.factor_texture, Role::Other, context).await?;
    material.clearcoat_roughness_texture =
        images.of_slot(&coat.roughness_texture, Role::Other, context).await?;
    // Bevy takes the number of a normal map's channels from the base's alone.
    if material.normal_map_texture.is_some() {
        material.clearcoat_normal_texture =
            images.of_slot(&coat.normal_texture, Role::Normals, context).await?;
    } else if coat.normal_texture.texture.get().is_some() {
        warn!("{}: a clearcoat's normal map is left out, as its material has none", context.path());
    }
    Ok(material)
}

fn channel(slot: &TextureSlot) -> UvChannel {
    if slot.uv_set == 0 { UvChannel::Uv0 } else { UvChannel::Uv1 }
}

fn uv_transform(slot: &TextureSlot) -> Affine2 {
    Affine2::from_scale_angle_translation(slot.scale.into(), -slot.rotation, slot.offset.into())
}
