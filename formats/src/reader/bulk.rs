//! Reading a blob's bulk, wherever it is: in the file, in compressed chunks, or decoded already.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::{Blob, Contents, in_far_levels};
use crate::container::section_bytes;
use crate::{Bulk, FormatError, IndexWidth, Tag};

impl Contents {
    /// The section's bytes from some start on, which cover `range`.
    fn read_around<'a>(
        &'a self,
        file: &'a [u8],
        bulk: Bulk,
        range: Range<usize>,
    ) -> Result<(usize, Cow<'a, [u8]>), FormatError> {
        match (&self.decoded[bulk as usize], &self.chunks) {
            (Some(decoded), _) => Ok((0, decoded.into())),
            _ if bulk == Bulk::Texels && self.tables.textures_are_shared => {
                Err(FormatError::TexturesNotSupplied)
            }
            (None, None) => Ok((0, section_bytes(file, &self.sections, bulk.tag()).into())),
            (None, Some(chunks)) => {
                let (start, bytes) =
                    chunks.decode(section_bytes(file, &self.sections, Tag::COMPRESSED_DATA), bulk, range)?;
                if bulk == Bulk::Indices {
                    self.check_indices(start, &bytes)?;
                }
                Ok((start, bytes.into()))
            }
        }
    }

    /// Checks the indices that lie in `bytes`, which are the section's from `start` on.
    pub(super) fn check_indices(&self, start: usize, bytes: &[u8]) -> Result<(), FormatError> {
        let primitives = &self.tables.primitives;
        let first = primitives.partition_point(|it| it.index_range().end <= start);
        for (primitive, record) in primitives.iter().enumerate().skip(first) {
            let (range, size) = (record.index_range(), record.index_width.size());
            let from = range.start.max(start.next_multiple_of(size)) - start;
            let Some(own) = bytes.get(from..(range.end - start).min(bytes.len())) else { break };
            let index = match record.index_width {
                IndexWidth::U16 => {
                    own.as_chunks().0.iter().map(|&it| u16::from_le_bytes(it)).fold(0, u16::max).into()
                }
                IndexWidth::U32 => {
                    own.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).fold(0, u32::max)
                }
            };
            if index >= record.vertex_count {
                return Err(FormatError::IndexOutOfRange {
                    primitive,
                    index,
                    vertex_count: record.vertex_count,
                });
            }
        }
        Ok(())
    }

    /// Pages are left, since they are read one by one.
    pub(super) fn decode(&mut self, file: &[u8]) -> Result<(), FormatError> {
        for bulk in [Bulk::Vertices, Bulk::Indices, Bulk::Texels, Bulk::Deformation] {
            if let Some(size) = self.chunks.as_ref().map(|chunks| chunks.size(bulk)).filter(|&size| size > 0)
            {
                self.decoded[bulk as usize] = Some(self.read_around(file, bulk, 0..size)?.1.into_owned());
            }
        }
        let far = section_bytes(file, &self.sections, Tag::FAR_BLOB);
        self.far.as_mut().and_then(Arc::get_mut).map_or(Ok(()), |it| it.decode(far).map_err(in_far_levels))
    }
}

impl<B: AsRef<[u8]>> Blob<B> {
    /// A run of a bulk section, which must lie within [`bulk_size`](Self::bulk_size). It is borrowed if it is at hand.
    /// Otherwise only the chunks that hold it are decoded and checked, on rayon's current pool.
    pub fn read(&self, bulk: Bulk, range: Range<usize>) -> Result<Cow<'_, [u8]>, FormatError> {
        Ok(match self.read_around(bulk, range.clone())? {
            (_, Cow::Borrowed(bytes)) => bytes[range].into(),
            (start, Cow::Owned(mut bytes)) => {
                bytes.truncate(range.end - start);
                bytes.drain(..range.start - start);
                bytes.into()
            }
        })
    }

    pub(super) fn read_around(
        &self,
        bulk: Bulk,
        range: Range<usize>,
    ) -> Result<(usize, Cow<'_, [u8]>), FormatError> {
        self.contents.read_around(self.bytes(), bulk, range)
    }

    /// Empty until a compressed section is decoded, or shared textures are supplied.
    pub(super) fn whole(&self, bulk: Bulk) -> &[u8] {
        match &self.contents.decoded[bulk as usize] {
            Some(decoded) => decoded,
            // The file may have a plain section too, but the records were not checked against that.
            None if self.is_compressed() || (bulk == Bulk::Texels && self.has_shared_textures()) => &[],
            None => self.section(bulk.tag()),
        }
    }
}

impl<B> Blob<B> {
    /// Whether its bulk is in compressed chunks.
    pub fn is_compressed(&self) -> bool {
        self.contents.chunks.is_some()
    }

    /// The bytes of a bulk section, once decoded. Shared textures count as if they were in the blob.
    pub fn bulk_size(&self, bulk: Bulk) -> usize {
        self.contents.sizes[bulk as usize]
    }

    /// The bytes that a run of a bulk section takes in the file, if it is made of whole levels, mips or pages.
    pub fn stored_size(&self, bulk: Bulk, range: Range<usize>) -> u64 {
        match &self.contents.chunks {
            _ if bulk == Bulk::Texels && self.has_shared_textures() => 0,
            Some(chunks) => chunks.stored_size(bulk, range),
            None => range.len() as u64,
        }
    }
}
