//! The small sections of a blob, between their records and their bytes.

use bytemuck::{CheckedBitPattern, NoUninit};

use crate::container::Section;
use crate::{FormatError, Level, Material, Mesh, Node, Primitive, Sampler, Scene, Tag, Texture};

/// Held as copies, so that they stay valid even if a mapped file changes under the reader.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tables {
    pub names: String,
    pub meshes: Vec<Mesh>,
    pub levels: Vec<Level>,
    pub primitives: Vec<Primitive>,
    pub nodes: Vec<Node>,
    pub scenes: Vec<Scene>,
    pub roots: Vec<u32>,
    pub materials: Vec<Material>,
    pub samplers: Vec<Sampler>,
    pub textures: Vec<Texture>,
}

/// A section on its way to a file.
pub(crate) struct SectionBytes<'a> {
    pub tag: Tag,
    pub record_size: u16,
    pub pieces: Vec<&'a [u8]>,
}

impl Tables {
    pub fn read(bytes: &[u8], sections: &[Section]) -> Result<Self, FormatError> {
        let names =
            sections.iter().find(|section| section.tag == Tag::NAMES).map_or(&[][..], |s| &bytes[s.range()]);
        Ok(Self {
            names: String::from_utf8(names.to_vec()).map_err(|_| FormatError::NamesNotUtf8)?,
            meshes: read_records(bytes, sections, Tag::MESHES)?,
            levels: read_records(bytes, sections, Tag::LEVELS)?,
            primitives: read_records(bytes, sections, Tag::PRIMITIVES)?,
            nodes: read_records(bytes, sections, Tag::NODES)?,
            scenes: read_records(bytes, sections, Tag::SCENES)?,
            roots: read_records(bytes, sections, Tag::ROOTS)?,
            materials: read_records(bytes, sections, Tag::MATERIALS)?,
            samplers: read_records(bytes, sections, Tag::SAMPLERS)?,
            textures: read_records(bytes, sections, Tag::TEXTURES)?,
        })
    }

    pub fn sections(&self) -> Vec<SectionBytes<'_>> {
        vec![
            record_bytes(Tag::NAMES, self.names.as_bytes()),
            record_bytes(Tag::MESHES, &self.meshes),
            record_bytes(Tag::LEVELS, &self.levels),
            record_bytes(Tag::PRIMITIVES, &self.primitives),
            record_bytes(Tag::NODES, &self.nodes),
            record_bytes(Tag::SCENES, &self.scenes),
            record_bytes(Tag::ROOTS, &self.roots),
            record_bytes(Tag::MATERIALS, &self.materials),
            record_bytes(Tag::SAMPLERS, &self.samplers),
            record_bytes(Tag::TEXTURES, &self.textures),
        ]
    }
}

fn record_bytes<T: NoUninit>(tag: Tag, records: &[T]) -> SectionBytes<'_> {
    SectionBytes { tag, record_size: size_of::<T>() as u16, pieces: vec![bytemuck::cast_slice(records)] }
}

/// Reads the known start of each record, since a later writer may have made records longer.
fn read_records<T: CheckedBitPattern>(
    bytes: &[u8],
    sections: &[Section],
    tag: Tag,
) -> Result<Vec<T>, FormatError> {
    let Some(section) = sections.iter().find(|section| section.tag == tag) else {
        return Ok(Vec::new());
    };
    let (Section { size, record_size, .. }, minimum) = (*section, size_of::<T>());
    if usize::from(record_size) < minimum || size % u64::from(record_size) != 0 {
        return Err(FormatError::RecordSize { tag, size, record_size, minimum });
    }
    let read = |(record, bytes): (usize, &[u8])| {
        bytemuck::checked::try_pod_read_unaligned(&bytes[..minimum])
            .map_err(|_| FormatError::UnknownValue { tag, record })
    };
    bytes[section.range()].chunks_exact(record_size.into()).enumerate().map(read).collect()
}
