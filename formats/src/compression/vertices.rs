//! The codecs for vertices. Both first divide each 16-bit lane by what all its values are multiples of, since they store
//! differences by their size, and would otherwise gain nothing from coarse rounding.

use optimesh::vertexcodec;

/// The version of meshoptimizer's codec, and its highest effort.
const VERSION: i32 = 1;
const EFFORT: i32 = 3;
/// The decoder multiplies this many vertices at a time, which compiles to vector instructions.
const VERTICES_PER_RUN: usize = 32;

type Lane = [u8; 2];

/// How the differences between vertices are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    /// meshoptimizer's groups of bits, which suit smooth surfaces.
    Groups,
    /// A plane of low bytes and one of high bytes for each lane. zstd finds repeated shapes in them.
    Planes,
}

/// A factor for each lane, and then the coded vertices. `stride` is a multiple of 4 up to 256.
pub(super) fn encode(packing: Packing, vertices: &[u8], stride: usize) -> Vec<u8> {
    let (mut divided, count, lane_count) = (vertices.to_vec(), vertices.len() / stride, stride / 2);
    let values = divided.as_chunks_mut().0;
    let mut coded: Vec<u8> =
        (0..lane_count).flat_map(|lane| divide(values, lane, lane_count).to_le_bytes()).collect();
    match packing {
        Packing::Groups => {
            coded.resize(stride + vertexcodec::encode_vertex_buffer_bound(count, stride), 0);
            let size = vertexcodec::encode_vertex_buffer_level(
                &mut coded[stride..],
                &divided,
                count,
                stride,
                EFFORT,
                VERSION,
            );
            coded.truncate(stride + size);
        }
        Packing::Planes => {
            for lane in 0..lane_count {
                let own =
                    values.iter().skip(lane).step_by(lane_count).map(|&value| i16::from_le_bytes(value));
                let steps =
                    own.scan(0, |last, value| Some(value.wrapping_sub(std::mem::replace(last, value))));
                let (lows, highs): (Vec<u8>, Vec<u8>) =
                    steps.map(|step| (step << 1 ^ step >> 15).to_le_bytes().into()).unzip();
                coded.extend(lows.into_iter().chain(highs));
            }
        }
    }
    coded
}

/// Undoes [`encode`]. `vertices` is a whole number of strides.
pub(super) fn decode(packing: Packing, coded: &[u8], stride: usize, vertices: &mut [u8]) -> Option<()> {
    let (factors, coded) = coded.split_at_checked(stride)?;
    let factors: Vec<u16> = factors.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    match packing {
        Packing::Groups => {
            vertexcodec::decode_vertex_buffer(vertices, vertices.len() / stride, stride, coded).ok()?;
            multiply(vertices.as_chunks_mut().0, &factors);
            Some(())
        }
        Packing::Planes => {
            (coded.len() == vertices.len()).then(|| join_planes(coded, &factors, vertices.as_chunks_mut().0))
        }
    }
}

fn multiply(values: &mut [Lane], factors: &[u16]) {
    if factors.iter().any(|&factor| factor != 1) {
        let factors = factors.repeat(VERTICES_PER_RUN);
        for run in values.chunks_mut(factors.len()) {
            for (value, &factor) in run.iter_mut().zip(&factors) {
                *value = u16::from_le_bytes(*value).wrapping_mul(factor).to_le_bytes();
            }
        }
    }
}

fn join_planes(planes: &[u8], factors: &[u16], values: &mut [Lane]) {
    let count = values.len() / factors.len();
    let mut steps = vec![0_u16; count];
    for (lane, &factor) in factors.iter().enumerate() {
        let (lows, highs) = planes[2 * count * lane..][..2 * count].split_at(count);
        for (step, (&low, &high)) in steps.iter_mut().zip(lows.iter().zip(highs)) {
            let zigzag = u16::from_le_bytes([low, high]);
            *step = (zigzag >> 1 ^ (zigzag & 1).wrapping_neg()).wrapping_mul(factor);
        }
        let mut value = 0_u16;
        for (vertex, &step) in values.chunks_exact_mut(factors.len()).zip(&steps) {
            value = value.wrapping_add(step);
            vertex[lane] = value.to_le_bytes();
        }
    }
}

/// Divides one lane by its greatest common divisor, as signed or as unsigned numbers, and returns that.
fn divide(values: &mut [Lane], lane: usize, lane_count: usize) -> u16 {
    let readings: [fn(Lane) -> i32; 2] =
        [|it| u16::from_le_bytes(it).into(), |it| i16::from_le_bytes(it).into()];
    let with_factor = |read: fn(Lane) -> i32| {
        let own = values.iter().skip(lane).step_by(lane_count);
        (own.fold(0, |factor, &value| greatest_common_divisor(read(value).abs(), factor)).max(1), read)
    };
    let [unsigned, signed] = readings.map(with_factor);
    let (factor, read) = if signed.0 > unsigned.0 { signed } else { unsigned };
    for value in values.iter_mut().skip(lane).step_by(lane_count) {
        *value = ((read(*value) / factor) as u16).to_le_bytes();
    }
    factor as u16
}

fn greatest_common_divisor(a: i32, b: i32) -> i32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_lose_their_common_factors_and_come_back_whole() {
        let vertex = |at: i32| {
            [(at * 37 % 257 * 255) as u16, ((at * 41 % 435 - 217) * 151) as u16, 0, (at * 7919 + 1) as u16]
        };
        let vertices: Vec<u8> = (0..1000).flat_map(vertex).flat_map(u16::to_le_bytes).collect();
        for packing in [Packing::Groups, Packing::Planes] {
            let (coded, mut decoded) = (encode(packing, &vertices, 8), vec![0; vertices.len()]);
            assert_eq!(coded[..8], [255, 0, 151, 0, 1, 0, 1, 0]);
            assert_eq!((decode(packing, &coded, 8, &mut decoded), &decoded), (Some(()), &vertices));
            for length in [0, 7, 8, coded.len() / 2] {
                assert_eq!(decode(packing, &coded[..length], 8, &mut decoded), None);
            }
        }
    }
}
