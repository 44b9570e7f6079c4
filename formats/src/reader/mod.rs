//! Opening a blob: validate once, then borrow.

mod motion;
mod shading;

use crate::container::{self, Header, Section};
use crate::reference::span;
use crate::tables::Tables;
use crate::validate::{BulkSizes, validate};
use crate::{
    FormatError, Level, Material, Mesh, Name, Node, Primitive, Sampler, Scene, Tag, Texture, Vertex,
};

/// A validated blob over any bytes: a `Vec<u8>`, a slice or a memory map.
///
/// Methods that take a record expect one of this blob's own, and may panic on any other.
pub struct Blob<B> {
    bytes: B,
    header: Header,
    sections: Vec<Section>,
    tables: Tables,
}

impl<B: AsRef<[u8]>> Blob<B> {
    /// Checks the header and every record, without touching vertices, indices or texels.
    ///
    /// Afterwards every range and reference in the records is in bounds. The values of the
    /// indices are not checked until [`verify`](Self::verify).
    pub fn open(bytes: B) -> Result<Self, FormatError> {
        let (header, sections) = container::read_sections(bytes.as_ref())?;
        let tables = Tables::read(bytes.as_ref(), &sections)?;
        let blob = Self { bytes, header, sections, tables };
        let [vertices, indices, texels, deformation] =
            [Tag::VERTICES, Tag::INDICES, Tag::TEXELS, Tag::DEFORMATION].map(|tag| blob.section(tag).len());
        validate(&blob.tables, BulkSizes { vertices, indices, texels, deformation })?;
        Ok(blob)
    }

    /// Reads the whole blob: checks the checksum of every byte, and every index and joint index.
    pub fn verify(&self) -> Result<(), FormatError> {
        for section in &self.sections {
            if container::checksum([&self.bytes()[section.padded_range()]]) != section.checksum {
                return Err(FormatError::SectionChecksum { tag: section.tag });
            }
        }
        for (primitive, record) in self.primitives().iter().enumerate() {
            let (index, vertex_count) = (self.indices_of(record).max().unwrap_or(0), record.vertex_count);
            if index >= vertex_count {
                return Err(FormatError::IndexOutOfRange { primitive, index, vertex_count });
            }
        }
        self.verify_joints()
    }

    fn section(&self, tag: Tag) -> &[u8] {
        self.sections
            .iter()
            .find(|section| section.tag == tag)
            .map_or(&[], |section| &self.bytes()[section.range()])
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    /// The vertex section, ready for a vertex buffer.
    pub fn vertex_bytes(&self) -> &[u8] {
        self.section(Tag::VERTICES)
    }

    /// The index section, ready for an index buffer.
    pub fn index_bytes(&self) -> &[u8] {
        self.section(Tag::INDICES)
    }

    /// The texel section, into which [`Texture::mips`] points.
    pub fn texel_bytes(&self) -> &[u8] {
        self.section(Tag::TEXELS)
    }

    /// Decodes a primitive's vertices.
    pub fn vertices_of(&self, primitive: &Primitive) -> impl ExactSizeIterator<Item = Vertex> + use<'_, B> {
        primitive.layout.decode(&self.vertex_bytes()[primitive.vertex_range()], primitive.dequantization)
    }

    /// Decodes a primitive's indices, which count from its own first vertex.
    pub fn indices_of(&self, primitive: &Primitive) -> impl ExactSizeIterator<Item = u32> + use<'_, B> {
        primitive.index_width.decode(&self.index_bytes()[primitive.index_range()])
    }
}

impl<B> Blob<B> {
    /// The version of the format in which the blob was written.
    pub fn format_version(&self) -> u32 {
        self.header.version
    }

    /// The header's checksum. It changes with any byte of a blob that passes [`verify`](Self::verify).
    pub fn checksum(&self) -> u64 {
        self.header.checksum
    }

    /// The text of a name.
    pub fn name(&self, name: Name) -> &str {
        &self.tables.names[span(name.offset, name.length, 1)]
    }

    /// Every mesh.
    pub fn meshes(&self) -> &[Mesh] {
        &self.tables.meshes
    }

    /// A mesh's levels, level 0 first.
    pub fn levels_of(&self, mesh: &Mesh) -> &[Level] {
        &self.tables.levels[span(mesh.first_level, mesh.level_count, 1)]
    }

    /// Every primitive of every level.
    pub fn primitives(&self) -> &[Primitive] {
        &self.tables.primitives
    }

    /// A level's primitives.
    pub fn primitives_of(&self, level: &Level) -> &[Primitive] {
        &self.tables.primitives[span(level.first_primitive, level.primitive_count, 1)]
    }

    /// The triangles of all of a level's primitives.
    pub fn triangle_count(&self, level: &Level) -> u64 {
        self.primitives_of(level).iter().map(|primitive| u64::from(primitive.index_count / 3)).sum()
    }

    /// The vertices of all of a level's primitives.
    pub fn vertex_count(&self, level: &Level) -> u64 {
        self.primitives_of(level).iter().map(|primitive| u64::from(primitive.vertex_count)).sum()
    }

    /// Every node, parents before their children.
    pub fn nodes(&self) -> &[Node] {
        &self.tables.nodes
    }

    /// Every scene, the default one first.
    pub fn scenes(&self) -> &[Scene] {
        &self.tables.scenes
    }

    /// The indices of a scene's root nodes.
    pub fn roots_of(&self, scene: &Scene) -> &[u32] {
        &self.tables.roots[span(scene.first_root, scene.root_count, 1)]
    }

    /// Every material.
    pub fn materials(&self) -> &[Material] {
        &self.tables.materials
    }

    /// Every sampler.
    pub fn samplers(&self) -> &[Sampler] {
        &self.tables.samplers
    }

    /// Every texture.
    pub fn textures(&self) -> &[Texture] {
        &self.tables.textures
    }
}

impl<B> std::fmt::Debug for Blob<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Blob").field("sections", &self.sections).finish_non_exhaustive()
    }
}
