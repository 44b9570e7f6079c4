//! Hierarchies of clusters, beside those of meshoptimizer's `clod_build`.

mod peer;

use std::path::{Path, PathBuf};
use std::slice::from_ref;

use wsg_bake::{Clusters, Far, Options, Textures};
use wsg_geometry::{ClusterHierarchy, ClusterOptions, Geometry, Shading, build_clusters};

use crate::distance::Surface;
use crate::generated::bumpy_ring;
use crate::timing::{medians, seconds};
use crate::{Fallible, files, geometric_mean};

const SAMPLES: usize = 400_000;
/// The shares of level 0 at which cuts are compared.
const SHARES: [f64; 3] = [1.0 / 4.0, 1.0 / 16.0, 1.0 / 64.0];
/// A cut may have this many times more or fewer triangles than its share, so that the peer has one like it.
const LEEWAY: f64 = 1.25;

/// Also returns level 0 in its new order.
fn build(mesh: &Geometry) -> Fallible<(ClusterHierarchy, Vec<Geometry>)> {
    let mut level_zero = vec![mesh.clone()];
    Ok((build_clusters(&mut level_zero, &ClusterOptions::default())?, level_zero))
}

/// Two cuts of about `triangles` that are as equal as can be; the peer's is not the smaller.
fn equal_cuts(ours: &[(f32, usize)], theirs: &[(f32, usize)], triangles: f64) -> Option<[(f32, usize); 2]> {
    let near = ours.iter().filter(|cut| (triangles / LEEWAY..triangles * LEEWAY).contains(&(cut.1 as f64)));
    let pairs = near.filter_map(|&cut| Some([cut, *theirs.iter().rfind(|their| their.1 >= cut.1)?]));
    pairs.min_by_key(|[our, their]| their.1 - our.1)
}

pub fn shape_table(scans: &[(String, Geometry)]) -> Fallible {
    println!("| mesh | triangles | peer's | mean / peer's | max / peer's | max / stored error | peer's |");
    println!("|---|---|---|---|---|---|---|");
    let mut rows = Vec::new();
    for (name, mesh) in scans {
        let ((hierarchy, level_zero), peer) = (build(mesh)?, peer::Hierarchy::new(mesh)?);
        let (surface, cuts) = (Surface::new(from_ref(mesh)), [hierarchy.even_cuts(), peer.even_cuts()]);
        let groups = hierarchy.groups();
        for share in SHARES {
            let Some([our, their]) = equal_cuts(&cuts[0], &cuts[1], share * mesh.triangle_count() as f64)
            else {
                continue;
            };
            let replaced =
                groups.iter().filter(|group| !group.parents.is_empty() && group.switch_error <= our.0);
            let error = f64::from(replaced.map(|group| group.error).fold(0.0, f32::max));
            let [ours, theirs] = [
                hierarchy.cut(&level_zero, |group| groups[group].switch_error > our.0),
                vec![peer.cut(mesh, their.0)],
            ]
            .map(|cut| surface.two_sided(&Surface::new(&cut), SAMPLES));
            if ours.max > error + 1e-9 * surface.size() {
                return Err(format!("{name}: stored error {error}, but measured {}", ours.max).into());
            }
            let (mean, max) = (ours.mean / theirs.mean, ours.max / theirs.max);
            let over_stored = (ours.max / error, theirs.max / f64::from(their.0));
            println!(
                "| {name} | {} | {} | {mean:.3} | {max:.3} | {:.2} | {:.2} |",
                our.1, their.1, over_stored.0, over_stored.1
            );
            rows.push([mean, max]);
        }
    }
    let [mean, max] = [0, 1].map(|column| geometric_mean(rows.iter().map(|row| row[column])));
    println!("| geometric mean | | | {mean:.3} | {max:.3} | | |\n");
    Ok(())
}

/// The largest primitive of a file, with the normals and UVs that a bake would give it.
fn shaded(path: &Path) -> Fallible<Geometry> {
    let primitives =
        wsg_bake::import(path, &Options::default())?.meshes.into_iter().flat_map(|mesh| mesh.primitives);
    let largest = primitives.max_by_key(Geometry::triangle_count).ok_or("a model has no triangles")?;
    Ok(if largest.normals.is_some() { largest } else { smooth(largest) })
}

fn smooth(mesh: Geometry) -> Geometry {
    mesh.with_derived_normals(Shading::Crease(40_f32.to_radians()))
}

/// Times each of `paths`, and a generated mesh of `triangles` unless that is zero.
pub fn speed_table(paths: &[PathBuf], triangles: usize, threads: &[usize]) -> Fallible {
    let mut meshes = Vec::new();
    for (path, (name, bare)) in paths.iter().zip(files::scans(paths)?) {
        meshes.extend([(name.clone(), bare), (format!("{name}, shaded"), shaded(path)?)]);
    }
    meshes.extend((triangles > 0).then(|| ("ring, shaded".to_owned(), smooth(bumpy_ring(triangles)))));
    println!(
        "| mesh | triangles | threads | seconds | peer's, on one | time / peer's |\n|---|---|---|---|---|---|"
    );
    for &threads in if threads.is_empty() { &[0] } else { threads } {
        let (pool, mut ratios) = (rayon::ThreadPoolBuilder::new().num_threads(threads).build()?, Vec::new());
        let threads = pool.current_num_threads();
        for (name, mesh) in &meshes {
            let build = || {
                let mut level_zero = [mesh.clone()];
                pool.install(|| seconds(|| Ok(build_clusters(&mut level_zero, &ClusterOptions::default())?)))
            };
            let [ours, theirs] = medians([&build, &|| seconds(|| peer::Hierarchy::new(mesh))])?;
            let (triangles, ratio) = (mesh.triangle_count(), ours / theirs);
            println!("| {name} | {triangles} | {threads} | {ours:.3} | {theirs:.3} | {ratio:.2} |");
            ratios.push(ratio);
        }
        println!("| geometric mean | | {threads} | | | {:.2} |", geometric_mean(ratios.into_iter()));
    }
    println!();
    Ok(())
}

/// Textures and far levels are left out, since they would hide what clusters add.
pub fn size_table(paths: &[PathBuf]) -> Fallible {
    println!("| model | quantized | bytes | without clusters | ratio |\n|---|---|---|---|---|");
    for (path, quantize) in paths.iter().flat_map(|path| [(path, false), (path, true)]) {
        let size = |clusters: Clusters| -> Fallible<usize> {
            let mut options = Options::default();
            let settings = &mut options.settings;
            (settings.textures, settings.far) = (Some(Textures::None), Some(Far::Off));
            (settings.clusters, settings.quantize) = (Some(clusters), Some(quantize));
            Ok(wsg_bake::bake(path, &options)?.to_bytes()?.len())
        };
        let (with, without) = (size(Clusters::On)?, size(Clusters::Off)?);
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        println!("| {name} | {quantize} | {with} | {without} | {:.2} |", with as f64 / without as f64);
    }
    println!();
    Ok(())
}

/// One build of a generated mesh, without the peer, which would take too long.
pub fn scale_table(triangles: usize) -> Fallible {
    let mut level_zero = [smooth(bumpy_ring(triangles))];
    let start = std::time::Instant::now();
    let hierarchy = build_clusters(&mut level_zero, &ClusterOptions::default())?;
    let (seconds, groups) = (start.elapsed().as_secs_f64(), hierarchy.groups());
    let roots = hierarchy.cut(&level_zero, |_| false)[0].triangle_count();
    println!("| triangles | threads | seconds | groups | triangles of the roots |\n|---|---|---|---|---|");
    let (triangles, threads) = (level_zero[0].triangle_count(), rayon::current_num_threads());
    println!("| {triangles} | {threads} | {seconds:.1} | {} | {roots} |\n", groups.len());
    Ok(())
}
