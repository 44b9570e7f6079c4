//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueHint};
use wsg_bake::{
    Batch, ByteSize, Clusters, ConfigSource, CreaseAngle, Far, Length, Levels, LodBias, LodStyle, Ratio,
    Ratios, Shard, TextureCache, TextureLoss, TextureQuality, TextureSize, Textures, Tolerance,
    TriangleCounts, ValueError,
};

const EXAMPLES: &str = "\
Examples:
  wsg-bake model.gltf --levels 3            Write model.wsg, with 100, 50 and 25% of the triangles
  wsg-bake assets/ -o baked/                Bake a tree; only what changed is baked again
  wsg-bake assets/ -o baked/ --quantize --compress --shared-textures --prune
                                            The smallest folder, for shipping
  wsg-bake scan.ply --max-error 0.5%        Stop before the error passes 0.5% of the size
  wsg-bake model.gltf -o model.lod.glb      The source again with its levels, for other engines
  wsg-bake check assets/ --golden goldens/  Compare with the goldens; --update writes them
  wsg-bake export model.wsg --level 2 -o far.glb

Exit status: 0 done, 1 bad input or failure, 2 bad usage, 3 a difference or a budget exceeded.";

const CHECK_EXAMPLES: &str = "\
Examples:
  wsg-bake check assets/ --golden goldens/ --update
  wsg-bake check assets/ --golden goldens/ --tolerance 2 --junit report.xml";

/// Bakes glTF, OBJ, PLY and STL models into .wsg blobs, with levels of detail and GPU-ready textures.
#[derive(Parser)]
#[command(name = "wsg-bake", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A .wsg or .glb file, or else a folder [default: beside each input]
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Bake even what is up to date
    #[arg(long)]
    pub force: bool,
    /// Afterwards, delete the output folder's blobs and shared textures that none of these models uses
    #[arg(long, conflicts_with = "shard")]
    pub prune: bool,
    /// List every level of every mesh, and every texture and clip
    #[arg(long)]
    pub full: bool,
    /// Write each output's dependencies, for Make or Ninja
    #[arg(long, value_name = "FILE")]
    pub depfile: Option<PathBuf>,
    /// How a .glb output links its levels: by MSFT_lod, or as nodes NAME_LOD0, NAME_LOD1.. [default: msft]
    #[arg(long, value_name = "STYLE", value_parser = one_of::<LodStyle>(LodStyle::WORDS))]
    pub lod_style: Option<LodStyle>,
    #[command(flatten)]
    pub batch: BatchArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show a blob's meshes, levels and textures, and where its bytes go
    Inspect {
        blob: PathBuf,
        /// List every level of every mesh, and every texture and clip
        #[arg(long)]
        full: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check every byte, every index and every page of clusters of blobs
    Verify {
        #[arg(required = true, value_name = "BLOB")]
        blobs: Vec<PathBuf>,
    },
    /// Write one level of a blob's scenes as glTF
    Export {
        blob: PathBuf,
        /// A mesh with fewer levels gives its coarsest
        #[arg(long, value_name = "K", default_value_t = 0)]
        level: usize,
        /// Write this proxy instead, counting from 0; a blob with fewer gives its coarsest
        #[arg(long, value_name = "N", conflicts_with = "level")]
        proxy: Option<usize>,
        /// The file to write
        #[arg(short, long, value_name = "OUT.glb", value_parser = glb_path)]
        output: PathBuf,
    },
    /// Say how two blobs differ
    Diff {
        old: PathBuf,
        new: PathBuf,
        /// Also draw each level of both, and their difference; needs no GPU
        #[arg(long, value_name = "OUT.png", value_parser = png_path)]
        picture: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Bake in memory, and compare with golden files
    #[command(after_help = CHECK_EXAMPLES)]
    Check(Box<CheckArgs>),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct CheckArgs {
    /// The folder of the goldens
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub golden: PathBuf,
    /// Write the goldens that differ, and delete orphans
    #[arg(long)]
    pub update: bool,
    /// Accept this much drift in counts, sizes and errors [default: exact]
    #[arg(long, value_name = "PERCENT")]
    pub tolerance: Option<Tolerance>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    #[command(flatten)]
    pub batch: BatchArgs,
}

#[derive(Args)]
pub struct BatchArgs {
    /// Models, and folders to search for them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Make warnings fail
    #[arg(long)]
    strict: bool,
    /// Print the results as JSON
    #[arg(long)]
    pub json: bool,

    /// The most levels, level 0 included [default: auto]
    #[arg(long, value_name = "N|auto", help_heading = "Levels")]
    levels: Option<Levels>,
    /// The share of triangles kept at each step [default: 0.5]
    #[arg(long, value_name = "R", help_heading = "Levels")]
    ratio: Option<Ratio>,
    /// The shares of level 0 for levels 1 and up
    #[arg(long, value_name = "A,B,..", conflicts_with_all = ["levels", "ratio"], help_heading = "Levels")]
    ratios: Option<Ratios>,
    /// The triangles of the whole model at levels 1 and up, instances counted
    #[arg(long, value_name = "A,B,..", conflicts_with_all = ["levels", "ratio", "ratios"], help_heading = "Levels")]
    triangles: Option<TriangleCounts>,
    /// Measure from pictures where each level comes in; false goes by distances, and is faster [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "Levels")]
    looks: Option<bool>,
    /// Multiply the switch errors: above 1, levels come in further away [default: 1]
    #[arg(long, value_name = "FACTOR", help_heading = "Levels")]
    lod_bias: Option<LodBias>,
    /// Proxies and impostors that stand in for the whole model from afar; auto adds those that pay [default: auto]
    #[arg(long, value_name = "KIND", value_parser = one_of::<Far>(Far::WORDS), help_heading = "Levels")]
    far: Option<Far>,
    /// Levels within one mesh, for terrain and interiors; auto is on for large static meshes [default: auto]
    #[arg(long, value_name = "WHEN", value_parser = one_of::<Clusters>(Clusters::WORDS), help_heading = "Levels")]
    clusters: Option<Clusters>,
    /// End the chain before its error passes this: mesh units, or a percentage of the size
    #[arg(long, value_name = "LENGTH", help_heading = "Levels")]
    max_error: Option<Length>,
    /// Pin open borders, so that tiles still meet
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "Levels")]
    lock_borders: Option<bool>,
    /// Take objects named NAME_LOD0, NAME_LOD1.. as the levels of one mesh [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "Levels")]
    levels_by_name: Option<bool>,
    /// Where OBJ, PLY or STL have no normals, sharper edges stay hard [default: 40]
    #[arg(long, value_name = "DEGREES", help_heading = "Levels")]
    crease_angle: Option<CreaseAngle>,

    /// Pack vertices to at most half their size
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "Storage")]
    quantize: Option<bool>,
    /// How textures are stored: as BC7 and BC5, uncompressed, or not at all [default: bc]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<Textures>(Textures::WORDS), help_heading = "Storage")]
    textures: Option<Textures>,
    /// How hard BC7 is searched; best is a little closer, and far slower [default: fast]
    #[arg(long, value_name = "QUALITY", value_parser = one_of::<TextureQuality>(TextureQuality::WORDS), help_heading = "Storage")]
    texture_quality: Option<TextureQuality>,
    /// Scale larger textures down to this side
    #[arg(long, value_name = "TEXELS", help_heading = "Storage")]
    max_texture_size: Option<TextureSize>,
    /// Store each distinct texture once, in a file beside the blobs
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "Storage")]
    shared_textures: Option<bool>,
    /// Write smaller files, which are decoded on loading; for a .glb, meshopt compression
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", help_heading = "Storage")]
    compress: Option<bool>,
    /// What --compress may take from a texture's quality, in decibels; 0 keeps every texel [default: 1.95]
    #[arg(long, value_name = "DB", help_heading = "Storage")]
    texture_loss: Option<TextureLoss>,

    /// Exit with 3 if a mesh's level 0 has more triangles
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    budget_triangles: Option<u64>,
    /// Exit with 3 if the whole model's level 0 has more triangles, instances counted
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    budget_model_triangles: Option<u64>,
    /// Exit with 3 if a level's error is larger: mesh units, or a percentage of the size
    #[arg(long, value_name = "LENGTH", help_heading = "Budgets")]
    budget_error: Option<Length>,
    /// Exit with 3 if an output is larger, such as 2.5MB
    #[arg(long, value_name = "SIZE", help_heading = "Budgets")]
    budget_bytes: Option<ByteSize>,

    /// The settings file [default: the nearest wsg.toml in or above each model's folder]
    #[arg(long, value_name = "FILE", help_heading = "Pipeline")]
    config: Option<PathBuf>,
    /// Read no wsg.toml
    #[arg(long, conflicts_with = "config", help_heading = "Pipeline")]
    no_config: bool,
    /// Let models refer to files under this folder [default: the working folder, if it holds the model]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Pipeline")]
    asset_root: Option<PathBuf>,
    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = thread_count, help_heading = "Pipeline")]
    jobs: Option<NonZeroUsize>,
    /// Bake no more models at once than fit in this much memory [default: 4GiB]
    #[arg(long, value_name = "SIZE", help_heading = "Pipeline")]
    memory: Option<ByteSize>,
    /// Keep encoded textures in this folder [default: wsg/textures in the user's cache folder]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Pipeline")]
    texture_cache: Option<PathBuf>,
    /// Delete the textures that were used longest ago when the cache passes this [default: 2GiB]
    #[arg(long, value_name = "SIZE", help_heading = "Pipeline")]
    texture_cache_size: Option<ByteSize>,
    /// Keep no textures between runs
    #[arg(long, conflicts_with_all = ["texture_cache", "texture_cache_size"], help_heading = "Pipeline")]
    no_texture_cache: bool,
    /// Take part I of N of the models, counting from 1
    #[arg(long, value_name = "I/N", help_heading = "Pipeline")]
    shard: Option<Shard>,
}

/// Lists the words for the help and the completions.
fn one_of<T>(words: &'static [&str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = ValueError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse())
}

fn glb_path(text: &str) -> Result<PathBuf, &'static str> {
    path_ending_in(".glb", text).ok_or("expected a name that ends in .glb")
}

fn png_path(text: &str) -> Result<PathBuf, &'static str> {
    path_ending_in(".png", text).ok_or("expected a name that ends in .png")
}

fn path_ending_in(extension: &str, text: &str) -> Option<PathBuf> {
    text.to_ascii_lowercase().ends_with(extension).then(|| text.into())
}

fn thread_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse()
        .ok()
        .filter(|count: &NonZeroUsize| count.get() <= 1024)
        .ok_or("expected a whole number from 1 to 1024")
}

impl BatchArgs {
    pub fn into_batch(self) -> Batch {
        let mut batch = Batch::new(self.inputs);
        (batch.jobs, batch.shard, batch.memory) =
            (self.jobs, self.shard, self.memory.unwrap_or(batch.memory));
        if !self.no_texture_cache {
            batch.texture_cache = self.texture_cache.map(TextureCache::new).or_else(TextureCache::of_user);
        }
        if let Some((cache, size)) = batch.texture_cache.as_mut().zip(self.texture_cache_size) {
            cache.size = size;
        }
        let options = &mut batch.options;
        (options.strict, options.asset_root) = (self.strict, self.asset_root);
        options.config = match self.config {
            Some(path) => ConfigSource::File(path),
            None if self.no_config => ConfigSource::None,
            None => ConfigSource::Nearest,
        };
        let settings = &mut options.settings;
        (settings.levels, settings.ratio, settings.ratios) = (self.levels, self.ratio, self.ratios);
        (settings.triangles, settings.looks, settings.lod_bias) = (self.triangles, self.looks, self.lod_bias);
        (settings.max_error, settings.lock_borders, settings.crease_angle) =
            (self.max_error, self.lock_borders, self.crease_angle);
        (settings.quantize, settings.textures, settings.max_texture_size) =
            (self.quantize, self.textures, self.max_texture_size);
        (settings.texture_quality, settings.far) = (self.texture_quality, self.far);
        (settings.levels_by_name, settings.clusters) = (self.levels_by_name, self.clusters);
        (settings.shared_textures, settings.compress, settings.texture_loss) =
            (self.shared_textures, self.compress, self.texture_loss);
        let budget = &mut settings.budget;
        budget.model_triangles = self.budget_model_triangles;
        (budget.triangles, budget.error, budget.bytes) =
            (self.budget_triangles, self.budget_error, self.budget_bytes);
        batch
    }
}
