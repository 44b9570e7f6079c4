//! The size of compressed blobs beside gltfpack's files, and how fast they decode.

use std::path::{Path, PathBuf};
use std::process::Command;

use wsg_bake::{Clusters, Far, Levels, Options, Pixels, Settings, Summary, Textures};
use wsg_runtime::formats::{Blob, Bulk, TextureFormat};

use crate::timing::{medians, seconds};
use crate::{Fallible, geometric_mean};

fn baked(path: &Path, change: impl FnOnce(&mut Settings)) -> Fallible<Blob<Vec<u8>>> {
    let mut options = Options::default();
    (options.settings.quantize, options.settings.compress) = (Some(true), Some(true));
    change(&mut options.settings);
    Ok(Blob::open(wsg_bake::bake(path, &options)?.to_bytes()?)?)
}

fn one_level(settings: &mut Settings) {
    settings.levels = Some(Levels::Count(1));
}

/// The bytes of the compressed vertices and indices that gltfpack makes of `blob`, with 16 bits for every number.
fn peer_bytes(blob: &Blob<Vec<u8>>, gltfpack: &Path) -> Fallible<u64> {
    let folder = tempfile::tempdir()?;
    let [wsg, source, packed] = ["a.wsg", "a.glb", "b.glb"].map(|name| folder.path().join(name));
    std::fs::write(&wsg, blob.bytes())?;
    wsg_bake::export(&wsg, 0, &source)?;
    let flags = ["-cc", "-kv", "-kn", "-vp", "16", "-vt", "16", "-vn", "16", "-vc", "16"];
    let run = Command::new(gltfpack).args(flags).arg("-i").arg(&source).arg("-o").arg(&packed).output();
    let run = run.map_err(|error| format!("{}: {error}", gltfpack.display()))?;
    let glb = std::fs::read(packed).map_err(|_| String::from_utf8_lossy(&run.stderr).into_owned())?;
    let document: serde_json::Value =
        serde_json::Deserializer::from_slice(&glb[20..]).into_iter().next().ok_or("no JSON")??;
    let views =
        document["bufferViews"].as_array().into_iter().flatten().filter(|view| view["target"].is_number());
    Ok(views.filter_map(|view| view["extensions"]["EXT_meshopt_compression"]["byteLength"].as_u64()).sum())
}

pub fn geometry_table(paths: &[PathBuf], gltfpack: &Path) -> Fallible {
    println!(
        "| model | level 0, kB | gltfpack's | ratio | chain / level 0 | decoding, GB/s |\n|---|---|---|---|---|---|"
    );
    let mut rows = Vec::new();
    for path in paths {
        let chain = baked(path, |it| {
            (it.textures, it.far, it.clusters) = (Some(Textures::None), Some(Far::Off), Some(Clusters::Off))
        })?;
        let exact = baked(path, |it| {
            one_level(it);
            (it.textures, it.quantize, it.compress) = (Some(Textures::None), None, None);
        })?;
        let sizes = Summary::of(&chain).sizes;
        let (own, peer) = ((sizes.vertices + sizes.indices) as f64, peer_bytes(&exact, gltfpack)? as f64);
        let row = [
            own / peer,
            1.0 + sizes.levels as f64 / own,
            decoding_speed(&chain, &[Bulk::Vertices, Bulk::Indices])?,
        ];
        let name = path.file_stem().unwrap_or_default().display();
        println!(
            "| {name} | {:.0} | {:.0} | {:.2} | {:.2} | {:.2} |",
            own / 1e3,
            peer / 1e3,
            row[0],
            row[1],
            row[2]
        );
        rows.push(row);
    }
    let [ratio, chain, speed] = [0, 1, 2].map(|column| geometric_mean(rows.iter().map(|row| row[column])));
    println!("| geometric mean | | | {ratio:.2} | {chain:.2} | {speed:.2} |\n");
    Ok(())
}

/// Of decoded bytes, on one thread, with their checks and their memory's first use.
fn decoding_speed(blob: &Blob<Vec<u8>>, sections: &[Bulk]) -> Fallible<f64> {
    let (tables, pool) =
        (Blob::open_tables(blob.bytes())?, rayon::ThreadPoolBuilder::new().num_threads(1).build()?);
    let decode = || {
        Ok(sections
            .iter()
            .map(|&it| tables.read(it, 0..tables.bulk_size(it)))
            .collect::<Result<Vec<_>, _>>()?)
    };
    let [time] = medians([&|| pool.install(|| seconds(decode))])?;
    Ok(sections.iter().map(|&it| blob.bulk_size(it)).sum::<usize>() as f64 / time / 1e9)
}

/// Over all mips of one texture, in the channels that its format keeps.
fn squared_error(blob: &Blob<Vec<u8>>, truth: &Blob<Vec<u8>>, index: usize) -> f64 {
    let (texture, exact) = (&blob.textures()[index], &truth.textures()[index]);
    let channels = if texture.format == TextureFormat::Bc5 { 2 } else { 3 };
    let mips = (0..)
        .map_while(|mip| Pixels::of_texture(blob, texture, mip).zip(Pixels::of_texture(truth, exact, mip)));
    let error = |(a, b): (Pixels, Pixels)| {
        let pairs = a.rgba.chunks(4).zip(b.rgba.chunks(4)).flat_map(|(a, b)| a[..channels].iter().zip(b));
        pairs.map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum::<f64>()
    };
    mips.map(error).sum()
}

pub fn texture_table(paths: &[PathBuf]) -> Fallible {
    println!(
        "| model | megatexels | bits a texel | without loss | most dB lost | decoding, GB/s |\n|---|---|---|---|---|---|"
    );
    let mut totals = [0.0; 3];
    for path in paths {
        let with = |change: fn(&mut Settings)| {
            baked(path, |it| [one_level, change].iter().for_each(|step| step(it)))
        };
        let lossy = with(|_| {})?;
        if lossy.textures().is_empty() {
            continue;
        }
        let lossless = with(|it| it.texture_loss = "0".parse().ok())?;
        let truth = with(|it| (it.textures, it.compress) = (Some(Textures::Rgba), None))?;
        // A side that is no whole number of blocks is resampled, so that the truth has other texels.
        let is_comparable = |&index: &usize| {
            let [a, b] = [&lossy, &truth].map(|blob| blob.textures()[index]);
            (a.width, a.height) == (b.width, b.height)
        };
        let loss = |index| {
            10.0 * (squared_error(&lossy, &truth, index).max(1.0)
                / squared_error(&lossless, &truth, index).max(1.0))
            .log10()
        };
        let worst = (0..lossy.textures().len()).filter(is_comparable).map(loss).fold(0.0, f64::max);
        let texels: f64 = lossy
            .textures()
            .iter()
            .flat_map(|it| it.mips())
            .map(|mip| f64::from(mip.width * mip.height))
            .sum();
        let [bits, lossless_bits] =
            [&lossy, &lossless].map(|blob| 8.0 * Summary::of(blob).sizes.textures as f64);
        let (name, speed) =
            (path.file_stem().unwrap_or_default().display(), decoding_speed(&lossy, &[Bulk::Texels])?);
        println!(
            "| {name} | {:.1} | {:.2} | {:.2} | {worst:.2} | {speed:.2} |",
            texels / 1e6,
            bits / texels,
            lossless_bits / texels
        );
        totals = [totals[0] + texels, totals[1] + bits, totals[2] + lossless_bits];
    }
    println!(
        "| all | {:.1} | {:.2} | {:.2} | | |\n",
        totals[0] / 1e6,
        totals[1] / totals[0],
        totals[2] / totals[0]
    );
    Ok(())
}
