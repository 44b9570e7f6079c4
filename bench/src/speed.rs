//! Times and memory on one large generated mesh.

use std::path::Path;
use std::process::Command;

use wsg_bake::{Levels, Options};

use crate::files::write_ply;
use crate::generated::bumpy_ring;
use crate::timing::{medians, seconds};
use crate::{Fallible, peer};

/// Tells `one_bake` which file to bake.
const FILE_VARIABLE: &str = "WSG_BENCH_FILE";

/// As `wsg-bake FILE --levels 4 --looks=false`, from reading the file to writing the blob.
fn bake(path: &Path) -> Fallible {
    let mut options = Options::default();
    (options.settings.levels, options.settings.looks) = (Some(Levels::Count(4)), Some(false));
    Ok(wsg_bake::bake(path, &options)?.write(path.with_extension("wsg"))?)
}

pub fn table(triangles: usize) -> Fallible {
    let (mesh, folder) = (bumpy_ring(triangles), tempfile::tempdir()?);
    let (target, file) = (mesh.triangle_count() / 4, folder.path().join("ring.ply"));
    write_ply(&mesh, &file)?;
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let decimate = || seconds(|| Ok(mesh.decimated(target)?));
    let simplify = || {
        let mut copy = mesh.clone();
        seconds(|| {
            peer::simplify_in_place(&mut copy, target);
            Ok(())
        })
    };
    let [alone, ours, theirs, whole, chain] = medians([
        &|| one_thread.install(decimate),
        &decimate,
        &simplify,
        &|| seconds(|| bake(&file)),
        &|| seconds(|| Ok(peer::chain(&mesh))),
    ])?;
    let threads = rayon::current_num_threads();
    println!("| {} triangles | threads | seconds | peer's | speed / peer's |", mesh.triangle_count());
    println!("|---|---|---|---|---|");
    for (job, threads, ours, theirs) in [
        ("to 25%", 1, alone, theirs),
        ("to 25%", threads, ours, theirs),
        ("bake, 4 levels", threads, whole, chain),
    ] {
        println!("| {job} | {threads} | {ours:.3} | {theirs:.3} | {:.2} |", theirs / ours);
    }
    println!("\n{threads} threads decimate {:.2} times as fast as one.\n", alone / ours);
    Ok(())
}

pub fn scale_table(triangles: usize) -> Fallible {
    println!("| bake, 4 levels | seconds | peak bytes a triangle |\n|---|---|---|");
    let mut times = Vec::new();
    for triangles in [triangles, 10 * triangles] {
        let (mesh, folder) = (bumpy_ring(triangles), tempfile::tempdir()?);
        let file = folder.path().join("ring.ply");
        write_ply(&mesh, &file)?;
        let peak = std::cell::Cell::new(0.0_f64);
        let run = || {
            let mut child = Command::new(std::env::current_exe()?);
            let output = String::from_utf8(child.arg("one-bake").env(FILE_VARIABLE, &file).output()?.stdout)?;
            let (time, kibibytes) = output.trim().split_once(' ').ok_or("the bake failed")?;
            peak.set(peak.get().max(kibibytes.parse::<f64>()? * 1024.0));
            Ok(time.parse()?)
        };
        let ([time], count) = (medians([&run])?, mesh.triangle_count());
        println!("| {count} triangles | {time:.2} | {:.0} |", peak.get() / count as f64);
        times.push(time);
    }
    println!("\nTen times the triangles take {:.1} times as long.\n", times[1] / times[0]);
    Ok(())
}

/// Prints the seconds that one bake takes, and the peak resident kibibytes of the process. Linux only.
pub fn one_bake() -> Fallible {
    let time = seconds(|| bake(Path::new(&std::env::var(FILE_VARIABLE)?)))?;
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
    println!("{time} {}", peak.ok_or("/proc/self/status gives no peak size")?);
    Ok(())
}
