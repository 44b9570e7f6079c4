//! Dependency files for Make and Ninja.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::time::SystemTime;

use crate::error::{Fallible, Locate, fail};
use crate::{Error, Outcome, Status, disk};

/// Writes a rule for each output, with the files that it depends on, in the syntax that Make and Ninja share.
///
/// Those tools go by time, so outputs that were up to date by content are marked as modified now.
pub fn write_depfile(path: &Path, outcomes: &[Outcome]) -> Result<(), Error> {
    disk::refuse_to_overwrite(path, outcomes.iter().flat_map(Outcome::files))?;
    let (mut text, mut inputs) = (Vec::new(), BTreeSet::new());
    for outcome in outcomes.iter().filter(|outcome| outcome.result.is_ok()) {
        text.extend(escaped(&outcome.output).in_file(&outcome.output)?);
        text.push(b':');
        for dependency in &outcome.dependencies {
            let name = escaped(dependency).in_file(dependency)?;
            text.extend([b" \\\n  ", &name[..]].concat());
            inputs.insert(name);
        }
        text.push(b'\n');
        if outcome.result == Ok(Status::UpToDate) {
            let file = File::options().write(true).open(&outcome.output);
            file.and_then(|file| file.set_modified(SystemTime::now())).in_file(&outcome.output)?;
        }
    }
    // An empty rule for each input, so that Make bakes again, and does not stop, when one is gone.
    text.extend(inputs.iter().flat_map(|name| [&name[..], b":\n"].concat()));
    disk::write_file(path, &text)
}

fn escaped(path: &Path) -> Fallible<Vec<u8>> {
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
