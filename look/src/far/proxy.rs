//! One proxy: a surface with an atlas that is cast for one size on screen, and what pictures say of it.

use glam::DAffine3;
use wsg_geometry::Geometry;

use super::atlas::Atlas;
use super::cast::cast;
use super::judge::{Assessment, FarJudge};
use super::maps::{Content, Maps};
use super::merge::exposures;
use super::scan::Scan;
use super::source::{MaterialFeatures, Source};
use super::texels::TexelBlock;
use crate::draw::{Draw, Material};

/// The distance between a scan's samples, in pixels: the least, and the most, which saves time on large pictures.
const SPACING_RANGE: [f64; 2] = [0.6, 0.9];
/// Within that range, a scan has this many samples across.
const SAMPLES_ACROSS: f64 = 200.0;
/// What a texel is multiplied by, one after another, until an atlas is low enough.
const TEXEL_GROWTHS: [f32; 5] = [1.0, 1.5, 2.0, 3.0, 4.0];
/// In the layout with 16-bit fields and tangents.
const BYTES_PER_VERTEX: usize = 20;

pub(super) struct Proxy {
    /// Its UVs count the texels of its own texel block.
    pub geometry: Geometry,
    pub block: TexelBlock,
    pub error: f64,
    pub assessment: Assessment,
    /// It would have been too high for a texture, so it is likely to leave no room for finer ones.
    pub has_grown_texels: bool,
    /// The texels of all its mips and textures.
    texel_count: usize,
}

/// What it takes to make and judge proxies that come in at about `pixel`.
pub(super) struct ScanSet {
    pub pixel: f64,
    pub scans: Vec<Scan>,
    pub judge: FarJudge,
}

/// A material that only says which faces are culled.
pub(super) fn bare_material(features: &MaterialFeatures) -> Material<'static> {
    let flags = if features.is_double_sided { wsg_formats::Material::DOUBLE_SIDED } else { 0 };
    Material::new(&wsg_formats::Material { flags, ..Default::default() }, &[], &[])
}

impl ScanSet {
    pub fn new(source: &Source, pixel: f64) -> Self {
        let stand_in = source.stand_in(pixel);
        let scans = source.scans(
            &stand_in,
            (source.diameter / SAMPLES_ACROSS).clamp(pixel * SPACING_RANGE[0], pixel * SPACING_RANGE[1]),
        );
        Self { pixel, scans, judge: FarJudge::new(source, stand_in, pixel) }
    }
}

impl Proxy {
    /// `texel` is a length, and grows if its texel block, which has this `width`, would be higher than `most_rows`.
    /// Gives none if that does not help, or if it shows nothing.
    pub fn new(
        surface: &Geometry,
        scan_set: &ScanSet,
        features: &MaterialFeatures,
        texel: f64,
        [width, most_rows]: [usize; 2],
    ) -> Option<Self> {
        let bare = bare_material(features);
        let exposures = exposures(surface, &bare);
        let atlas_at =
            |growth: f32| (Atlas::new(surface, &exposures, texel as f32 * growth, width), growth > 1.0);
        let (atlas, has_grown_texels) =
            TEXEL_GROWTHS.into_iter().map(atlas_at).find(|(atlas, _)| atlas.size[1] <= most_rows)?;
        let geometry = atlas.geometry.clone();
        let (block, error) = cast(atlas, &scan_set.scans, &bare, features.is_masked)?;
        let maps = Maps::new(&[&block], features, Content::Normal);
        let mapped = with_final_uvs(geometry.clone(), 0, maps.size);
        let assessment = maps.with_material(|material| {
            let draws = [Draw { geometry: &mapped, material, world_from_mesh: DAffine3::IDENTITY }];
            scan_set.judge.judge_mesh(&draws)
        });
        Some(Self { geometry, block, error, assessment, has_grown_texels, texel_count: maps.texel_count() })
    }

    pub fn triangle_count(&self) -> usize {
        self.geometry.triangle_count()
    }

    pub fn geometry_bytes(&self) -> usize {
        let index_size = if self.geometry.positions.len() > usize::from(u16::MAX) { 4 } else { 2 };
        self.geometry.positions.len() * BYTES_PER_VERTEX + self.geometry.indices.len() * index_size
    }

    pub fn bytes(&self, bytes_per_texel: usize) -> usize {
        self.geometry_bytes() + self.texel_count * bytes_per_texel
    }
}

/// For a texel block that starts in row `top` of textures of this `size`.
pub(super) fn with_final_uvs(mut geometry: Geometry, top: usize, size: [u32; 2]) -> Geometry {
    for [u, v] in geometry.uv0.iter_mut().flatten() {
        (*u, *v) = (*u / size[0] as f32, (*v + top as f32) / size[1] as f32);
    }
    geometry
}
