//! The pieces of a chunk, and their codecs.

use std::io;

use bytemuck::{Pod, Zeroable};
use optimesh::indexcodec;

use super::vertices::{self, Packing};
use super::{Zstd, texels};
use crate::{IndexWidth, TextureFormat};

/// The bytes of a piece on which its codecs are tried.
const SAMPLE_SIZE: usize = 64 << 10;
/// meshoptimizer's codec decodes fastest, so another must save one part in this many.
const LEAST_GAIN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Bytes,
    /// With their stride, a multiple of 4 up to 256.
    Vertices(usize, Packing),
    /// With the index that the first new vertex has. The codec takes that to be 0.
    Indices(IndexWidth, u32),
    Texels(TextureFormat),
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    codec: u16,
    parameter: u16,
    base: u32,
    size: u32,
    coded_size: u32,
}

impl Codec {
    /// For vertices whose packing is yet to be [chosen](smallest_for).
    pub fn vertices(stride: usize) -> Self {
        Self::Vertices(stride, Packing::Groups)
    }

    fn of(Header { codec, parameter, base, .. }: Header) -> Option<Self> {
        let number = u32::from(parameter);
        let is_stride = (4..=256).contains(&number) && number % 4 == 0;
        Some(match codec {
            0 => Self::Bytes,
            1 if is_stride => Self::Vertices(parameter.into(), Packing::Groups),
            2 => Self::Indices(bytemuck::checked::try_cast(number).ok()?, base),
            3 => Self::Texels(bytemuck::checked::try_cast(number).ok()?),
            4 if is_stride => Self::Vertices(parameter.into(), Packing::Planes),
            _ => return None,
        })
    }

    fn header(self, size: usize, coded_size: usize) -> Header {
        let (codec, parameter, base) = match self {
            Self::Bytes => (0, 0, 0),
            Self::Vertices(stride, Packing::Groups) => (1, stride as u16, 0),
            Self::Vertices(stride, Packing::Planes) => (4, stride as u16, 0),
            Self::Indices(width, base) => (2, width as u16, base),
            Self::Texels(format) => (3, format as u16, 0),
        };
        Header { codec, parameter, base, size: size as u32, coded_size: coded_size as u32 }
    }

    /// What a piece must be a whole number of, in bytes.
    pub fn unit(self) -> usize {
        match self {
            Self::Bytes => 1,
            Self::Vertices(stride, _) => stride,
            Self::Indices(width, _) => 3 * width.size(),
            Self::Texels(format) => format.block_size() as usize,
        }
    }

    fn encode(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            Self::Bytes => bytes.to_vec(),
            Self::Texels(format) => texels::split(format, bytes),
            Self::Vertices(stride, packing) => vertices::encode(packing, bytes, stride),
            Self::Indices(width, base) => {
                let indices: Vec<u32> = width.decode(bytes).map(|index| index.wrapping_sub(base)).collect();
                let mut coded =
                    vec![0; indexcodec::encode_index_buffer_bound(indices.len(), u32::MAX as usize)];
                let size = indexcodec::encode_index_buffer(&mut coded, &indices);
                coded.truncate(size);
                coded
            }
        }
    }

    fn decode(self, coded: &[u8], bytes: &mut [u8]) -> Option<()> {
        match self {
            Self::Bytes => (coded.len() == bytes.len()).then(|| bytes.copy_from_slice(coded)),
            Self::Texels(format) => texels::join(format, coded, bytes),
            Self::Vertices(stride, packing) => vertices::decode(packing, coded, stride, bytes),
            Self::Indices(width, base) => {
                let mut indices = vec![0_u32; bytes.len() / width.size()];
                indexcodec::decode_index_buffer(&mut indices, coded).ok()?;
                let indices = indices.iter().map(|index| index.wrapping_add(base));
                match width {
                    IndexWidth::U16 => bytes
                        .as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(indices)
                        .for_each(|(to, it)| *to = (it as u16).to_le_bytes()),
                    IndexWidth::U32 => bytes
                        .as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(indices)
                        .for_each(|(to, it)| *to = it.to_le_bytes()),
                }
                Some(())
            }
        }
    }
}

/// For vertices, whichever codec leaves the start of `bytes` smallest in a frame; none is best where they repeat whole.
/// Any other codec stays.
pub(super) fn smallest_for(codec: Codec, bytes: &[u8], zstd: Zstd) -> io::Result<Codec> {
    let Codec::Vertices(stride, _) = codec else { return Ok(codec) };
    let mut sample = bytes[..bytes.len().min(SAMPLE_SIZE / stride * stride)].to_vec();
    let mut size_with = |codec: Codec| {
        let mut piece = Vec::new();
        append(codec, &mut sample, &mut piece);
        zstd(&piece).map(|frame| frame.len())
    };
    let size = size_with(codec)?;
    let mut best = (size - size / LEAST_GAIN, codec);
    for other in [Codec::Vertices(stride, Packing::Planes), Codec::Bytes] {
        let size = size_with(other)?;
        best = if size < best.0 { (size, other) } else { best };
    }
    Ok(best.1)
}

/// Appends a piece, with whichever of `codec` and none is smaller. Afterwards `bytes` are what the piece decodes to, since
/// the codec for indices may start a triangle at another of its corners.
pub(super) fn append(codec: Codec, bytes: &mut [u8], chunk: &mut Vec<u8>) {
    let (mut codec, mut coded) = (codec, codec.encode(bytes));
    // Texels and planes only change their order here, and gain in the frame.
    if coded.len() >= bytes.len() && !matches!(codec, Codec::Texels(_) | Codec::Vertices(_, Packing::Planes))
    {
        (codec, coded) = (Codec::Bytes, bytes.to_vec());
    }
    if let Codec::Indices(..) = codec {
        codec.decode(&coded, bytes).expect("the codec reads what it has written");
    }
    chunk.extend(bytemuck::bytes_of(&codec.header(bytes.len(), coded.len())));
    chunk.extend(coded);
}

/// Fills `bytes` from the pieces of `chunk`, which must have exactly as many.
pub(super) fn decode_all(mut chunk: &[u8], mut bytes: &mut [u8]) -> Option<()> {
    while !chunk.is_empty() {
        let header: Header = bytemuck::pod_read_unaligned(chunk.split_off(..size_of::<Header>())?);
        let codec = Codec::of(header).filter(|codec| (header.size as usize).is_multiple_of(codec.unit()))?;
        codec.decode(
            chunk.split_off(..header.coded_size as usize)?,
            bytes.split_off_mut(..header.size as usize)?,
        )?;
    }
    bytes.is_empty().then_some(())
}
