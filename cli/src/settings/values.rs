//! The values of settings. Flags and `wsg.toml` share one parser for each, so they refuse the same things.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use wsg_formats::{MAX_LEVELS, MAX_TEXTURE_SIZE};

/// A value that a setting cannot take. Displays the right form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct ValueError(pub(crate) &'static str);

/// How many levels a mesh gets. Parses from `auto` or a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Levels {
    /// Until about a dozen triangles are left, or nothing more is gained.
    Auto,
    /// At most this many, level 0 included.
    Count(usize),
}

impl FromStr for Levels {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        match text.parse() {
            Ok(count @ 1..=MAX_LEVELS) => Ok(Self::Count(count)),
            _ if text == "auto" => Ok(Self::Auto),
            _ => Err(ValueError("`auto` or a whole number from 1 to 16, such as 4")),
        }
    }
}

impl Display for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Count(count) => count.fmt(f),
        }
    }
}

/// A share between 0 and 1. Parses from `0.5`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio(f32);

impl Ratio {
    /// The share.
    pub fn get(self) -> f32 {
        self.0
    }
}

impl FromStr for Ratio {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let ratio = text.trim().parse().ok().filter(|&ratio| ratio > 0.0 && ratio < 1.0);
        ratio
            .map(Self)
            .ok_or(ValueError("a share between 0 and 1 with a decimal point, such as 0.5 for half"))
    }
}

/// Falling shares between 0 and 1. Parses from `0.5,0.2,0.05`.
#[derive(Clone, Debug, PartialEq)]
pub struct Ratios(Vec<f32>);

impl Ratios {
    /// The shares.
    pub fn get(&self) -> &[f32] {
        &self.0
    }
}

impl FromStr for Ratios {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let ratios: Option<Vec<f32>> =
            text.split(',').map(|part| part.parse().ok().map(Ratio::get)).collect();
        let usable = |ratios: &Vec<f32>| ratios.len() < MAX_LEVELS && ratios.is_sorted_by(|a, b| a > b);
        let form = "up to 15 falling shares between 0 and 1 with decimal points, such as 0.5,0.2,0.05";
        ratios.filter(usable).map(Self).ok_or(ValueError(form))
    }
}

impl Display for Ratios {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(f32::to_string).collect::<Vec<_>>().join(","))
    }
}

/// Falling numbers of triangles. Parses from `10000,3000,500`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TriangleCounts(Vec<usize>);

impl TriangleCounts {
    /// The numbers.
    pub fn get(&self) -> &[usize] {
        &self.0
    }
}

impl FromStr for TriangleCounts {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let count = |part: &str| part.trim().parse().ok().filter(|&count| count > 0);
        let counts: Option<Vec<usize>> = text.split(',').map(count).collect();
        let usable = |counts: &Vec<usize>| counts.len() < MAX_LEVELS && counts.is_sorted_by(|a, b| a > b);
        let form = "up to 15 falling whole numbers above 0, such as 10000,3000,500";
        counts.filter(usable).map(Self).ok_or(ValueError(form))
    }
}

impl Display for TriangleCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
    }
}

/// A factor on switch errors, from 0.001 to 1000. Parses from `1.5`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LodBias(f32);

impl LodBias {
    /// The factor.
    pub fn get(self) -> f32 {
        self.0
    }
}

impl FromStr for LodBias {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let factor = text.trim().parse().ok().filter(|factor| (0.001..=1000.0).contains(factor));
        factor
            .map(Self)
            .ok_or(ValueError("a factor from 0.001 to 1000, such as 2 to keep detail twice as far"))
    }
}

/// What a compressed texture may lose of its peak signal-to-noise ratio, from 0 to 12 dB. Parses from `1.5`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextureLoss(f32);

impl TextureLoss {
    /// The loss.
    pub fn decibels(self) -> f32 {
        self.0
    }
}

impl FromStr for TextureLoss {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let loss = text.trim().parse().ok().filter(|loss| (0.0..=12.0).contains(loss));
        loss.map(|it: f32| Self(it.abs()))
            .ok_or(ValueError("decibels from 0 to 12, such as 1.5, or 0 for no loss"))
    }
}

/// A distance on a mesh. Parses from `0.01` or `0.5%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Length {
    /// In the mesh's own units.
    Units(f32),
    /// A percentage of the longest side of the mesh's bounding box.
    Percent(f32),
}

impl FromStr for Length {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let number = |text: &str| text.trim().parse().ok().filter(|value| (0.0..=f32::MAX).contains(value));
        let length = match text.strip_suffix('%') {
            Some(percent) => number(percent).map(Self::Percent),
            None => number(text).map(Self::Units),
        };
        length.ok_or(ValueError(
            "a length in mesh units, such as 0.01, or a percentage of the size, such as 0.5%",
        ))
    }
}

impl Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Units(units) => units.fmt(f),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// An angle from 0 to 180 degrees. Parses from `40`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CreaseAngle(f32);

impl CreaseAngle {
    /// The angle.
    pub fn degrees(self) -> f32 {
        self.0
    }
}

impl FromStr for CreaseAngle {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let degrees = text.parse().ok().filter(|degrees| (0.0..=180.0).contains(degrees));
        degrees.map(Self).ok_or(ValueError("degrees from 0 to 180, such as 40"))
    }
}

/// The side of a texture, from 4 to 16384 texels. Parses from `2048`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureSize(pub(crate) u32);

impl TextureSize {
    /// The side, in texels.
    pub fn get(self) -> u32 {
        self.0
    }
}

impl FromStr for TextureSize {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let side = text.parse().ok().filter(|side| (4..=MAX_TEXTURE_SIZE).contains(side));
        side.map(Self).ok_or(ValueError("a number of texels from 4 to 16384, such as 2048"))
    }
}

/// A number of bytes. Parses from `500000`, `2.5MB` or `4GiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

impl FromStr for ByteSize {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let error = ValueError("a number of bytes, such as 500000, 2.5MB or 4GiB");
        let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let unit: u64 = match text[number.len()..].to_ascii_lowercase().as_str() {
            "" | "b" => 1,
            "k" | "kb" => 1_000,
            "m" | "mb" => 1_000_000,
            "g" | "gb" => 1_000_000_000,
            "kib" => 1 << 10,
            "mib" => 1 << 20,
            "gib" => 1 << 30,
            _ => return Err(error),
        };
        let count = number
            .trim()
            .parse()
            .ok()
            .filter(|&count: &f64| count > 0.0 && (unit > 1 || count.fract() == 0.0));
        count.map(|count| Self((count * unit as f64).round() as u64)).ok_or(error)
    }
}

/// How textures are stored. Parses from `bc`, `rgba` or `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Textures {
    /// BC7, and BC5 for normals: one byte a texel.
    #[default]
    Bc,
    /// Uncompressed: four bytes a texel.
    Rgba,
    /// No textures; materials keep their factors.
    None,
}

/// How hard BC7 is searched. Parses from `fast` or `best`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextureQuality {
    /// Works out each block's mode from its statistics.
    #[default]
    Fast,
    /// Also searches the modes, and keeps the closest block.
    Best,
}

/// How a `.glb` output links a mesh's levels. Parses from `msft` or `nodes`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LodStyle {
    /// The MSFT_lod extension. A reader without it shows level 0.
    #[default]
    Msft,
    /// Sibling nodes named NAME_LOD0, NAME_LOD1 and so on.
    Nodes,
}

/// Which far levels a model gets. Parses from `auto`, `off`, `proxy` or `impostor`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Far {
    /// Proxies and an impostor where they pay, if `levels` is `auto`. It also lets `triangles` use a proxy.
    #[default]
    Auto,
    /// None.
    Off,
    /// At least one proxy, and no impostor.
    Proxy,
    /// An impostor, and no proxy.
    Impostor,
}

/// Which meshes get a hierarchy of clusters. Parses from `auto`, `on` or `off`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clusters {
    /// Those of at least 128,000 triangles that can have one, if `levels` is `auto` and there is no `max-error`.
    #[default]
    Auto,
    /// All that neither deform nor have a blended material.
    On,
    /// None.
    Off,
}

macro_rules! spelled {
    ($name:ty, $form:literal, $($variant:ident = $word:literal),*) => {
        impl $name {
            /// Every word that it parses from.
            pub const WORDS: &[&str] = &[$($word),*];
        }

        impl FromStr for $name {
            type Err = ValueError;

            fn from_str(text: &str) -> Result<Self, ValueError> {
                match text {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(ValueError($form)),
                }
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$variant => $word,)*
                })
            }
        }
    };
}
spelled!(Textures, "`bc`, `rgba` or `none`", Bc = "bc", Rgba = "rgba", None = "none");
spelled!(TextureQuality, "`fast` or `best`", Fast = "fast", Best = "best");
spelled!(
    Far,
    "`auto`, `off`, `proxy` or `impostor`",
    Auto = "auto",
    Off = "off",
    Proxy = "proxy",
    Impostor = "impostor"
);
spelled!(Clusters, "`auto`, `on` or `off`", Auto = "auto", On = "on", Off = "off");
spelled!(LodStyle, "`msft` or `nodes`", Msft = "msft", Nodes = "nodes");

/// A TOML value as it would be typed after a flag.
fn flag_text(value: toml::Value) -> String {
    match value {
        toml::Value::String(text) => text,
        toml::Value::Integer(number) => number.to_string(),
        toml::Value::Float(number) => number.to_string(),
        toml::Value::Array(values) => values.into_iter().map(flag_text).collect::<Vec<_>>().join(","),
        other => other.type_str().to_owned(),
    }
}

macro_rules! deserialized_as_flag_text {
    ($($name:ty),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = flag_text(toml::Value::deserialize(deserializer)?);
                text.parse().map_err(|error| serde::de::Error::custom(format_args!("invalid value `{text}`: {error}")))
            }
        }
    )*};
}
deserialized_as_flag_text!(
    Levels,
    Ratio,
    Ratios,
    TriangleCounts,
    LodBias,
    TextureLoss,
    Far,
    Clusters,
    Length,
    CreaseAngle,
    TextureQuality,
    TextureSize,
    ByteSize,
    Textures,
    LodStyle
);
