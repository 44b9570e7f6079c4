//! Assembling a blob.

mod clusters;
mod far;
mod motion;
mod shading;

use std::io::{self, Write};

use crate::container::{self, Header, REQUIRED, SECTION_ALIGNMENT, Section};
use crate::tables::{SectionBytes, Tables};
use crate::validate::{BulkSizes, validate};
use crate::{
    Blob, FORMAT_VERSION, FormatError, Level, MAGIC, Material, Mesh, Name, Node, PackedMesh, PackedPrimitive,
    Primitive, Sampler, Scene, Tag, Texture, TextureFormat,
};

/// Longer than any stride or alignment.
static ZEROS: [u8; 128] = [0; 128];

/// A bulk section, kept as the pieces that it was given so that nothing is copied before it is written.
#[derive(Debug, Default)]
struct Bulk {
    /// Each with the number of zeros before it.
    pieces: Vec<(usize, Vec<u8>)>,
    size: usize,
}

impl Bulk {
    /// Returns the offset of `bytes`.
    fn push(&mut self, bytes: Vec<u8>, alignment: usize) -> usize {
        let offset = self.size.next_multiple_of(alignment);
        let padding = offset - self.size;
        self.size = offset + bytes.len();
        self.pieces.push((padding, bytes));
        offset
    }

    fn section(&self, tag: Tag) -> SectionBytes<'_> {
        let mut pieces: Vec<_> =
            self.pieces.iter().flat_map(|(padding, bytes)| [&ZEROS[..*padding], bytes]).collect();
        // GPU copies move whole words.
        pieces.push(&ZEROS[..self.size.next_multiple_of(4) - self.size]);
        SectionBytes { tag, record_size: 1, pieces }
    }
}

/// Collects a blob's contents. The bytes depend on the calls and their order alone.
///
/// Each `add_` method returns the index by which other records refer to the new one.
/// References are checked when the blob is written.
#[derive(Debug, Default)]
pub struct BlobBuilder {
    tables: Tables,
    vertices: Bulk,
    indices: Bulk,
    texels: Bulk,
    deformation: Bulk,
    pages: Bulk,
    far: Option<Blob<Vec<u8>>>,
    outgrown: Option<Tag>,
}

fn push<T>(records: &mut Vec<T>, record: T) -> u32 {
    records.push(record);
    records.len() as u32 - 1
}

impl BlobBuilder {
    /// An empty blob.
    pub fn new() -> Self {
        Self::default()
    }

    fn narrow(&mut self, tag: Tag, value: usize) -> u32 {
        u32::try_from(value).unwrap_or_else(|_| {
            self.outgrown = Some(tag);
            0
        })
    }

    /// Stores the name of a node, a material or a light.
    pub fn add_name(&mut self, text: &str) -> Name {
        if text.is_empty() {
            return Name::default();
        }
        let offset = self.tables.names.len() as u32;
        self.tables.names.push_str(text);
        self.narrow(Tag::NAMES, self.tables.names.len());
        Name { offset, length: text.len() as u32 }
    }

    /// Appends a mesh, with each primitive's vertices at a multiple of their stride.
    pub fn add_mesh(&mut self, name: &str, mesh: PackedMesh) -> u32 {
        let record = Mesh {
            name: self.add_name(name),
            first_level: self.tables.levels.len() as u32,
            level_count: mesh.levels.len() as u32,
            bounds: mesh.bounds,
        };
        self.add_mesh_deformation(&mesh.morph_targets, &mesh.joint_bounds);
        self.add_clusters(mesh.clusters);
        for level in mesh.levels {
            self.tables.levels.push(Level {
                first_primitive: self.tables.primitives.len() as u32,
                primitive_count: level.primitives.len() as u32,
                error: level.error,
                switch_error: level.switch_error,
                flags: if level.authored { Level::AUTHORED } else { 0 },
            });
            level.primitives.into_iter().for_each(|primitive| self.add_primitive(primitive));
        }
        push(&mut self.tables.meshes, record)
    }

    fn add_primitive(&mut self, packed: PackedPrimitive) {
        let (stride, index_size) = (packed.layout.stride(), packed.index_width.size());
        let (vertex_count, index_count) = (packed.vertices.len() / stride, packed.indices.len() / index_size);
        self.add_primitive_deformation(&packed.deformation, vertex_count);
        let base_vertex = self.vertices.push(packed.vertices, stride) / stride;
        let first_index = self.indices.push(packed.indices, 4) / index_size;
        let record = Primitive {
            layout: packed.layout,
            attributes: packed.attributes,
            index_width: packed.index_width,
            first_index: self.narrow(Tag::INDICES, first_index),
            index_count: self.narrow(Tag::INDICES, index_count),
            base_vertex: self.narrow(Tag::VERTICES, base_vertex),
            vertex_count: self.narrow(Tag::VERTICES, vertex_count),
            material: packed.material,
            source_primitive: packed.source_primitive,
            dequantization: packed.dequantization,
        };
        self.tables.primitives.push(record);
    }

    /// Appends a node. Its parent must have been added already.
    pub fn add_node(&mut self, node: Node) -> u32 {
        push(&mut self.tables.nodes, node)
    }

    /// Appends a scene of nodes that have no parent. The first scene is the default.
    pub fn add_scene(&mut self, name: &str, roots: &[u32]) -> u32 {
        let first_root = self.tables.roots.len() as u32;
        self.tables.roots.extend(roots);
        let scene = Scene { name: self.add_name(name), first_root, root_count: roots.len() as u32 };
        push(&mut self.tables.scenes, scene)
    }

    /// Appends a material.
    pub fn add_material(&mut self, material: Material) -> u32 {
        push(&mut self.tables.materials, material)
    }

    /// Appends a sampler.
    pub fn add_sampler(&mut self, sampler: Sampler) -> u32 {
        push(&mut self.tables.samplers, sampler)
    }

    /// Appends a texture of `[width, height]` texels. `mips` are laid out as [`Mip`](crate::Mip) says, largest first.
    pub fn add_texture(
        &mut self,
        name: &str,
        format: TextureFormat,
        [width, height]: [u32; 2],
        mips: Vec<Vec<u8>>,
    ) -> Result<u32, FormatError> {
        let offset = self.texels.size.next_multiple_of(SECTION_ALIGNMENT as usize) as u64;
        let mut texture =
            Texture { name: Name::default(), format, width, height, mip_count: mips.len() as u32, offset };
        if !texture.mips().map(|mip| mip.range.len()).eq(mips.iter().map(Vec::len)) {
            let record = self.tables.textures.len();
            return Err(FormatError::InvalidField { tag: Tag::TEXTURES, record, field: "mip length" });
        }
        texture.name = self.add_name(name);
        self.texels.push(Vec::new(), SECTION_ALIGNMENT as usize);
        for mip in mips {
            self.texels.push(mip, 1);
        }
        Ok(push(&mut self.tables.textures, texture))
    }

    /// Checks the contents as [`Blob::open`] would, and hands the file over piece by piece.
    fn emit<E: From<FormatError>>(&self, mut sink: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        if let Some(tag) = self.outgrown {
            return Err(FormatError::TooLarge { tag }.into());
        }
        let sizes = BulkSizes {
            vertices: self.vertices.size,
            indices: self.indices.size,
            texels: self.texels.size,
            deformation: self.deformation.size,
            pages: self.pages.size,
        };
        if self.far.as_ref().is_some_and(|far| far.far().is_some()) {
            return Err(FormatError::NestedFarLevels.into());
        }
        validate(&self.tables, sizes, self.far.as_ref().map(Blob::tables))?;

        let mut contents = self.tables.sections();
        contents.push(self.vertices.section(Tag::VERTICES));
        contents.push(self.indices.section(Tag::INDICES));
        contents.push(self.texels.section(Tag::TEXELS));
        contents.push(self.deformation.section(Tag::DEFORMATION));
        contents.push(self.pages.section(Tag::CLUSTER_PAGES));
        let far = self.far.iter().map(Blob::bytes).collect();
        contents.push(SectionBytes { tag: Tag::FAR_BLOB, record_size: 1, pieces: far });
        contents.retain(|content| content.pieces.iter().any(|piece| !piece.is_empty()));

        let mut offset = container::table_end(contents.len()) as u64;
        let mut sections = Vec::new();
        for SectionBytes { tag, record_size, pieces } in &mut contents {
            let size: u64 = pieces.iter().map(|piece| piece.len() as u64).sum();
            let padded = size.next_multiple_of(SECTION_ALIGNMENT);
            pieces.push(&ZEROS[..(padded - size) as usize]);
            let checksum = container::checksum(pieces.iter().copied());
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

    /// The blob's bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>, FormatError> {
        let mut bytes =
            Vec::with_capacity(self.vertices.size + self.indices.size + self.texels.size + self.pages.size);
        self.emit(|piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(bytes)
    }

    /// Writes the blob in many small pieces, so `writer` should buffer.
    /// Invalid contents give an error that wraps a [`FormatError`], before anything is written.
    pub fn write_to(&self, mut writer: impl Write) -> io::Result<()> {
        self.emit(|piece| writer.write_all(piece))
    }
}

impl From<FormatError> for io::Error {
    fn from(error: FormatError) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}
