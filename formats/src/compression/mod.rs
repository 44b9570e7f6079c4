//! Compressed blobs. Their bulk is in *chunks* that each decode alone: one zstd frame around *pieces*, each of which has
//! the codec that suits it.

pub(crate) mod chunks;
pub(crate) mod piece;
pub(crate) mod plan;
mod texels;
mod vertices;

use crate::{FormatError, Tag};

/// Makes one zstd frame of its input. The writer takes it from its caller, so that readers need link no encoder.
pub type Zstd = fn(&[u8]) -> std::io::Result<Vec<u8>>;

/// What any compressed blob may decode to, in bytes; and what it may for each of its own bytes besides.
const BASE_ALLOWANCE: u64 = 1 << 30;
const MAX_EXPANSION: u64 = 1024;

/// The tables are copied once more when they are read, so they get less.
const BASE_TABLE_ALLOWANCE: u64 = 64 << 20;

fn check_size(tag: Tag, size: u64, file_size: usize) -> Result<(), FormatError> {
    let base = if tag == Tag::COMPRESSED_TABLES { BASE_TABLE_ALLOWANCE } else { BASE_ALLOWANCE };
    let limit = base.saturating_add((file_size as u64).saturating_mul(MAX_EXPANSION)).min(isize::MAX as u64);
    if size <= limit { Ok(()) } else { Err(FormatError::DecodedSize { tag, size, limit }) }
}

pub(crate) fn zeros(tag: Tag, size: usize) -> Result<Vec<u8>, FormatError> {
    bytemuck::try_zeroed_vec(size).map_err(|()| FormatError::OutOfMemory { tag, size: size as u64 })
}

/// Whether `frame` holds exactly as many bytes as `output` has.
fn unzstd(frame: &[u8], output: &mut [u8]) -> bool {
    thread_local!(static CONTEXT: std::cell::RefCell<zrip_decode::context::DecompressContext> = Default::default());
    CONTEXT.with_borrow_mut(|context| context.decompress_to_slice(frame, output)) == Ok(output.len())
}

/// The container that holds a compressed blob's tables, from its size and its frame.
pub(crate) fn unpack_tables(section: &[u8], file_size: usize) -> Result<Vec<u8>, FormatError> {
    let (tag, damaged) =
        (Tag::COMPRESSED_TABLES, FormatError::SectionChecksum { tag: Tag::COMPRESSED_TABLES });
    let (size, frame) = section.split_first_chunk().ok_or(damaged.clone())?;
    check_size(tag, u64::from_le_bytes(*size), file_size)?;
    let mut tables = zeros(tag, u64::from_le_bytes(*size) as usize)?;
    if unzstd(frame, &mut tables) { Ok(tables) } else { Err(damaged) }
}
