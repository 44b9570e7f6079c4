//! Opening a blob: validate once, then borrow.

mod bulk;
mod clusters;
mod far;
mod motion;
mod shading;
mod textures;

use std::sync::Arc;

use crate::compression::{self, chunks::Chunks};
use crate::container::{self, Header, Section, section_bytes};
use crate::reference::span;
use crate::tables::{Tables, read_records};
use crate::validate::{BulkSizes, validate};
use crate::{
    Bulk, FormatError, Level, Material, Mesh, Name, Node, Primitive, Sampler, Scene, Tag, Texture, Vertex,
};

/// A validated blob over any bytes: a `Vec<u8>`, a slice or a memory map.
///
/// Methods that take a record expect one of this blob's own, and may panic on any other.
pub struct Blob<B> {
    bytes: B,
    contents: Arc<Contents>,
}

/// All that opening a blob has read and checked.
struct Contents {
    header: Header,
    sections: Vec<Section>,
    tables: Tables,
    far: Option<Arc<Contents>>,
    sizes: BulkSizes,
    /// Only a compressed blob has them.
    chunks: Option<Chunks>,
    /// The bulk sections that the file does not have as they are, once they have been decoded or supplied.
    decoded: [Option<Vec<u8>>; Bulk::ALL.len()],
}

impl Contents {
    fn read(bytes: &[u8], read_far: fn(&[u8]) -> Result<Self, FormatError>) -> Result<Self, FormatError> {
        let (header, sections) = container::read_sections(bytes)?;
        let section = |tag| section_bytes(bytes, &sections, tag);
        let (tables, chunks) = match sections.iter().find(|it| it.tag == Tag::COMPRESSED_TABLES) {
            None => (Tables::read(bytes, &sections)?, None),
            Some(compressed) => {
                compressed.verify(bytes)?;
                let inner = compression::unpack_tables(&bytes[compressed.range()], bytes.len())?;
                let (_, inner_sections) = container::read_sections(&inner)?;
                let records = read_records(&inner, &inner_sections, Tag::CHUNKS)?;
                let chunks = Chunks::new(&records, section(Tag::COMPRESSED_DATA).len(), bytes.len())?;
                (Tables::read(&inner, &inner_sections)?, Some(chunks))
            }
        };
        let far = Some(section(Tag::FAR_BLOB)).filter(|far| !far.is_empty()).map(read_far).transpose()?;
        let mut sizes =
            Bulk::ALL.map(|bulk| chunks.as_ref().map_or(section(bulk.tag()).len(), |it| it.size(bulk)));
        if let Some(last) = tables.textures.last().filter(|_| tables.textures_are_shared) {
            sizes[Bulk::Texels as usize] = last.texel_range().end.min(isize::MAX as usize);
        }
        validate(&tables, sizes, far.as_ref().map(|far| &far.tables))?;
        Ok(Self {
            header,
            sections,
            tables,
            far: far.map(Arc::new),
            sizes,
            chunks,
            decoded: Default::default(),
        })
    }

    fn read_with_far(bytes: &[u8]) -> Result<Self, FormatError> {
        Self::read(bytes, |far| Self::read(far, |_| Err(FormatError::NestedFarLevels)).map_err(in_far_levels))
    }
}

fn in_far_levels(error: FormatError) -> FormatError {
    FormatError::InFarLevels(Box::new(error))
}

impl<B: AsRef<[u8]>> Blob<B> {
    /// Checks the header and every record. It touches no vertices, indices or texels of a plain blob.
    ///
    /// Afterwards every range and reference in the records is in bounds. The values of the
    /// indices are not checked until [`verify`](Self::verify).
    ///
    /// A compressed blob is decoded into memory, on rayon's current pool, and its indices are checked. Shared textures
    /// are yet to be [supplied](Self::supply_textures).
    pub fn open(bytes: B) -> Result<Self, FormatError> {
        let mut contents = Contents::read_with_far(bytes.as_ref())?;
        contents.decode(bytes.as_ref())?;
        Ok(Self { bytes, contents: Arc::new(contents) })
    }

    /// As [`open`](Self::open), but it decodes nothing except the tables. Take the rest with [`read`](Self::read) and
    /// [`read_page`](Self::read_page): for a compressed blob, the other methods that give bulk data have none, and may panic.
    pub fn open_tables(bytes: B) -> Result<Self, FormatError> {
        Ok(Self { contents: Arc::new(Contents::read_with_far(bytes.as_ref())?), bytes })
    }

    /// Reads the whole blob: checks the checksum of every byte, every index and joint index, and every page of clusters.
    pub fn verify(&self) -> Result<(), FormatError> {
        self.contents.sections.iter().try_for_each(|section| section.verify(self.bytes()))?;
        let is_undecoded = |bulk| self.whole(bulk).len() < self.bulk_size(bulk);
        if is_undecoded(Bulk::Vertices) || (is_undecoded(Bulk::Texels) && !self.has_shared_textures()) {
            return Blob::open(self.bytes())?.verify();
        }
        self.contents.check_indices(0, self.index_bytes())?;
        self.verify_joints()?;
        self.verify_textures()?;
        self.verify_clusters()?;
        self.far().map_or(Ok(()), |far| far.verify().map_err(in_far_levels))
    }

    pub(crate) fn section(&self, tag: Tag) -> &[u8] {
        section_bytes(self.bytes(), &self.contents.sections, tag)
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    /// The vertex section, ready for a vertex buffer.
    pub fn vertex_bytes(&self) -> &[u8] {
        self.whole(Bulk::Vertices)
    }

    /// The index section, ready for an index buffer.
    pub fn index_bytes(&self) -> &[u8] {
        self.whole(Bulk::Indices)
    }

    /// The texel section, into which [`Texture::mips`] points. Shared textures must have been supplied.
    pub fn texel_bytes(&self) -> &[u8] {
        self.whole(Bulk::Texels)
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
    pub(crate) fn tables(&self) -> &Tables {
        &self.contents.tables
    }

    /// The version of the format in which the blob was written.
    pub fn format_version(&self) -> u32 {
        self.contents.header.version
    }

    /// The header's checksum. It changes with any byte of a blob that passes [`verify`](Self::verify).
    pub fn checksum(&self) -> u64 {
        self.contents.header.checksum
    }

    /// The text of a name.
    pub fn name(&self, name: Name) -> &str {
        &self.tables().names[span(name.offset, name.length, 1)]
    }

    /// Every mesh.
    pub fn meshes(&self) -> &[Mesh] {
        &self.tables().meshes
    }

    /// A mesh's levels, level 0 first.
    pub fn levels_of(&self, mesh: &Mesh) -> &[Level] {
        &self.tables().levels[span(mesh.first_level, mesh.level_count, 1)]
    }

    /// Every primitive of every level.
    pub fn primitives(&self) -> &[Primitive] {
        &self.tables().primitives
    }

    /// A level's primitives.
    pub fn primitives_of(&self, level: &Level) -> &[Primitive] {
        &self.tables().primitives[span(level.first_primitive, level.primitive_count, 1)]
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
        &self.tables().nodes
    }

    /// Every scene, the default one first.
    pub fn scenes(&self) -> &[Scene] {
        &self.tables().scenes
    }

    /// The indices of a scene's root nodes.
    pub fn roots_of(&self, scene: &Scene) -> &[u32] {
        &self.tables().roots[span(scene.first_root, scene.root_count, 1)]
    }

    /// Every material.
    pub fn materials(&self) -> &[Material] {
        &self.tables().materials
    }

    /// Every sampler.
    pub fn samplers(&self) -> &[Sampler] {
        &self.tables().samplers
    }

    /// Every texture.
    pub fn textures(&self) -> &[Texture] {
        &self.tables().textures
    }
}

impl<B> std::fmt::Debug for Blob<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Blob").field("sections", &self.contents.sections).finish_non_exhaustive()
    }
}
