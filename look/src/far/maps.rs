//! A far level's material, and its textures in bytes.

use glam::Vec3;
use wide::f32x4;
use wsg_formats::{AlphaMode, Clearcoat, TextureSlot};

use super::source::MaterialFeatures;
use super::surfel::Texel;
use super::texels::TexelBlock;
use crate::color::srgb8_from_linear;
use crate::draw::{Material, Texture};
use crate::lanes::{from_xyz, greater, lesser, saturate, with_w, xyz};

/// A colour or a factor that varies by no more than this needs no texture. Colours are compared after gamma.
const EVEN_RANGE: f32 = 0.03;
/// An occlusion that stays above this is none.
const LIGHTEST_OCCLUSION: f32 = 0.97;
/// Emission and clearcoat below this are none.
const FAINTEST: f32 = 0.004;
/// The most that the brightest texel emits over the dimmest material, which eight bits must still show.
const EMISSION_RANGE: f32 = 256.0;

/// The material of a group's proxies or of its impostor.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Maps {
    /// Its slots point into `textures`.
    pub material: wsg_formats::Material,
    /// Its slots point into `textures`, and its `material` is unset.
    pub clearcoat: Option<Clearcoat>,
    /// The width and height of every texture: multiples of 4.
    pub size: [u32; 2],
    /// What each holds, and its mips as RGBA bytes, largest first.
    pub textures: Vec<(Content, Vec<Vec<u8>>)>,
}

/// What a texture of [`Maps`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// sRGB colour, and alpha if the material is masked.
    BaseColor,
    /// sRGB light.
    Emission,
    /// x and y in tangent space.
    Normal,
    /// An impostor's normal, and its height in alpha.
    NormalAndHeight,
    /// Occlusion, roughness and metalness.
    Finish,
    /// The amount of clearcoat.
    Clearcoat,
}

impl Content {
    /// Whether its colour channels are sRGB-encoded.
    pub fn is_srgb(self) -> bool {
        matches!(self, Self::BaseColor | Self::Emission)
    }
}

impl std::fmt::Display for Content {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::BaseColor => "base colour",
            Self::Emission => "emission",
            Self::Normal => "normal",
            Self::NormalAndHeight => "normal and height",
            Self::Finish => "occlusion, roughness and metalness",
            Self::Clearcoat => "clearcoat",
        })
    }
}

fn bytes(lanes: f32x4) -> [u8; 4] {
    (saturate(lanes) * 255.0 + 0.5).fast_trunc_int().to_array().map(|byte| byte as u8)
}

fn srgb_bytes(lanes: f32x4) -> [u8; 4] {
    let [red, green, blue, _] = lanes.to_array();
    [srgb8_from_linear(red), srgb8_from_linear(green), srgb8_from_linear(blue), bytes(lanes)[3]]
}

/// What a material needs for some blocks, before any texel is encoded.
struct Layout {
    material: wsg_formats::Material,
    clearcoat: Option<Clearcoat>,
    contents: Vec<Content>,
    /// The light that a white texel of emission stands for.
    emission_strength: f32,
}

impl Layout {
    fn new(blocks: &[&TexelBlock], features: &MaterialFeatures, normals: Content) -> Self {
        let range = |lanes: fn(&Texel) -> f32x4| {
            let values = blocks.iter().flat_map(|block| &block.range).map(lanes);
            let start = [f32x4::splat(f32::INFINITY), f32x4::ZERO];
            values.fold(start, |[low, high], value| [lesser(value, low), greater(value, high)])
        };
        let is_even =
            |[low, high]: [f32x4; 2]| with_w(high - low, 0.0).simd_le(f32x4::splat(EVEN_RANGE)).all();
        let mut contents = Vec::new();
        let mut add = |content: Content| {
            contents.push(content);
            TextureSlot { texture: (contents.len() as u32 - 1).into(), ..TextureSlot::default() }
        };

        let mut material = wsg_formats::Material::default();
        let is_masked = features.is_masked || normals == Content::NormalAndHeight;
        material.alpha_mode = if is_masked { AlphaMode::Mask } else { AlphaMode::Opaque };
        material.flags |= if features.is_double_sided { wsg_formats::Material::DOUBLE_SIDED } else { 0 };
        material.flags |= if features.is_unlit { wsg_formats::Material::UNLIT } else { 0 };
        match range(|texel| saturate(texel.color)) {
            [low, high] if !is_masked && is_even([low.sqrt(), high.sqrt()]) => {
                material.base_color = with_w((low + high) * 0.5, 1.0).to_array();
            }
            _ => material.base_color_texture = add(Content::BaseColor),
        }
        if features.is_unlit && normals == Content::Normal {
            return Self { material, clearcoat: None, contents, emission_strength: 0.0 };
        }
        material.normal_texture = add(normals);

        let finish @ [low, high] = range(|texel| saturate(texel.finish));
        let is_occluded = low.to_array()[0] < LIGHTEST_OCCLUSION;
        if is_even(finish) && !is_occluded {
            [_, material.roughness, material.metallic, _] = ((low + high) * 0.5).to_array();
        } else {
            material.metallic_roughness_texture = add(Content::Finish);
            material.occlusion_texture =
                if is_occluded { material.metallic_roughness_texture } else { TextureSlot::default() };
        }

        let [_, strongest] = range(|texel| texel.emission);
        let dimmest = features.emission.map_or(1.0, |[dimmest, _]| dimmest);
        let strength = xyz(strongest).max_element().min(EMISSION_RANGE * dimmest.max(1.0));
        if strength > FAINTEST {
            (material.emissive, material.emissive_strength) = ([strength.min(1.0); 3], strength.max(1.0));
            material.emissive_texture = add(Content::Emission);
        }
        let clearcoat = (strongest.to_array()[3] > FAINTEST).then(|| Clearcoat {
            factor: 1.0,
            roughness: features.coat_roughness.clamp(0.0, 1.0),
            factor_texture: add(Content::Clearcoat),
            normal_texture: material.normal_texture,
            ..Clearcoat::default()
        });
        Self { material, clearcoat, contents, emission_strength: strength }
    }

    /// Appends the RGBA bytes of `texels` in the texture for `content`.
    fn encode(&self, content: Content, texels: &[Texel], rgba: &mut Vec<[u8; 4]>) {
        let upright =
            |normal| from_xyz(xyz(normal).max(Vec3::NEG_ONE.with_z(0.0)).normalize_or(Vec3::Z).into());
        let (texels, opaque) = (texels.iter(), |lanes| with_w(lanes, 1.0));
        match content {
            Content::BaseColor => rgba.extend(texels.map(|it| srgb_bytes(it.color))),
            Content::Emission => {
                rgba.extend(texels.map(|it| srgb_bytes(opaque(it.emission / self.emission_strength))));
            }
            Content::Normal => rgba.extend(texels.map(|it| bytes(upright(it.normal) * 0.5 + 0.5))),
            Content::NormalAndHeight => rgba.extend(texels.map(|it| bytes(it.normal * 0.5 + 0.5))),
            Content::Finish => rgba.extend(texels.map(|it| bytes(opaque(it.finish)))),
            Content::Clearcoat => {
                rgba.extend(texels.map(|it| bytes(opaque(f32x4::splat(it.emission.to_array()[3])))));
            }
        }
    }
}

impl Maps {
    /// For `blocks` of one width, each below the one before. `normals` says which kind they hold.
    pub(super) fn new(blocks: &[&TexelBlock], features: &MaterialFeatures, normals: Content) -> Self {
        let layout = Layout::new(blocks, features, normals);
        let texture = |&content: &Content| {
            let mip = |mip: usize| {
                let mut rgba = Vec::new();
                blocks.iter().for_each(|block| layout.encode(content, &block.mips[mip], &mut rgba));
                rgba.into_flattened()
            };
            (content, (0..blocks[0].mips.len()).map(mip).collect())
        };
        Self {
            material: layout.material,
            clearcoat: layout.clearcoat,
            size: [blocks[0].size[0], blocks.iter().map(|block| block.size[1]).sum()].map(|side| side as u32),
            textures: layout.contents.iter().map(texture).collect(),
        }
    }

    /// The [`texel_count`](Self::texel_count) that [`new`](Self::new) would give, without its work.
    pub(super) fn texel_count_of(
        blocks: &[&TexelBlock],
        features: &MaterialFeatures,
        normals: Content,
    ) -> usize {
        let texels: usize = blocks.iter().flat_map(|block| &block.mips).map(Vec::len).sum();
        texels * Layout::new(blocks, features, normals).contents.len()
    }

    /// The texels of all mips of all textures.
    pub(super) fn texel_count(&self) -> usize {
        self.textures.iter().flat_map(|(_, mips)| mips).map(|mip| mip.len() / 4).sum()
    }

    /// Hands `read` the material as the rasteriser takes it.
    pub(super) fn with_material<T>(&self, read: impl FnOnce(&Material) -> T) -> T {
        let texture = |(content, mips): &(Content, Vec<Vec<u8>>)| {
            let sizes = (0..).map(|mip| self.size.map(|side| side >> mip));
            Texture::new(sizes.zip(mips.iter().cloned()), content.is_srgb())
        };
        let textures: Vec<Texture> = self.textures.iter().filter_map(texture).collect();
        let material = Material::new(&self.material, &textures, &[]);
        read(&material.with_clearcoat(self.clearcoat.as_ref(), &textures, &[]).as_cast())
    }
}
