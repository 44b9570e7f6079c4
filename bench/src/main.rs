//! Measures the decimator beside meshoptimizer. `docs/benchmarks.md` explains each table.

mod bakes;
mod clusters;
mod cost;
mod distance;
mod files;
mod generated;
mod looks;
mod peer;
mod picture;
mod rig;
mod shape;
mod shipping;
mod speed;
mod timing;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

type Fallible<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The shares of the source's triangles at which quality is compared.
const RATIOS: [f32; 2] = [0.25, 0.0625];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Table {
    /// Distances to the source, and the stored error.
    Shape,
    /// Image differences of textured models.
    Looks,
    /// Triangles drawn at a size on screen, and whether the picture looks right. Needs a GPU.
    Cost,
    /// The same from inside a tunnel at 1920x1080, with shadows. Needs a GPU.
    Walk,
    /// The share of a switch between levels that is left in one frame of a fade. Needs a GPU.
    Fades,
    /// Default bakes of real models, without textures.
    Bakes,
    /// The time that judging levels by pictures adds to those.
    Pictures,
    /// The time that fitting and measuring add to collapsing.
    Stages,
    /// The time and the bytes that far levels add to a default bake.
    Far,
    /// A bake without textures of a generated character of 200 small meshes on one rig.
    Rig,
    /// Decimation on one thread and on all, and a whole bake.
    Speed,
    /// Time and memory of a bake, at one and at ten times the size.
    Scale,
    /// Distances of even cuts through hierarchies of clusters, and their stored error.
    ClusterShape,
    /// The time to build those hierarchies.
    ClusterSpeed,
    /// What they add to a blob.
    ClusterSize,
    /// One build of a generated mesh, however large.
    ClusterScale,
    /// Compressed vertices and indices beside gltfpack's, and the time to decode them.
    PackedGeometry,
    /// The size, the loss and the decoding time of compressed textures.
    PackedTextures,
    /// One bake in a process of its own, for `scale`.
    #[value(hide = true)]
    OneBake,
}

/// Measures the decimator beside meshoptimizer.
#[derive(Parser)]
struct Args {
    /// The tables to print.
    #[arg(default_values = ["shape", "looks", "bakes", "rig", "speed", "scale"])]
    tables: Vec<Table>,
    /// Models for `shape`, where only their positions count, and for the tables of clusters.
    #[arg(long, num_args = 1..)]
    scans: Vec<PathBuf>,
    /// Models for `looks`.
    #[arg(long, num_args = 1..)]
    textured: Vec<PathBuf>,
    /// Models for `cost`, `walk`, `fades`, `far` and the packed tables.
    #[arg(long, num_args = 1..)]
    drawn: Vec<PathBuf>,
    /// The widths in pixels at which `cost` draws each model.
    #[arg(long, value_delimiter = ',', default_value = "256,64,16", value_parser = clap::value_parser!(u16).range(1..=2000))]
    diameters: Vec<u16>,
    /// The far levels that `cost` bakes.
    #[arg(long, default_value = "auto")]
    far: wsg_bake::Far,
    /// Models for `bakes`, `pictures` and `stages`.
    #[arg(long, num_args = 1..)]
    timed: Vec<PathBuf>,
    /// The thread counts of `bakes` and `cluster-speed`; by default one a core, and for `bakes` also one.
    #[arg(long, value_delimiter = ',')]
    threads: Vec<usize>,
    /// The program that `packed-geometry` compares with.
    #[arg(long, default_value = "gltfpack")]
    gltfpack: PathBuf,
    /// The size of the generated mesh that is timed.
    #[arg(long, default_value_t = 2_000_000)]
    triangles: usize,
}

fn main() -> Fallible {
    let args = Args::parse();
    for table in &args.tables {
        match table {
            Table::Shape => shape::table(&files::scans(&args.scans)?)?,
            Table::Looks => looks::table(&files::textured(&args.textured)?)?,
            Table::Cost => cost::table(&files::drawn(&args.drawn), &args.diameters, args.far)?,
            Table::Walk => cost::walk::table(&args.drawn)?,
            Table::Fades => cost::fades::table(&files::drawn(&args.drawn))?,
            Table::Bakes => bakes::table(&files::timed(&args.timed), &args.threads)?,
            Table::Rig => rig::table(&args.threads)?,
            Table::Pictures => bakes::pictures_table(&files::timed(&args.timed))?,
            Table::Stages => bakes::stages_table(&files::timed(&args.timed))?,
            Table::Far => bakes::far_table(&files::drawn(&args.drawn))?,
            Table::Speed => speed::table(args.triangles)?,
            Table::Scale => speed::scale_table(args.triangles)?,
            Table::ClusterShape => clusters::shape_table(&files::scans(&files::large(&args.scans))?)?,
            Table::ClusterSpeed => {
                clusters::speed_table(&files::large(&args.scans), args.triangles, &args.threads)?
            }
            Table::ClusterSize => clusters::size_table(&files::large(&args.scans))?,
            Table::ClusterScale => clusters::scale_table(args.triangles)?,
            Table::PackedGeometry => shipping::geometry_table(&files::drawn(&args.drawn), &args.gltfpack)?,
            Table::PackedTextures => shipping::texture_table(&files::drawn(&args.drawn))?,
            Table::OneBake => speed::one_bake()?,
        }
    }
    Ok(())
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}
