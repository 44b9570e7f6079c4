//! A model as the look measure takes it.

use glam::DAffine3;
use rayon::prelude::*;
use wsg_formats::OptionalIndex;
use wsg_geometry::{Chain, Geometry, LevelOptions};
use wsg_look::{Judgement, Level, Material, Mesh, Texture};

use crate::bake::Request;
use crate::bake::textures::BakedTextures;
use crate::output_format::OutputFormat;
use crate::texture::{self, Encoded, Footprint};
use crate::{Far, Model, Settings, TextureSize, Textures};

/// Levels are judged with textures of at most this side. A finer mip would only be blurred away.
const JUDGED_SIDE: u32 = 256;
/// Far levels are cast from textures that give each triangle about this many texels, and have one of these sides.
const CAST_TEXELS_PER_TRIANGLE: usize = 24;
const CAST_SIDES: [u32; 3] = [JUDGED_SIDE, 512, 1024];

/// A model's materials, and small copies of its textures.
#[derive(Default)]
pub(in crate::bake) struct Appearance {
    /// Their slots are indices in `textures`.
    materials: Vec<crate::Material>,
    textures: Vec<Texture>,
}

impl Appearance {
    /// With the textures as large as any stage reads them. It is empty if the settings ask for no pictures.
    pub fn new(model: &Model, baked: &BakedTextures, request: &Request) -> Self {
        let settings = request.settings.for_file();
        let far = settings.far.unwrap_or_default();
        if !settings.measures_looks() && settings.triangles.is_none() && matches!(far, Far::Auto | Far::Off) {
            return Self::default();
        }
        match request.format {
            // The small mips spare decoding each image again.
            OutputFormat::Blob => {
                let largest_side = if far == Far::Off { JUDGED_SIDE } else { cast_side(model) };
                let textures = baked.encoded.par_iter().map(|it| small_copy(&it.1, largest_side)).collect();
                Self::renumbered(&baked.materials, textures)
            }
            OutputFormat::Glb => Self::of_images(model, request, cast_side(model)),
        }
    }

    /// A `.glb` passes a damaged image on as it is, so here it only counts as absent.
    fn of_images(model: &Model, request: &Request, largest_side: u32) -> Self {
        let mut materials = model.materials.clone();
        let max_texture_size = Some(TextureSize(largest_side));
        let settings = Settings { textures: Some(Textures::Rgba), max_texture_size, ..Settings::default() };
        let usages = texture::plan(&mut materials);
        let footprints = Footprint::of_each(model, &materials, usages.len());
        let texture = |(usage, footprint): (texture::Usage, &Footprint)| {
            small_copy(
                &request.textures.encode(&model.images[usage.image], usage, footprint, &settings).ok()?,
                largest_side,
            )
        };
        let textures = usages.into_par_iter().zip(&footprints).map(texture).collect();
        Self::renumbered(&materials, textures)
    }

    fn renumbered(materials: &[crate::Material], textures: Vec<Option<Texture>>) -> Self {
        let mut next = 0..;
        let indices: Vec<OptionalIndex> =
            textures.iter().map(|texture| texture.as_ref().and_then(|_| next.next()).into()).collect();
        let renumbered = |mut material: crate::Material| {
            for slot in material.slots_mut() {
                slot.texture = slot.texture.get().map_or(OptionalIndex::NONE, |old| indices[old]);
            }
            material
        };
        Self {
            materials: materials.iter().cloned().map(renumbered).collect(),
            textures: textures.into_iter().flatten().collect(),
        }
    }

    /// Enough to tell what hides what.
    pub fn untextured(model: &Model) -> Self {
        Self { materials: model.materials.clone(), textures: Vec::new() }
    }

    /// Draws each mesh's level 0 and `chains`, in the poses of `options`.
    pub fn judge(&self, model: &Model, chains: &[Chain], options: &[LevelOptions]) -> Judgement {
        let textures = self.textures.iter().map(|texture| texture.limited_to(JUDGED_SIDE)).collect();
        let judged = Self { materials: self.materials.clone(), textures };
        judged.with_meshes(model, chains, options, model.instances_by_mesh(), Judgement::new)
    }

    /// Hands `read` the model's meshes, each at its `placements`. Those that `chains` does not reach have only level 0.
    pub fn with_meshes<T>(
        &self,
        model: &Model,
        chains: &[Chain],
        options: &[LevelOptions],
        placements: Vec<Vec<DAffine3>>,
        read: impl FnOnce(&[Mesh]) -> T,
    ) -> T {
        let (textures, samplers) = (&self.textures, &model.samplers);
        let material = |it: &crate::Material| {
            Material::new(&it.record, textures, samplers).with_clearcoat(
                it.clearcoat.as_ref(),
                textures,
                samplers,
            )
        };
        let (materials, default): (Vec<_>, _) =
            (self.materials.iter().map(material).collect(), Material::default());
        let meshes = model.meshes.iter().zip(options).zip(placements).enumerate();
        let meshes = meshes.map(|(index, ((mesh, options), placements))| {
            let later = chains.get(index).into_iter().flat_map(|chain| &chain.levels);
            let later = later.map(|level| (&level.primitives, level.switch_error));
            let levels = std::iter::once((&mesh.primitives, 0.0)).chain(later).enumerate();
            let levels = levels.map(|(index, (primitives, error)): (usize, (&Vec<Geometry>, f32))| {
                let indices = mesh.source_of_level(index).materials.iter();
                let materials =
                    indices.map(|index| index.map_or(&default, |index| &materials[index as usize]));
                Level::new(primitives.iter().zip(materials).collect(), error)
            });
            let mut mesh = Mesh::new(levels.collect(), placements);
            mesh.poses = &options.poses;
            mesh
        });
        read(&meshes.collect::<Vec<_>>())
    }
}

fn cast_side(model: &Model) -> u32 {
    let triangles: usize = model.meshes.iter().map(crate::Mesh::triangle_count).sum();
    let textured =
        model.materials.iter().filter(|it| it.slots().any(|slot| slot.texture.get().is_some())).count();
    // Proxies stop growing with the source at about this many triangles.
    let texels = CAST_TEXELS_PER_TRIANGLE * triangles.min(50_000) / textured.max(1);
    CAST_SIDES.into_iter().rfind(|side| (side * side) as usize <= texels).unwrap_or(CAST_SIDES[0])
}

fn small_copy(encoded: &Encoded, largest_side: u32) -> Option<Texture> {
    let size_of = |mip: usize| encoded.size.map(|side| (side >> mip).max(1));
    let mips = encoded.mips.iter().enumerate().map(|(mip, bytes)| (size_of(mip), &bytes[..]));
    texture::for_pictures(encoded.format, mips, largest_side)
}
