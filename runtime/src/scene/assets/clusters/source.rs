//! The blob that pages are read from, for as long as its model is loaded.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wsg_formats::Blob;

use crate::Error;
use crate::loader::{self, Mapping};

#[derive(Debug)]
pub(crate) enum SourceBytes {
    Mapped(Mapping),
    Copied(Vec<u8>),
}

impl AsRef<[u8]> for SourceBytes {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Mapped(mapping) => mapping.as_ref(),
            Self::Copied(bytes) => bytes,
        }
    }
}

#[derive(Debug)]
pub(crate) struct PageSource {
    pub blob: Blob<SourceBytes>,
    /// What messages call it.
    pub path: PathBuf,
    file: Option<File>,
}

impl PageSource {
    pub fn open(path: &Path) -> Result<Arc<Self>, Error> {
        let (mapping, file) = loader::map(path)?;
        Self::new(SourceBytes::Mapped(mapping), path, Some(file))
    }

    /// For a blob that is only borrowed.
    pub fn copy_of<B: AsRef<[u8]>>(blob: &Blob<B>) -> Result<Arc<Self>, Error> {
        Self::new(SourceBytes::Copied(blob.bytes().to_vec()), "a blob in memory".as_ref(), None)
    }

    fn new(bytes: SourceBytes, path: &Path, file: Option<File>) -> Result<Arc<Self>, Error> {
        let blob = Blob::open_tables(bytes).map_err(|cause| Error::Format { path: path.into(), cause })?;
        Ok(Arc::new(Self { blob, path: path.into(), file }))
    }

    /// The blob, unless its file has been cut short: reading the map past the file's end would end the program.
    pub fn intact(&self) -> Result<&Blob<SourceBytes>, Error> {
        let Some(file) = &self.file else { return Ok(&self.blob) };
        let actual = file.metadata().map_err(|cause| Error::Io { path: self.path.clone(), cause })?.len();
        match self.blob.bytes().len() as u64 {
            expected if actual < expected => {
                Err(self.blame(wsg_formats::FormatError::Truncated { expected, actual }))
            }
            _ => Ok(&self.blob),
        }
    }

    pub fn blame(&self, cause: wsg_formats::FormatError) -> Error {
        Error::Format { path: self.path.clone(), cause }
    }
}
