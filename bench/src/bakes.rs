//! The time of a default bake without textures or pictures, beside the peer's chain of as many levels.

use std::path::{Path, PathBuf};

use wsg_bake::{Far, Model, Options, Summary, Textures};
use wsg_geometry::{LevelOptions, Shading, generate_levels};

use crate::files::write_ply;
use crate::peer::Attributed;
use crate::timing::{medians, seconds};
use crate::{Fallible, geometric_mean};

/// The peer's weights for normals and UVs, which hardly change its time.
const PEER_WEIGHTS: (f32, f32) = (0.5, 1.0);
/// The baker's default, in radians.
const CREASE_ANGLE: f32 = 0.698;

pub fn table(paths: &[PathBuf], threads: &[usize]) -> Fallible {
    let mut threads =
        if threads.is_empty() { vec![1, rayon::current_num_threads()] } else { threads.to_vec() };
    threads.dedup();
    let heads: String =
        threads.iter().map(|count| format!(" seconds on {count} | over the peer's |")).collect();
    println!("| model | peer's seconds |{heads}\n|---|---|{}", "---|---|".repeat(threads.len()));
    let mut static_rows = Vec::new();
    for path in paths {
        let folder = tempfile::tempdir()?;
        let (file, model) = with_normals(path, folder.path())?;
        let peer_chains = peer_chains(&model)?;
        let peer = || {
            seconds(|| Ok(peer_chains.iter().map(|(mesh, levels)| mesh.chain(*levels)).collect::<Vec<_>>()))
        };
        let bake =
            || seconds(|| Ok(wsg_bake::bake(&file, &options())?.write(folder.path().join("out.wsg"))?));
        let mut row = Vec::new();
        for &count in &threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build()?;
            row.push(medians([&|| pool.install(bake), &peer])?);
        }
        let cells: String =
            row.iter().map(|[ours, theirs]| format!(" {ours:.3} | {:.2} |", ours / theirs)).collect();
        println!("| {} | {:.3} |{cells}", path.file_stem().unwrap_or_default().display(), row[0][1]);
        if is_static(&model) {
            static_rows.push(row);
        }
    }
    let mean = |column: usize| geometric_mean(static_rows.iter().map(|row| row[column][0] / row[column][1]));
    let means: String = (0..threads.len()).map(|column| format!(" | {:.2} |", mean(column))).collect();
    if !static_rows.is_empty() {
        println!("| geometric mean, without skins | |{means}");
    }
    println!();
    Ok(())
}

/// What the pictures add to such a bake, on one thread.
pub fn pictures_table(paths: &[PathBuf]) -> Fallible {
    println!(
        "| model | peer's seconds | seconds without | with | added, over the peer's |\n|---|---|---|---|---|"
    );
    let (pool, mut shares) = (rayon::ThreadPoolBuilder::new().num_threads(1).build()?, Vec::new());
    for path in paths {
        let folder = tempfile::tempdir()?;
        let (file, model) = with_normals(path, folder.path())?;
        let peer_chains = peer_chains(&model)?;
        let peer = || {
            seconds(|| Ok(peer_chains.iter().map(|(mesh, levels)| mesh.chain(*levels)).collect::<Vec<_>>()))
        };
        let bake = |looks: bool| {
            let mut options = options();
            options.settings.looks = Some(looks);
            pool.install(|| seconds(|| Ok(wsg_bake::bake(&file, &options)?)))
        };
        let [theirs, without, with] = medians([&peer, &|| bake(false), &|| bake(true)])?;
        let (name, share) = (path.file_stem().unwrap_or_default().display(), (with - without) / theirs);
        println!("| {name} | {theirs:.3} | {without:.3} | {with:.3} | {share:.2} |");
        shares.extend(is_static(&model).then_some(share));
    }
    println!("| mean, without skins | | | | {:.2} |\n", shares.iter().sum::<f64>() / shares.len() as f64);
    Ok(())
}

/// What fitting and measuring add to the time of making automatic chains, on one thread.
pub fn stages_table(paths: &[PathBuf]) -> Fallible {
    println!(
        "| model | seconds to weld and collapse | fitting, over that | measuring, over that |\n|---|---|---|---|"
    );
    let (pool, mut rows) = (rayon::ThreadPoolBuilder::new().num_threads(1).build()?, Vec::new());
    for path in paths {
        let (_, model) = with_normals(path, tempfile::tempdir()?.path())?;
        let time = |fit: bool, measure: bool| {
            let mut options = LevelOptions::default();
            (options.stages.fit, options.stages.measure) = (fit, measure);
            let chains = || model.meshes.iter().map(|mesh| generate_levels(&mesh.primitives, &options));
            pool.install(|| seconds(|| Ok(chains().collect::<Result<Vec<_>, _>>()?)))
        };
        let [collapsed, fitted, measured] =
            medians([&|| time(false, false), &|| time(true, false), &|| time(true, true)])?;
        let row = [(fitted - collapsed) / collapsed, (measured - fitted) / collapsed];
        let name = path.file_stem().unwrap_or_default().display();
        println!("| {name} | {collapsed:.3} | {:.2} | {:.2} |", row[0], row[1]);
        rows.extend(is_static(&model).then_some(row));
    }
    let [fitting, measuring] =
        [0, 1].map(|column| rows.iter().map(|row| row[column]).sum::<f64>() / rows.len() as f64);
    println!("| mean, without skins | | {fitting:.2} | {measuring:.2} |\n");
    Ok(())
}

/// What far levels add to a default bake, on one thread.
pub fn far_table(paths: &[PathBuf]) -> Fallible {
    println!("| model | seconds without | added | MB without | added |\n|---|---|---|---|---|");
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    for path in paths {
        let bake = |far: Far| {
            let mut options = Options::default();
            options.settings.far = Some(far);
            pool.install(|| wsg_bake::bake(path, &options)?.to_bytes())
        };
        let [without, with] =
            medians([&|| seconds(|| Ok(bake(Far::Off)?)), &|| seconds(|| Ok(bake(Far::Auto)?))])?;
        let summary = Summary::of(&wsg_runtime::formats::Blob::open(bake(Far::Auto)?)?);
        let (name, added) =
            (path.file_stem().unwrap_or_default().display(), summary.far.map_or(0, |far| far.bytes));
        let [rest, added] = [summary.bytes - added, added].map(|bytes| bytes as f64 / 1e6);
        println!("| {name} | {without:.2} | {:.2} | {rest:.2} | {added:.2} |", with - without);
    }
    println!();
    Ok(())
}

fn is_static(model: &Model) -> bool {
    model.meshes.iter().flat_map(|mesh| &mesh.primitives).all(|primitive| primitive.influences.is_none())
}

fn options() -> Options {
    let mut options = Options::default();
    (options.settings.textures, options.settings.looks) = (Some(Textures::None), Some(false));
    options
}

/// The model and its file. A bare scan is saved again in `folder` with normals, so that both sides carry them.
fn with_normals(path: &Path, folder: &Path) -> Fallible<(PathBuf, Model)> {
    let mut model = wsg_bake::import(path, &options())?;
    if let [mesh] = &mut model.meshes[..]
        && let [scan] = &mut mesh.primitives[..]
        && scan.attributes() == wsg_geometry::Geometry::default().attributes()
    {
        *scan = std::mem::take(scan).with_derived_normals(Shading::Crease(CREASE_ANGLE));
        write_ply(scan, &folder.join("scan.ply"))?;
        return Ok((folder.join("scan.ply"), model));
    }
    Ok((path.to_owned(), model))
}

/// Each primitive, and the number of levels in its mesh's automatic chain.
fn peer_chains(model: &Model) -> Fallible<Vec<(Attributed, usize)>> {
    let mut chains = Vec::new();
    for mesh in &model.meshes {
        let levels = 1 + generate_levels(&mesh.primitives, &LevelOptions::default())?.levels.len();
        let prepared =
            mesh.primitives.iter().map(|source| Attributed::new(source, PEER_WEIGHTS.0, PEER_WEIGHTS.1));
        chains.extend(prepared.map(|primitive| (primitive, levels)));
    }
    Ok(chains)
}
