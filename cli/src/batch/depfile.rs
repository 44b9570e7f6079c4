//! Dependency files for Make and Ninja.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::outcome::write_report;
use crate::error::{Fallible, Locate, fail};
use crate::{Error, Outcome, Status};

/// A target that is never there, so that Make remakes whatever depends on it.
const ALWAYS_STALE: &str = "wsg-bake-again";

/// Writes a rule for each output, with the files that it depends on, in the syntax that Make and Ninja share.
///
/// Those tools go by time, so outputs that were up to date by content are marked as modified now.
pub fn write_depfile(path: &Path, outcomes: &[Outcome]) -> Result<(), Error> {
    write(path, outcomes, shared_rules(outcomes)?)
}

/// As [`write_depfile`], with rules that only GNU Make reads. By them it also bakes again when a file arrives that
/// would change the result, such as a first or a nearer `wsg.toml`.
pub fn write_make_depfile(path: &Path, outcomes: &[Outcome]) -> Result<(), Error> {
    let mut text = shared_rules(outcomes)?;
    for outcome in outcomes.iter().filter(|outcome| !outcome.absent_files.is_empty()) {
        text.extend(target(&outcome.output).in_file(&outcome.output)?);
        text.extend(b" $(if $(wildcard");
        text.extend(outcome.absent_files.iter().flat_map(|file| [b" ", &wildcard(file)[..]].concat()));
        text.extend(format!("),{ALWAYS_STALE})\n").bytes());
    }
    text.extend(format!("{ALWAYS_STALE}:\n").bytes());
    write(path, outcomes, text)
}

fn write(path: &Path, outcomes: &[Outcome], text: Vec<u8>) -> Result<(), Error> {
    write_report(path, outcomes, &text)?;
    for outcome in outcomes.iter().filter(|outcome| outcome.result == Ok(Status::UpToDate)) {
        let file = File::options().write(true).open(&outcome.output);
        file.and_then(|file| file.set_modified(SystemTime::now())).in_file(&outcome.output)?;
    }
    Ok(())
}

fn shared_rules(outcomes: &[Outcome]) -> Result<Vec<u8>, Error> {
    let (mut text, mut inputs) = (Vec::new(), BTreeSet::<&PathBuf>::new());
    for outcome in outcomes.iter().filter(|outcome| outcome.result.is_ok()) {
        text.extend(target(&outcome.output).in_file(&outcome.output)?);
        // A shared texture is older than its blobs, so it asks for a bake only once it is gone or changed.
        let files = || outcome.dependencies.iter().chain(&outcome.shared_textures);
        for dependency in files() {
            text.extend(b" \\\n  ");
            text.extend(prerequisite(dependency).in_file(dependency)?);
        }
        text.push(b'\n');
        inputs.extend(files());
    }
    // An empty rule for each input, so that Make bakes again, and does not stop, when one is gone.
    for input in inputs {
        text.extend(target(input).in_file(input)?);
        text.push(b'\n');
    }
    Ok(text)
}

/// A name and its colon. Only here does Make take `%` for a pattern, and only here does it undo `\%`.
fn target(path: &Path) -> Fallible<Vec<u8>> {
    let name = prerequisite(path)?;
    let mut text = name.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"\\%"[..]);
    text.push(b':');
    Ok(text)
}

fn prerequisite(path: &Path) -> Fallible<Vec<u8>> {
    let mut text = Vec::new();
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'\\' if cfg!(windows) => text.push(b'/'),
            b' ' | b'#' | b':' => text.extend([b'\\', byte]),
            b'$' => text.extend(b"$$"),
            ..b' ' | b'\\' | b';' | b'=' | b'|' | b'*' | b'<' | b'>' | b'^' | b'`' => {
                fail!(
                    Unsupported,
                    "a depfile cannot spell `{}` in a name; rename the file",
                    byte.escape_ascii()
                )
            }
            _ => text.push(byte),
        }
    }
    Ok(text)
}

/// A pattern that matches `path`. What could end Make's function call is left to `?`, which matches any byte.
fn wildcard(path: &Path) -> Vec<u8> {
    let mut text = Vec::new();
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'\\' if cfg!(windows) => text.push(b'/'),
            b' ' | b'[' | b']' | b'*' | b'?' => text.extend([b'\\', byte]),
            b'$' => text.extend(b"$$"),
            ..b' ' | b'\\' | b'(' | b')' | b'#' | b';' | b'=' => text.push(b'?'),
            _ => text.push(byte),
        }
    }
    text
}
