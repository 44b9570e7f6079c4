//! A vertex's joints and weights, packed in one block.

use wsg_formats::Influence;

use super::Block;

/// Each lane is a joint above a 16-bit weight. Such a block is only ever copied, never computed with.
pub(crate) fn unpack(block: Block) -> Influence {
    let lanes: [u32; 4] = bytemuck::cast(block);
    Influence {
        joints: lanes.map(|lane| (lane >> 16) as u16),
        weights: lanes.map(|lane| f32::from(lane as u16) / 65535.0),
    }
}

/// The four strongest joints of a weighted sum of influences, strongest first and normalised.
pub(super) fn pack(influences: &[(Influence, f32)]) -> Block {
    let (mut sums, mut count) = ([(0_u16, 0.0_f32); 12], 0);
    for (influence, share) in influences {
        for (joint, weight) in influence.joints.into_iter().zip(influence.weights) {
            let slot = sums[..count].iter().position(|sum| sum.0 == joint).unwrap_or(count);
            (sums[slot], count) = ((joint, sums[slot].1 + (weight * share).max(0.0)), count.max(slot + 1));
        }
    }
    sums[..count].sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let total: f32 = sums[..4].iter().map(|sum| sum.1).sum();
    let mut weights = [0, 1, 2, 3].map(|slot| (sums[slot].1 / total * 65535.0 + 0.5) as u32);
    weights[0] = 65535 - weights[1] - weights[2] - weights[3];
    bytemuck::cast(
        [0, 1, 2, 3]
            .map(|slot| if weights[slot] == 0 { 0 } else { u32::from(sums[slot].0) << 16 | weights[slot] }),
    )
}

/// The blend of three packed influences. Equal ones give that one, bit for bit.
pub(super) fn blend([a, b, c]: [Block; 3], [to_a, to_b, to_c]: [f32; 3]) -> Block {
    let same = to_a == 1.0 || [b, c].iter().all(|other| bytemuck::bytes_of(other) == bytemuck::bytes_of(&a));
    if same { a } else { pack(&[(unpack(a), to_a), (unpack(b), to_b), (unpack(c), to_c)]) }
}
