//! The header and the table of sections.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::Xxh3;

use crate::{FORMAT_VERSION, FormatError, MAGIC, Tag};

pub(crate) const SECTION_ALIGNMENT: u64 = 16;
pub(crate) const REQUIRED: u16 = 1;
const MAX_SECTIONS: u32 = 256;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    pub magic: [u8; 8],
    pub version: u32,
    pub section_count: u32,
    pub file_size: u64,
    pub checksum: u64,
}

impl Header {
    /// Covers the header's other fields and the table, and so, through the table, the whole file.
    pub fn expected_checksum(&self, sections: &[Section]) -> u64 {
        let fields = &bytemuck::bytes_of(self)[..std::mem::offset_of!(Self, checksum)];
        checksum([fields, bytemuck::cast_slice(sections)])
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Section {
    pub tag: Tag,
    pub flags: u16,
    pub record_size: u16,
    pub offset: u64,
    pub size: u64,
    pub checksum: u64,
}

impl Section {
    /// Lies inside the file once `read_sections` has accepted the section.
    pub fn range(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.size) as usize
    }

    /// The bytes that the checksum covers.
    pub fn padded_range(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.size).next_multiple_of(SECTION_ALIGNMENT) as usize
    }
}

/// Empty for a section that is left out.
pub(crate) fn section_bytes<'a>(bytes: &'a [u8], sections: &[Section], tag: Tag) -> &'a [u8] {
    sections.iter().find(|section| section.tag == tag).map_or(&[], |section| &bytes[section.range()])
}

pub(crate) fn checksum<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let mut hasher = Xxh3::new();
    pieces.into_iter().for_each(|piece| hasher.update(piece));
    hasher.digest()
}

pub(crate) fn table_end(section_count: usize) -> usize {
    size_of::<Header>() + section_count * size_of::<Section>()
}

/// Reads the header and a table whose sections tile the rest of the file.
pub(crate) fn read_sections(bytes: &[u8]) -> Result<(Header, Vec<Section>), FormatError> {
    let actual = bytes.len() as u64;
    let truncated = |expected: usize| FormatError::Truncated { expected: expected as u64, actual };
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(match bytes.starts_with(b"version https://git-lfs") {
            true => FormatError::LfsPointer,
            false => FormatError::NotABlob,
        });
    }
    let header: Header =
        bytemuck::pod_read_unaligned(bytes.get(..table_end(0)).ok_or(truncated(table_end(0)))?);
    if !(1..=FORMAT_VERSION).contains(&header.version) {
        return Err(FormatError::UnsupportedVersion { version: header.version });
    }
    if actual < header.file_size {
        return Err(FormatError::Truncated { expected: header.file_size, actual });
    }
    if header.section_count > MAX_SECTIONS {
        return Err(FormatError::TooManySections { count: header.section_count });
    }
    let end = table_end(header.section_count as usize);
    let sections: Vec<Section> =
        bytemuck::pod_collect_to_vec(bytes.get(table_end(0)..end).ok_or(truncated(end))?);
    if header.checksum != header.expected_checksum(&sections) {
        return Err(FormatError::HeaderChecksum);
    }

    let mut next = end as u64;
    for (index, section) in sections.iter().enumerate() {
        let tag = section.tag;
        next = (section.offset.checked_add(section.size))
            .and_then(|end| end.checked_next_multiple_of(SECTION_ALIGNMENT))
            .filter(|&end| section.offset == next && end <= header.file_size)
            .ok_or(FormatError::MisplacedSection { tag, offset: section.offset, size: section.size })?;
        if sections[..index].iter().any(|earlier| earlier.tag == tag) {
            return Err(FormatError::DuplicateSection { tag });
        }
        if section.flags & REQUIRED != 0 && !Tag::ESSENTIAL.contains(&tag) {
            return Err(FormatError::UnknownRequiredSection { tag });
        }
    }
    if next != actual {
        return Err(FormatError::TrailingBytes { expected: next, actual });
    }
    Ok((header, sections))
}
