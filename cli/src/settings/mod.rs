//! What to bake: settings in layers, from `wsg.toml`'s defaults through its overrides to the flags.

mod config;
mod values;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use globset::GlobMatcher;
use serde::Deserialize;
use wsg_geometry::{LevelOptions, MaxError, Shading, Targets};

pub(crate) use config::ConfigCache;
pub use values::{
    ByteSize, Clusters, CreaseAngle, Far, Length, Levels, LodBias, LodStyle, Ratio, Ratios, TextureLoss,
    TextureQuality, TextureSize, Textures, TriangleCounts, ValueError,
};

use crate::Error;
use crate::error::{Fallible, fail};

const DEFAULT_RATIO: f32 = 0.5;
/// In decibels.
const DEFAULT_TEXTURE_LOSS: f32 = 1.95;
const DEFAULT_CREASE_DEGREES: f32 = 40.0;

/// How to bake. The default follows the nearest `wsg.toml`, if there is one.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Wins over `wsg.toml` wherever it is set.
    pub settings: Settings,
    /// Which `wsg.toml` to follow.
    pub config: ConfigSource,
    /// The folder under which a model may refer to files outside its own. By default, the working folder
    /// if it holds the model.
    pub asset_root: Option<PathBuf>,
    /// Makes warnings fail.
    pub strict: bool,
}

/// Where `wsg.toml` comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConfigSource {
    /// The first one in the model's folder or above it.
    #[default]
    Nearest,
    /// This file.
    File(PathBuf),
    /// None is read.
    None,
}

/// One layer of settings. A field that is `None` is left to the layers below.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    /// How many levels, level 0 included. Default: `auto`.
    pub levels: Option<Levels>,
    /// The share of triangles kept at each step. Default: 0.5.
    pub ratio: Option<Ratio>,
    /// Shares of level 0 for levels 1 and up. Excludes `levels` and `ratio`.
    pub ratios: Option<Ratios>,
    /// The triangles of the whole model at levels 1 and up, instances counted. Excludes `levels`, `ratio` and `ratios`.
    pub triangles: Option<TriangleCounts>,
    /// Measures switch errors from pictures, and not from distances. Default: true.
    pub looks: Option<bool>,
    /// Multiplies the switch errors: above 1, levels come in further away. Default: 1.
    pub lod_bias: Option<LodBias>,
    /// Which far levels the model gets. For a mesh, `off` keeps it out of them. Default: `auto`.
    pub far: Option<Far>,
    /// Which meshes get levels within themselves. Default: `auto`.
    pub clusters: Option<Clusters>,
    /// Ends the chain before its error passes this.
    pub max_error: Option<Length>,
    /// Pins every open border.
    pub lock_borders: Option<bool>,
    /// Merges nodes, meshes and OBJ groups named `name_LOD0`, `name_LOD1`.. into one mesh. Default: true.
    pub levels_by_name: Option<bool>,
    /// Packs vertices into 16-bit fields.
    pub quantize: Option<bool>,
    /// Where OBJ, PLY or STL have no normals, edges sharper than this stay hard. Default: 40 degrees.
    pub crease_angle: Option<CreaseAngle>,
    /// How textures are stored. Default: `bc`.
    pub textures: Option<Textures>,
    /// How hard BC7 is searched. Default: `fast`.
    pub texture_quality: Option<TextureQuality>,
    /// Larger textures are scaled down to this many texels a side.
    pub max_texture_size: Option<TextureSize>,
    /// Stores each distinct texture once, in a file beside the blobs.
    pub shared_textures: Option<bool>,
    /// Makes the output smaller, to be decoded when it is loaded.
    pub compress: Option<bool>,
    /// Under `compress`, what BC7 and BC5 textures may lose in order to compress better. Default: 1.95 dB.
    pub texture_loss: Option<TextureLoss>,
    /// How a `.glb` output links its levels. Default: `msft`.
    pub lod_style: Option<LodStyle>,
    /// What the result may not exceed.
    pub budget: Budget,
}

/// Limits on a bake's result. They change no byte of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Budget {
    /// For each mesh, the triangles of level 0.
    pub triangles: Option<u64>,
    /// For the whole model, the triangles of level 0, with every instance counted.
    pub model_triangles: Option<u64>,
    /// For each mesh, the error of any level.
    pub error: Option<Length>,
    /// The size of the output.
    pub bytes: Option<ByteSize>,
}

impl Settings {
    fn validate(&self) -> Fallible<()> {
        if self.ratios.is_some() && (self.levels.is_some() || self.ratio.is_some()) {
            fail!(Settings, "`ratios` excludes `levels` and `ratio`");
        }
        if self.triangles.is_some()
            && (self.levels.is_some() || self.ratio.is_some() || self.ratios.is_some())
        {
            fail!(Settings, "`triangles` excludes `levels`, `ratio` and `ratios`");
        }
        Ok(())
    }

    /// This layer over `below`. Keys that exclude each other also displace each other.
    fn over(&self, below: Self) -> Self {
        let steps_here = self.levels.is_some() || self.ratio.is_some();
        let (ratios_here, triangles_here) = (self.ratios.is_some(), self.triangles.is_some());
        Self {
            levels: self.levels.or(below.levels).filter(|_| !ratios_here && !triangles_here),
            ratio: self.ratio.or(below.ratio).filter(|_| !ratios_here && !triangles_here),
            ratios: self.ratios.clone().or(below.ratios).filter(|_| !steps_here && !triangles_here),
            triangles: self.triangles.clone().or(below.triangles).filter(|_| !steps_here && !ratios_here),
            looks: self.looks.or(below.looks),
            lod_bias: self.lod_bias.or(below.lod_bias),
            far: self.far.or(below.far),
            clusters: self.clusters.or(below.clusters),
            max_error: self.max_error.or(below.max_error),
            lock_borders: self.lock_borders.or(below.lock_borders),
            levels_by_name: self.levels_by_name.or(below.levels_by_name),
            quantize: self.quantize.or(below.quantize),
            crease_angle: self.crease_angle.or(below.crease_angle),
            textures: self.textures.or(below.textures),
            texture_quality: self.texture_quality.or(below.texture_quality),
            max_texture_size: self.max_texture_size.or(below.max_texture_size),
            shared_textures: self.shared_textures.or(below.shared_textures),
            compress: self.compress.or(below.compress),
            texture_loss: self.texture_loss.or(below.texture_loss),
            lod_style: self.lod_style.or(below.lod_style),
            budget: Budget {
                triangles: self.budget.triangles.or(below.budget.triangles),
                model_triangles: self.budget.model_triangles.or(below.budget.model_triangles),
                error: self.budget.error.or(below.budget.error),
                bytes: self.budget.bytes.or(below.budget.bytes),
            },
        }
    }

    pub(crate) fn level_options(&self) -> LevelOptions {
        let ratio = self.ratio.map_or(DEFAULT_RATIO, Ratio::get);
        let mut options = LevelOptions::new(match (&self.ratios, self.levels) {
            (Some(ratios), _) => Targets::Ratios(ratios.get().to_vec()),
            (None, Some(Levels::Count(levels))) => Targets::Count { levels, ratio },
            (None, _) => Targets::Auto { ratio },
        });
        options.lock_borders = self.lock_borders == Some(true);
        options.max_error = self.max_error.map(|length| match length {
            Length::Units(units) => MaxError::Absolute(units),
            Length::Percent(percent) => MaxError::Relative(percent / 100.0),
        });
        options
    }

    pub(crate) fn measures_looks(&self) -> bool {
        self.looks != Some(false)
    }

    pub(crate) fn lod_bias(&self) -> f32 {
        self.lod_bias.map_or(1.0, LodBias::get)
    }

    pub(crate) fn compresses(&self) -> bool {
        self.compress == Some(true)
    }

    /// In decibels.
    pub(crate) fn texture_loss(&self) -> f32 {
        if self.compresses() {
            self.texture_loss.map_or(DEFAULT_TEXTURE_LOSS, TextureLoss::decibels)
        } else {
            0.0
        }
    }

    pub(crate) fn crease(&self) -> Shading {
        Shading::Crease(self.crease_angle.map_or(DEFAULT_CREASE_DEGREES, CreaseAngle::degrees).to_radians())
    }

    /// The settings that shape the output and differ from their defaults, spelled as in `wsg.toml`.
    fn describe(&self) -> String {
        fn shown<T: ToString + PartialEq>(value: Option<T>, default: Option<T>) -> Option<String> {
            value.filter(|value| Some(value) != default.as_ref()).map(|value| value.to_string())
        }
        let keys = [
            ("levels", shown(self.levels, Some(Levels::Auto))),
            ("ratio", shown(self.ratio.map(Ratio::get), Some(DEFAULT_RATIO))),
            ("ratios", shown(self.ratios.as_ref(), None)),
            ("triangles", shown(self.triangles.as_ref(), None)),
            ("looks", shown(self.looks, Some(true))),
            ("lod-bias", shown(self.lod_bias.map(LodBias::get), Some(1.0))),
            ("far", shown(self.far, Some(Far::default()))),
            ("clusters", shown(self.clusters, Some(Clusters::default()))),
            ("max-error", shown(self.max_error, None)),
            ("lock-borders", shown(self.lock_borders, Some(false))),
            ("levels-by-name", shown(self.levels_by_name, Some(true))),
            ("quantize", shown(self.quantize, Some(false))),
            (
                "crease-angle",
                shown(self.crease_angle.map(CreaseAngle::degrees), Some(DEFAULT_CREASE_DEGREES)),
            ),
            ("textures", shown(self.textures, Some(Textures::default()))),
            ("texture-quality", shown(self.texture_quality, Some(TextureQuality::default()))),
            ("max-texture-size", shown(self.max_texture_size.map(TextureSize::get), None)),
            ("shared-textures", shown(self.shared_textures, Some(false))),
            ("compress", shown(self.compress, Some(false))),
            (
                "texture-loss",
                shown(self.compresses().then(|| self.texture_loss()), Some(DEFAULT_TEXTURE_LOSS)),
            ),
            ("lod-style", shown(self.lod_style, Some(LodStyle::default()))),
        ];
        let set: Vec<_> =
            keys.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", value?))).collect();
        if set.is_empty() { "defaults".to_owned() } else { set.join(" ") }
    }
}

/// The layers that apply to one file, lowest first. A layer with a pattern applies to those meshes alone.
#[derive(Clone, Debug, Default)]
pub(crate) struct FileSettings {
    layers: Vec<(Option<GlobMatcher>, Settings)>,
    pub config_path: Option<PathBuf>,
    /// Where a `wsg.toml` was looked for in vain.
    pub absent_configs: Vec<PathBuf>,
}

impl FileSettings {
    pub fn resolve(model: &Path, options: &Options, configs: &ConfigCache) -> Result<Self, Error> {
        options.settings.validate().map_err(|fault| fault.in_file(model))?;
        let mut resolved = configs.settings_for(model, &options.config)?;
        resolved.layers.push((None, options.settings.clone()));
        Ok(resolved)
    }

    fn merged(&self, matches: impl Fn(&GlobMatcher) -> bool) -> Settings {
        let applying = self.layers.iter().filter(|(pattern, _)| pattern.as_ref().is_none_or(&matches));
        applying.fold(Settings::default(), |below, (_, layer)| layer.over(below))
    }

    pub fn for_file(&self) -> Settings {
        self.merged(|_| false)
    }

    pub fn for_mesh(&self, name: &str) -> Settings {
        self.merged(|pattern| pattern.is_match(name))
    }

    /// Equal descriptions give equal output for a model with meshes of these names.
    pub fn describe<'a>(&self, mesh_names: impl IntoIterator<Item = &'a str>) -> String {
        let common = self.for_file().describe();
        let mut text = common.clone();
        for name in mesh_names {
            let own = self.for_mesh(name).describe();
            if own != common {
                _ = write!(text, "; {name}: {own}");
            }
        }
        text
    }
}
