//! meshoptimizer's vertex codec, behind a filter that divides each 16-bit lane by what all its values are multiples of.
//!
//! The codec packs differences by their size, so it gains nothing from coarse rounding until that factor is taken out.

use optimesh::vertexcodec;

/// The version of the codec, and its highest effort.
const VERSION: i32 = 1;
const EFFORT: i32 = 3;
/// The decoder multiplies this many vertices at a time, which compiles to vector instructions.
const VERTICES_PER_RUN: usize = 32;

type Lane = [u8; 2];

/// A factor for each lane, and then the coded vertices. `stride` is a multiple of 4 up to 256.
pub(super) fn encode(vertices: &[u8], stride: usize) -> Vec<u8> {
    let (mut divided, count) = (vertices.to_vec(), vertices.len() / stride);
    let lanes = divided.as_chunks_mut().0;
    let factors: Vec<Lane> =
        (0..stride / 2).map(|lane| divide(lanes, lane, stride / 2).to_le_bytes()).collect();
    let mut coded = factors.into_flattened();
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
    coded
}

/// Undoes [`encode`].
pub(super) fn decode(coded: &[u8], stride: usize, vertices: &mut [u8]) -> Option<()> {
    let (factors, coded) = coded.split_at_checked(stride)?;
    vertexcodec::decode_vertex_buffer(vertices, vertices.len() / stride, stride, coded).ok()?;
    let factors: Vec<u16> = factors.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
    if factors.iter().any(|&factor| factor != 1) {
        let factors = factors.repeat(VERTICES_PER_RUN);
        for run in vertices.as_chunks_mut().0.chunks_mut(factors.len()) {
            for (value, &factor) in run.iter_mut().zip(&factors) {
                *value = u16::from_le_bytes(*value).wrapping_mul(factor).to_le_bytes();
            }
        }
    }
    Some(())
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
            [(at * 37 % 257 * 255) as u16, ((at * 41 % 435 - 217) * 151) as u16, 0, (at * 7919) as u16]
        };
        let vertices: Vec<u8> = (0..1000).flat_map(vertex).flat_map(u16::to_le_bytes).collect();
        let coded = encode(&vertices, 8);
        assert_eq!(coded[..8], [255, 0, 151, 0, 1, 0, 1, 0]);
        let mut decoded = vec![0; vertices.len()];
        assert_eq!((decode(&coded, 8, &mut decoded), &decoded), (Some(()), &vertices));
        assert_eq!(decode(&coded[..7], 8, &mut decoded), None);
    }
}
