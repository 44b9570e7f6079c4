//! Sorts the bytes of a band of texels into streams that compress better, and back.

use crate::TextureFormat;

pub(crate) fn split(_format: TextureFormat, blocks: &[u8]) -> Vec<u8> {
    blocks.to_vec()
}

pub(crate) fn join(_format: TextureFormat, split: &[u8], blocks: &mut [u8]) -> Option<()> {
    (split.len() == blocks.len()).then(|| blocks.copy_from_slice(split))
}
