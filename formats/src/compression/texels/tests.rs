use super::*;

const FORMATS: [TextureFormat; 3] = [TextureFormat::Rgba8, TextureFormat::Bc7, TextureFormat::Bc5];

fn noise(length: usize) -> Vec<u8> {
    let mut state = length as u64;
    let next = |_| {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (state >> 56) as u8
    };
    (0..length).map(next).collect()
}

/// Blocks of every kind of head and token: of both sorted modes, of few selectors, seen before, and in runs.
fn varied_blocks(count: usize) -> Vec<u8> {
    let mut blocks: Vec<Block> = noise(16 * count).as_chunks().0.to_vec();
    for index in 1..count {
        let (before, earlier) = (blocks[index - 1], blocks[index / 2]);
        let block = &mut blocks[index];
        block[0] = [block[0], block[0] & 0xc0 | 0x20, block[0] & 0x80 | 0x40][index % 3];
        match index % 7 {
            0 => *block = before,
            1 => block[2..].copy_from_slice(&earlier[2..]),
            2 => block[8..].fill(0),
            3 => block[8..].iter_mut().for_each(|byte| *byte = (*byte & 0x33) * 5),
            4 => block[10..].copy_from_slice(&[0x49, 0x92, 0x24, 0x52, 0x55, 0xaa]),
            _ => {}
        }
    }
    blocks.into_flattened()
}

fn assert_round_trip(blocks: &[u8]) {
    for format in FORMATS {
        let (split, mut joined) = (split(format, blocks), vec![1; blocks.len()]);
        assert!(split.len() <= 2 * blocks.len());
        assert_eq!(join(format, &split, &mut joined), Some(()));
        assert!(joined == blocks, "{format:?}, {} bytes", blocks.len());
    }
}

#[test]
fn any_bytes_come_back() {
    for length in [0, 1, 16, SHORTEST_BAND - 16, SHORTEST_BAND, SHORTEST_BAND + 1, SHORTEST_BAND + 4, 1 << 16]
    {
        assert_round_trip(&noise(length));
        [0, 0x20, 0x40, 0xff].into_iter().for_each(|byte| assert_round_trip(&vec![byte; length]));
    }
}

#[test]
fn a_whole_band_comes_back_with_patterns_near_and_out_of_reach() {
    assert_round_trip(&varied_blocks(1 << 16));
}

#[test]
fn what_was_seen_before_is_not_stored_again() {
    let mut blocks = noise(16 * 256);
    blocks.iter_mut().step_by(16).for_each(|mode| *mode = 0x40);
    for (format, bytes_per_block) in [(TextureFormat::Bc7, 11), (TextureFormat::Bc5, 9)] {
        let once = split(format, &blocks).len();
        assert_eq!(split(format, &blocks.repeat(2)).len() - once, 256 * bytes_per_block);
        assert!(split(format, &blocks[..16].repeat(4096)).len() < 128);
    }
}

#[test]
fn damage_is_refused_or_gives_other_blocks() {
    let blocks = varied_blocks(96);
    for format in FORMATS {
        let (split, mut joined) = (split(format, &blocks), blocks.clone());
        (0..split.len()).for_each(|length| assert_eq!(join(format, &split[..length], &mut joined), None));
        assert_eq!(join(format, &split, &mut joined[16..]), None);
        assert_eq!(join(format, &split, &mut vec![0; blocks.len() + 16]), None);
        for flip in [0x01, 0x28, 0xff] {
            let is_noticed = |&at: &usize| {
                let mut damaged = split.clone();
                damaged[at] ^= flip;
                join(format, &damaged, &mut joined).is_none() || joined != blocks
            };
            // A few bits are spare.
            assert!((0..split.len()).filter(is_noticed).count() > split.len() * 9 / 10);
        }
    }
}
