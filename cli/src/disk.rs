//! Reading files, and replacing them whole.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use memmap2::Mmap;
pub(crate) use wsg_files::{Digest, digest, folder_of};
use wsg_files::{Digesting, PartialFile, digest_stream, is_source_of, real_path};
use wsg_formats::Blob;

use crate::error::{Fallible, Fault, Locate, fail};
use crate::{Error, ErrorKind};

/// Looks before it opens: opening a pipe would wait for ever.
pub(crate) fn open(path: &Path) -> Fallible<File> {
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

fn map(file: &File) -> Fallible<Mmap> {
    #[expect(unsafe_code, reason = "mapping a file")]
    // SAFETY: the baker replaces a blob by renaming and never writes into one, so the mapped bytes stay put.
    Ok(unsafe { Mmap::map(file) }?)
}

pub(crate) fn open_tables(path: &Path) -> Result<Blob<Mmap>, Error> {
    open(path).and_then(|file| Ok(Blob::open_tables(map(&file)?)?)).in_file(path)
}

/// Maps a blob and checks its tables. [`Blob::verify`] checks the rest.
///
/// A compressed blob is decoded, and shared textures are read from beside it.
pub fn open_blob(path: &Path) -> Result<Blob<impl AsRef<[u8]> + Send + Sync + use<>>, Error> {
    let attempt = || {
        let mut blob = Blob::open(map(&open(path)?)?)?;
        blob.supply_textures(|name| {
            read(&path.with_file_name(name)).at(|| format!("its texture file {name}"))
        })?;
        Fallible::Ok(blob)
    };
    attempt().in_file(path)
}

/// Reads a whole blob and its shared textures, checking every checksum and every index.
pub fn verify(path: &Path) -> Result<(), Error> {
    open_verified(path).map(drop)
}

pub(crate) fn open_verified(path: &Path) -> Result<Blob<impl AsRef<[u8]> + Send + Sync + use<>>, Error> {
    let blob = open_blob(path)?;
    blob.verify().in_file(path)?;
    Ok(blob)
}

pub(crate) fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The number and the text of the line that holds byte `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> (usize, &str) {
    let index = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    (index + 1, text.lines().nth(index).unwrap_or_default())
}

pub(crate) fn digest_file(path: &Path) -> Fallible<Digest> {
    Ok(digest_stream(open(path)?)?)
}

/// Writes a sibling and renames it over `path`, so that every reader sees a whole old file or a whole new one.
pub(crate) fn replace(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Digest, Error> {
    replace_after(path, write, |_| Ok(())).map(|(digest, ())| digest)
}

/// As [`replace`], and shows `look` the tables of the blob that was written, which a racing writer cannot have replaced.
pub(crate) fn replace_blob<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    look: impl FnOnce(&Blob<Mmap>) -> T,
) -> Result<(Digest, T), Error> {
    replace_after(path, write, |file| Ok(look(&Blob::open_tables(map(file)?)?)))
}

fn replace_after<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    check: impl FnOnce(&File) -> Fallible<T>,
) -> Result<(Digest, T), Error> {
    let attempt = || -> Fallible<_> {
        let sibling = PartialFile::create(path)?;
        let mut sink = Digesting::new(BufWriter::new(sibling.file()));
        write(&mut sink)?;
        sink.flush()?;
        let digest = sink.finish();
        let checked = check(sibling.file())?;
        sibling.finish()?;
        Ok((digest, checked))
    };
    attempt().at(|| "cannot write").in_file(path)
}

pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    replace(path, |file| file.write_all(bytes)).map(drop)
}

/// Fails if `output` is one of `inputs`, however either is spelled, and whether or not it exists yet.
pub(crate) fn refuse_to_overwrite(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Error> {
    let destination = real_path(output);
    match inputs.into_iter().any(|input| real_path(input.as_ref()) == destination) {
        true => Err(overwrites_input(output)),
        false => Ok(()),
    }
}

/// Fails if `output` is `blob`, or a file that its stamp says it was baked from.
pub(crate) fn refuse_to_overwrite_blob_or_source(output: &Path, blob: &Path) -> Result<(), Error> {
    refuse_to_overwrite(output, [blob])?;
    if is_source_of(output, blob) { Err(overwrites_input(output)) } else { Ok(()) }
}

pub(crate) fn overwrites_input(output: &Path) -> Error {
    Fault::new(ErrorKind::Forbidden, "it is an input, and an input is never overwritten").in_file(output)
}
