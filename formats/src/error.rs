//! What can be wrong with a blob.

use crate::{FORMAT_VERSION, MAX_LEVELS, Tag};

/// A fault in a blob. It does not name the file, which only the caller knows.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum FormatError {
    #[error("not a .wsg blob (wrong magic bytes)")]
    NotABlob,
    #[error("a Git LFS pointer, not the blob itself; run `git lfs pull`")]
    LfsPointer,
    #[error("format version {version}, but this build reads up to version {FORMAT_VERSION}")]
    UnsupportedVersion { version: u32 },
    #[error("truncated: {actual} bytes of at least {expected}")]
    Truncated { expected: u64, actual: u64 },
    #[error("{actual} bytes long, but its sections end at byte {expected}")]
    TrailingBytes { expected: u64, actual: u64 },
    #[error("the header claims {count} sections")]
    TooManySections { count: u32 },
    #[error("the header or the table of sections is damaged (wrong checksum)")]
    HeaderChecksum,
    #[error("section {tag} is damaged (wrong checksum)")]
    SectionChecksum { tag: Tag },
    #[error("section {tag} ({size} bytes at {offset}) does not follow the one before it inside the file")]
    MisplacedSection { tag: Tag, offset: u64, size: u64 },
    #[error("section {tag} occurs twice")]
    DuplicateSection { tag: Tag },
    #[error("needs section {tag}, which this build does not know")]
    UnknownRequiredSection { tag: Tag },
    #[error(
        "section {tag} has {size} bytes of {record_size}-byte records; whole ones of {minimum} are needed"
    )]
    RecordSize { tag: Tag, size: u64, record_size: u16, minimum: usize },
    #[error("record {record} of section {tag} holds an unknown enumeration value")]
    UnknownValue { tag: Tag, record: usize },
    #[error("the names are not UTF-8")]
    NamesNotUtf8,
    #[error("record {record} of section {tag} points outside section {target}")]
    BadReference { tag: Tag, record: usize, target: Tag },
    #[error("record {record} of section {tag} starts in section {target} before the last one ends")]
    Overlap { tag: Tag, record: usize, target: Tag },
    #[error("record {record} of section {tag} has an invalid {field}")]
    InvalidField { tag: Tag, record: usize, field: &'static str },
    #[error("mesh {mesh} has {count} levels; it needs 1 to {MAX_LEVELS}")]
    LevelCount { mesh: usize, count: u32 },
    #[error("primitive {primitive} has index {index}, but only {vertex_count} vertices")]
    IndexOutOfRange { primitive: usize, index: u32, vertex_count: u32 },
    #[error("primitive {primitive} uses joint {joint}, but its mesh has only {joint_count}")]
    JointOutOfRange { primitive: usize, joint: u16, joint_count: u32 },
    #[error("section {tag} has outgrown the format's 32-bit offsets")]
    TooLarge { tag: Tag },
    #[error("in the far levels: {0}")]
    InFarLevels(Box<FormatError>),
    #[error("far levels have far levels of their own")]
    NestedFarLevels,
    #[error("page {group} of the clusters of mesh {mesh}: {fault}")]
    Page { mesh: usize, group: usize, fault: PageFault },
    #[error(
        "the clusters of mesh {mesh} do not hold each triangle of level 0 once, or do not match their groups"
    )]
    BrokenHierarchy { mesh: usize },
    #[error("section {tag} would decode to {size} bytes; the limit for a file of this size is {limit}")]
    DecodedSize { tag: Tag, size: u64, limit: u64 },
    #[error("there is no memory for the {size} bytes of section {tag}")]
    OutOfMemory { tag: Tag, size: u64 },
    #[error("compressed chunk {chunk}, of section {tag}, is damaged")]
    Chunk { tag: Tag, chunk: usize },
    #[error("its textures are in files of their own, which have not been supplied")]
    TexturesNotSupplied,
    #[error("not the texture that its name stands for; bake again to write it anew")]
    WrongTexture,
    #[error("its texture file {name}: {cause}")]
    InTextureFile { name: String, cause: Box<FormatError> },
}

/// What is wrong with a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum PageFault {
    #[error("its size does not match its counts")]
    Size,
    #[error("its primitives do not rise, or are not in level 0")]
    Primitive,
    #[error("it has a wrong number of clusters, triangles or vertices")]
    Count,
    #[error("a cluster is of an unknown kind")]
    UnknownKind,
    #[error("a cluster names triangles that level 0 lacks")]
    Run,
    #[error("a cluster names a group that it does not replace")]
    FinerGroup,
    #[error("an index names no vertex")]
    Index,
    #[error("it or its part of level 0 is damaged (wrong checksum)")]
    Checksum,
}
