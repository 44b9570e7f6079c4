//! What marks a blob, its version and its sections.

use std::fmt;

use bytemuck::{Pod, Zeroable};

/// The first eight bytes of every blob. Text-mode transfers change them.
pub const MAGIC: [u8; 8] = *b"\x89WSG\r\n\x1a\n";

/// The version that this crate writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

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
    pub(crate) const LIGHTS: Self = Self(*b"LGHT");
    pub(crate) const CLEARCOATS: Self = Self(*b"COAT");
    pub(crate) const FAR_BLOB: Self = Self(*b"FARB");
    pub(crate) const FAR_MEMBERS: Self = Self(*b"FARM");
    pub(crate) const FAR_SUBSTITUTES: Self = Self(*b"FARS");
    pub(crate) const IMPOSTORS: Self = Self(*b"IMPO");
    pub(crate) const CLUSTERED_MESHES: Self = Self(*b"CMSH");
    pub(crate) const CLUSTER_GROUPS: Self = Self(*b"CGRP");
    pub(crate) const CLUSTER_PARENTS: Self = Self(*b"CPAR");
    pub(crate) const CLUSTER_PAGES: Self = Self(*b"CPAG");
    pub(crate) const TEXTURE_DIGESTS: Self = Self(*b"TXID");
    pub(crate) const SHARED_TEXTURES: Self = Self(*b"XTEX");
    pub(crate) const COMPRESSED_TABLES: Self = Self(*b"ZTAB");
    pub(crate) const COMPRESSED_DATA: Self = Self(*b"ZDAT");
    pub(crate) const CHUNKS: Self = Self(*b"CHNK");

    /// The sections without which a blob cannot be drawn. The others add motion, digests, lights, clearcoats, far levels and clusters.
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
        Self::SHARED_TEXTURES,
        Self::COMPRESSED_TABLES,
        Self::COMPRESSED_DATA,
        Self::CHUNKS,
    ];
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(f)
    }
}
