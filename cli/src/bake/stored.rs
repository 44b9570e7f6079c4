//! A blob as it goes to the disk: plain or compressed, and with its textures or beside them.

use std::io::{self, Write};
use std::path::Path;

use wsg_formats::{Blob, BlobBuilder, FormatError, TextureDigest};

use crate::error::{Fallible, Fault, Locate, fail};
use crate::{Error, Settings, disk};

/// Higher levels gain next to nothing on chunks of a megabyte.
const ZSTD_LEVEL: i32 = 19;

#[derive(Debug)]
enum Body {
    Plain(Box<BlobBuilder>),
    Compressed(Vec<u8>),
}

#[derive(Debug)]
pub(super) struct StoredBlob {
    body: Body,
    /// Each is compressed only once it is known to be missing, since many blobs have the same.
    textures: Vec<(TextureDigest, BlobBuilder)>,
}

fn compressed(blob: &BlobBuilder) -> Fallible<Vec<u8>> {
    Ok(blob.to_compressed_bytes(|bytes| zstd::bulk::compress(bytes, ZSTD_LEVEL))?)
}

impl StoredBlob {
    pub fn new(mut blob: BlobBuilder, settings: &Settings) -> Fallible<Self> {
        let mut textures =
            if settings.shared_textures == Some(true) { blob.share_textures()? } else { Vec::new() };
        textures.sort_by_key(|(digest, _)| *digest);
        textures.dedup_by_key(|(digest, _)| *digest);
        let body = if settings.compresses() {
            Body::Compressed(compressed(&blob)?)
        } else {
            Body::Plain(blob.into())
        };
        Ok(Self { body, textures })
    }

    fn is_compressed(&self) -> bool {
        matches!(self.body, Body::Compressed(_))
    }

    pub fn to_bytes(&self) -> Fallible<Vec<u8>> {
        match &self.body {
            Body::Plain(blob) => Ok(blob.to_bytes()?),
            Body::Compressed(bytes) => Ok(bytes.clone()),
        }
    }

    pub fn write_to(&self, file: &mut dyn Write) -> io::Result<()> {
        match &self.body {
            Body::Plain(blob) => blob.write_to(file),
            Body::Compressed(bytes) => file.write_all(bytes),
        }
    }

    /// With its shared textures supplied.
    pub fn open(&self) -> Fallible<Blob<Vec<u8>>> {
        let mut blob = Blob::open(self.to_bytes()?)?;
        blob.supply_textures(|name| match self.named_textures().find(|it| it.0 == name) {
            Some((.., texture)) => Ok::<_, Fault>(texture.to_bytes()?),
            None => fail!(Internal, "the texture {name} was not made"),
        })?;
        Ok(blob)
    }

    fn named_textures(&self) -> impl Iterator<Item = (String, TextureDigest, &BlobBuilder)> {
        self.textures.iter().map(|(digest, file)| (digest.file_name(self.is_compressed()), *digest, file))
    }

    fn texture_bytes(&self, texture: &BlobBuilder) -> Fallible<Vec<u8>> {
        if self.is_compressed() { compressed(texture) } else { Ok(texture.to_bytes()?) }
    }

    pub fn texture_files(&self) -> Fallible<Vec<(String, Vec<u8>)>> {
        self.named_textures().map(|(name, _, texture)| Ok((name, self.texture_bytes(texture)?))).collect()
    }

    /// Writes the shared textures that `folder` lacks, or has damaged. Returns the names of all.
    pub fn write_textures(&self, folder: &Path) -> Result<Vec<String>, Error> {
        let write = |(name, digest, texture): (String, TextureDigest, &BlobBuilder)| {
            let path = folder.join(&name);
            let is_right =
                |file: Blob<Vec<u8>>| file.verify().map(|()| file.texture_digest(0) == Some(digest));
            let found: Option<Result<_, FormatError>> =
                disk::read(&path).ok().map(|it| Blob::open(it).and_then(is_right));
            if found != Some(Ok(true)) {
                disk::write_file(&path, &self.texture_bytes(texture).in_file(&path)?)?;
            }
            Ok(name)
        };
        self.named_textures().map(write).collect()
    }
}
