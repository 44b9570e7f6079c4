//! Assembling a blob.

mod clusters;
mod compress;
mod far;
mod motion;
mod shading;
mod textures;

use std::io::{self, Write};

use crate::container::{self, SectionBytes};
use crate::tables::Tables;
use crate::validate::validate;
use crate::{
    Blob, Bulk, FormatError, Level, Material, Mesh, Name, Node, PackedMesh, PackedPrimitive, Primitive,
    Sampler, Scene, Tag, Zstd,
};

/// Longer than any stride or alignment.
static ZEROS: [u8; 128] = [0; 128];

/// A bulk section, kept as the pieces that it was given so that nothing is copied before it is written.
#[derive(Debug, Default)]
struct Pieces {
    /// Each with the number of zeros before it.
    pieces: Vec<(usize, Vec<u8>)>,
    size: usize,
}

impl Pieces {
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
        pieces.extend((!pieces.is_empty()).then(|| &ZEROS[..self.size.next_multiple_of(4) - self.size]));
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
    vertices: Pieces,
    indices: Pieces,
    texels: Pieces,
    deformation: Pieces,
    pages: Pieces,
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

    /// Checks the contents as [`Blob::open`] would, and hands the file over piece by piece.
    fn emit<E: From<FormatError>>(&self, sink: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        if let Some(tag) = self.outgrown {
            return Err(FormatError::TooLarge { tag }.into());
        }
        let bulk = [&self.vertices, &self.indices, &self.texels, &self.deformation, &self.pages];
        if self.far.as_ref().is_some_and(|far| far.far().is_some()) {
            return Err(FormatError::NestedFarLevels.into());
        }
        validate(&self.tables, bulk.map(|it| it.size), self.far.as_ref().map(Blob::tables))?;

        let mut contents = self.tables.sections();
        contents.extend(bulk.iter().zip(Bulk::ALL).map(|(pieces, bulk)| pieces.section(bulk.tag())));
        let far = self.far.iter().map(Blob::bytes).collect();
        contents.push(SectionBytes { tag: Tag::FAR_BLOB, record_size: 1, pieces: far });
        container::write(contents, sink)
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

    /// The blob's bytes, compressed on rayon's current pool. [`Blob::open`] gives back the same blob, but that a triangle
    /// may start at another of its corners. Invalid contents give an error that wraps a [`FormatError`].
    pub fn to_compressed_bytes(&self, zstd: Zstd) -> io::Result<Vec<u8>> {
        compress::compress(&Blob::open(&self.to_bytes()?[..])?, zstd)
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
