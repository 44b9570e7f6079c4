//! Reading files, and replacing them whole.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use memmap2::Mmap;
use wsg_formats::Blob;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::error::{Fallible, Fault, Locate, fail};
use crate::{Error, ErrorKind};

const TEMPORARY_PREFIX: &str = ".wsg-partial-";

/// The folder that holds `path`; `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Looks before it opens: opening a pipe would wait for ever.
fn open(path: &Path) -> Fallible<File> {
    if !fs::metadata(path)?.is_file() {
        fail!(Forbidden, "not a regular file");
    }
    Ok(File::open(path)?)
}

pub(crate) fn read(path: &Path) -> Fallible<Vec<u8>> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut open(path)?, &mut bytes)?;
    Ok(bytes)
}

fn map(file: &File) -> Fallible<Blob<Mmap>> {
    #[expect(unsafe_code, reason = "mapping a file")]
    // SAFETY: the baker replaces a blob by renaming and never writes into one, so the mapped bytes stay put.
    let map = unsafe { Mmap::map(file) }?;
    Ok(Blob::open(map)?)
}

/// Maps a blob and checks its tables. [`Blob::verify`] checks the rest.
pub fn open_blob(path: &Path) -> Result<Blob<impl AsRef<[u8]> + Send + Sync + use<>>, Error> {
    open(path).and_then(|file| map(&file)).in_file(path)
}

/// Reads a whole blob, checking every checksum and every index.
pub fn verify(path: &Path) -> Result<(), Error> {
    open_blob(path)?.verify().in_file(path)
}

pub(crate) fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The number and the text of the line that holds byte `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> (usize, &str) {
    let index = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    (index + 1, text.lines().nth(index).unwrap_or_default())
}

/// A 128-bit hash, in hexadecimal.
pub(crate) type Digest = String;

pub(crate) fn digest(bytes: &[u8]) -> Digest {
    format!("{:032x}", xxh3_128(bytes))
}

pub(crate) fn digest_file(path: &Path) -> Fallible<Digest> {
    let mut sink = Digesting { inner: io::sink(), hasher: Xxh3::new() };
    io::copy(&mut io::BufReader::with_capacity(1 << 16, open(path)?), &mut sink)?;
    Ok(sink.finish())
}

struct Digesting<W> {
    inner: W,
    hasher: Xxh3,
}

impl<W> Digesting<W> {
    fn finish(&self) -> Digest {
        format!("{:032x}", self.hasher.digest128())
    }
}

impl<W: Write> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Writes a sibling and renames it over `path`, so that every reader sees a whole old file or a whole new one.
pub(crate) fn replace(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Digest, Error> {
    replace_after(path, write, |_| Ok(())).map(|(digest, ())| digest)
}

/// As [`replace`], and shows `look` the blob that was written, which a racing writer cannot have replaced.
pub(crate) fn replace_blob<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    look: impl FnOnce(&Blob<Mmap>) -> T,
) -> Result<(Digest, T), Error> {
    replace_after(path, write, |file| Ok(look(&map(file)?)))
}

fn replace_after<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    check: impl FnOnce(&File) -> Fallible<T>,
) -> Result<(Digest, T), Error> {
    let attempt = || -> Fallible<_> {
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            fail!(Io, "it exists, and is not a regular file");
        }
        let folder = folder_of(path);
        fs::create_dir_all(folder)?;
        // Opened by us, so that it gets the user's ordinary permissions and not those of a secret.
        let sibling = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .make_in(folder, |path| File::create_new(path))?;
        // The lock tells `remove_abandoned` that a writer is alive. Not every file system has locks.
        _ = sibling.as_file().try_lock();
        let mut sink = Digesting { inner: BufWriter::new(sibling.as_file()), hasher: Xxh3::new() };
        write(&mut sink)?;
        sink.flush()?;
        let digest = sink.finish();
        drop(sink);
        let checked = check(sibling.as_file())?;
        sibling.persist(path).map_err(|failure| failure.error)?;
        Ok((digest, checked))
    };
    attempt().at(|| "cannot write").in_file(path)
}

pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    replace(path, |file| file.write_all(bytes)).map(drop)
}

/// Removes the partial files that killed writers left in `folder`.
pub(crate) fn remove_abandoned(folder: &Path) {
    let is_abandoned = |path: &Path| -> Option<bool> {
        let file = open(path).ok()?;
        let metadata = file.metadata().ok()?;
        // A new and empty one may belong to a writer that is about to lock it.
        let settled =
            metadata.len() > 0 || metadata.modified().ok()?.elapsed().ok()? > Duration::from_secs(60);
        Some(settled && file.try_lock().is_ok())
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_partial = entry.file_name().as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes());
        if is_partial && is_abandoned(&entry.path()) == Some(true) {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// Fails if `output` is one of `inputs`, under any name.
pub(crate) fn refuse_to_overwrite<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Error> {
    let Ok(existing) = fs::canonicalize(output) else { return Ok(()) };
    match inputs.into_iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == existing)) {
        true => Err(Fault::new(ErrorKind::Forbidden, "it is an input, and an input is never overwritten")
            .in_file(output)),
        false => Ok(()),
    }
}
