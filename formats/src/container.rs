//! The header and the table of sections.

use std::ops::Range;

use bytemuck::{NoUninit, Pod, Zeroable};
use xxhash_rust::xxh3::Xxh3;

use crate::{FORMAT_VERSION, FormatError, MAGIC, Tag};

pub(crate) const SECTION_ALIGNMENT: u64 = 16;
const REQUIRED: u16 = 1;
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
    fn padded_range(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.size).next_multiple_of(SECTION_ALIGNMENT) as usize
    }

    pub fn verify(&self, bytes: &[u8]) -> Result<(), FormatError> {
        let is_intact = checksum([&bytes[self.padded_range()]]) == self.checksum;
        is_intact.then_some(()).ok_or(FormatError::SectionChecksum { tag: self.tag })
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

fn table_end(section_count: usize) -> usize {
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

/// A section on its way to a file.
pub(crate) struct SectionBytes<'a> {
    pub tag: Tag,
    pub record_size: u16,
    pub pieces: Vec<&'a [u8]>,
}

pub(crate) fn record_bytes<T: NoUninit>(tag: Tag, records: &[T]) -> SectionBytes<'_> {
    SectionBytes { tag, record_size: size_of::<T>() as u16, pieces: vec![bytemuck::cast_slice(records)] }
}

/// Hands a file of these sections over piece by piece. Empty ones are left out.
pub(crate) fn write<E>(
    mut contents: Vec<SectionBytes>,
    mut sink: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    contents.retain(|content| content.pieces.iter().any(|piece| !piece.is_empty()));

    let mut offset = table_end(contents.len()) as u64;
    let mut sections = Vec::new();
    for SectionBytes { tag, record_size, pieces } in &mut contents {
        let size: u64 = pieces.iter().map(|piece| piece.len() as u64).sum();
        let padded = size.next_multiple_of(SECTION_ALIGNMENT);
        pieces.push(&[0; SECTION_ALIGNMENT as usize][..(padded - size) as usize]);
        let checksum = checksum(pieces.iter().copied());
        sections.push(Section {
            tag: *tag,
            flags: if Tag::ESSENTIAL.contains(tag) { REQUIRED } else { 0 },
            record_size: *record_size,
            offset,
            size,
            checksum,
        });
        offset += padded;
    }
    let section_count = sections.len() as u32;
    let mut header =
        Header { magic: MAGIC, version: FORMAT_VERSION, section_count, file_size: offset, checksum: 0 };
    header.checksum = header.expected_checksum(&sections);

    sink(bytemuck::bytes_of(&header))?;
    sink(bytemuck::cast_slice(&sections))?;
    contents.iter().flat_map(|content| &content.pieces).try_for_each(|piece| sink(piece))
}

pub(crate) fn to_bytes(contents: Vec<SectionBytes>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let Ok(()) = write(contents, |piece| {
        bytes.extend_from_slice(piece);
        Ok::<_, std::convert::Infallible>(())
    });
    bytes
}
