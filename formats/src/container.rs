//! The header and the table of sections.

use std::fmt;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::Xxh3;

use crate::FormatError;

/// The first eight bytes of every blob. Text-mode transfers change them.
pub const MAGIC: [u8; 8] = *b"\x89WSG\r\n\x1a\n";

/// The version that this crate writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

pub(crate) const SECTION_ALIGNMENT: u64 = 16;
pub(crate) const REQUIRED: u16 = 1;
const MAX_SECTIONS: u32 = 256;

/// The four-letter name of a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Tag(pub [u8; 4]);

impl Tag {
    pub(crate) const NAMES: Self = Self(*b"NAME");
    pub(crate) const MESHES: Self = Self(*b"MESH");
    pub(crate) const LEVELS: Self = Self(*b"LEVL");
    pub(crate) const PRIMITIVES: Self = Self(*b"PRIM");
    pub(crate) const NODES: Self = Self(*b"NODE");
    pub(crate) const SCENES: Self = Self(*b"SCEN");
    pub(crate) const ROOTS: Self = Self(*b"ROOT");
    pub(crate) const MATERIALS: Self = Self(*b"MATL");
    pub(crate) const SAMPLERS: Self = Self(*b"SAMP");
    pub(crate) const TEXTURES: Self = Self(*b"TEXR");
    pub(crate) const VERTICES: Self = Self(*b"VERT");
    pub(crate) const INDICES: Self = Self(*b"INDX");
    pub(crate) const TEXELS: Self = Self(*b"TEXL");
    pub(crate) const MESH_DEFORMATIONS: Self = Self(*b"MDEF");
    pub(crate) const PRIMITIVE_DEFORMATIONS: Self = Self(*b"PDEF");
    pub(crate) const MORPH_TARGETS: Self = Self(*b"MORF");
    pub(crate) const JOINT_BOUNDS: Self = Self(*b"JBND");
    pub(crate) const SKINS: Self = Self(*b"SKIN");
    pub(crate) const JOINTS: Self = Self(*b"JOIN");
    pub(crate) const RIGS: Self = Self(*b"RIGS");
    pub(crate) const CLIPS: Self = Self(*b"CLIP");
    pub(crate) const TRACKS: Self = Self(*b"TRAK");
    pub(crate) const NUMBERS: Self = Self(*b"NUMS");
    pub(crate) const DEFORMATION: Self = Self(*b"DEFM");

    /// The sections without which a blob cannot be drawn. The others only set it in motion.
    pub(crate) const ESSENTIAL: &[Self] = &[
        Self::NAMES,
        Self::MESHES,
        Self::LEVELS,
        Self::PRIMITIVES,
        Self::NODES,
        Self::SCENES,
        Self::ROOTS,
        Self::MATERIALS,
        Self::SAMPLERS,
        Self::TEXTURES,
        Self::VERTICES,
        Self::INDICES,
        Self::TEXELS,
    ];
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(f)
    }
}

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
