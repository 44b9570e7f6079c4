//! Streams of selector patterns: each is stored once, among those of its precision, and then referred back to.

use std::array::from_fn;
use std::collections::HashMap;
use std::hint::select_unpredictable;

// A token is the number of a stream of patterns, plus 8 times `NEW`, `NEAR` or a value above that.
/// The stream's next pattern.
const NEW: u8 = 0;
/// One of the stream's last 256 patterns. Each value above reaches 256 further back.
const NEAR: u8 = 1;
/// As far back as a token reaches, in patterns.
const REACH: usize = 31 * 256;
/// The token of selectors that are all zero.
const FLAT: u8 = 7;

/// How a mode's patterns of sixteen selectors are stored. In memory a pattern is eight bytes of two selectors each.
pub(super) struct Layout {
    selector_bits: u8,
    /// For each stream, the selectors that its patterns may have. Up to four are stored as their two-bit numbers
    /// in this list. The baker's lossy encoder keeps to the same lists.
    alphabets: &'static [&'static [u8]],
}

pub(super) const MODE_6_LAYOUT: Layout = Layout {
    selector_bits: 4,
    alphabets: &[
        &[0, 8, 15],
        &[0, 5, 10, 15],
        &[0, 3, 6, 9, 12, 15],
        &[0, 2, 4, 6, 9, 11, 13, 15],
        &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
    ],
};
pub(super) const MODE_5_LAYOUT: Layout = Layout { selector_bits: 2, alphabets: &[&[0, 1, 2, 3]] };
pub(super) const BC5_LAYOUT: Layout =
    Layout { selector_bits: 3, alphabets: &[&[1, 5, 2], &[1, 6, 4, 2], &[0, 1, 2, 3, 4, 5, 6, 7]] };

pub(super) struct PatternWriter {
    layout: &'static Layout,
    /// Tokens, the low bytes of distances, and the patterns of each alphabet.
    pub(super) streams: Vec<Vec<u8>>,
    /// For each pattern, its stream and its number there.
    seen: HashMap<u64, (usize, usize)>,
    counts: [usize; FLAT as usize],
}

impl PatternWriter {
    pub(super) fn new(layout: &'static Layout) -> Self {
        let streams = vec![Vec::new(); 2 + layout.alphabets.len()];
        Self { layout, streams, seen: HashMap::new(), counts: [0; FLAT as usize] }
    }

    pub(super) fn push(&mut self, pattern: u64) {
        let earlier =
            self.seen.get(&pattern).map(|&(stream, number)| (stream, self.counts[stream] - 1 - number));
        let token = match earlier {
            _ if pattern == 0 => FLAT,
            Some((stream, distance @ ..REACH)) => {
                self.streams[1].push(distance as u8);
                stream as u8 | (NEAR + (distance >> 8) as u8) << 3
            }
            _ => self.push_new(pattern) | NEW << 3,
        };
        self.streams[0].push(token);
    }

    /// Adds the pattern to the first stream that can hold it, and gives that stream's number.
    fn push_new(&mut self, pattern: u64) -> u8 {
        let (Layout { selector_bits, alphabets }, bytes) = (self.layout, pattern.to_le_bytes());
        let selectors = bytes.map(|byte| [byte % (1 << selector_bits), byte >> selector_bits]);
        let holds = |alphabet: &&[u8]| selectors.as_flattened().iter().all(|it| alphabet.contains(it));
        let stream = alphabets.iter().take_while(|alphabet| !holds(alphabet)).count();
        if alphabets[stream].len() <= 4 {
            let digit = |selector| alphabets[stream].iter().take_while(|&it| it != selector).count() as u32;
            let digits = selectors.as_flattened().iter().rfold(0, |digits, it| digits << 2 | digit(it));
            self.streams[2 + stream].extend(digits.to_le_bytes());
        } else {
            self.streams[2 + stream].extend(bytes);
        }
        self.seen.insert(pattern, (stream, self.counts[stream]));
        self.counts[stream] += 1;
        stream as u8
    }
}

/// The patterns that a [`PatternWriter`] was given. None if a token points outside all of the streams.
pub(super) fn read_patterns(layout: &Layout, streams: &[&[u8]]) -> Option<Vec<u64>> {
    let (&[tokens, distances], streams) = streams.split_first_chunk()?;
    // The flat pattern comes first, then each stream's.
    let mut table = Vec::with_capacity(1 + tokens.len());
    table.push(0);
    let mut next = [0_usize; 8];
    for ((alphabet, stream), next) in layout.alphabets.iter().zip(streams).zip(&mut next) {
        *next = table.len();
        if alphabet.len() <= 4 {
            let selector = |digit: usize| alphabet.get(digit % 4).copied().unwrap_or(0);
            let pairs: [u8; 16] =
                from_fn(|digits| selector(digits) | selector(digits / 4) << layout.selector_bits);
            let rows: [u64; 256] =
                from_fn(|row| u64::from(pairs[row % 16]) | u64::from(pairs[row / 16]) << 8);
            let expand = |digits: &[u8; 4]| {
                digits.iter().rfold(0, |pattern, &row| pattern << 16 | rows[usize::from(row)])
            };
            table.extend(stream.as_chunks().0.iter().map(expand));
        } else {
            table.extend(stream.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        }
    }
    // Tokens come in no order that a CPU could predict, so nothing here branches on them.
    let (mut patterns, mut references) = (vec![0; tokens.len()], 0);
    for (pattern, &token) in patterns.iter_mut().zip(tokens) {
        let (next, is_reference) = (&mut next[usize::from(token % 8)], token >> 3 != NEW);
        let low_byte = distances.get(references).copied().unwrap_or(0);
        let distance = usize::from(u16::from_le_bytes([low_byte, (token >> 3).wrapping_sub(NEAR)]));
        *pattern = *table.get(next.wrapping_sub(select_unpredictable(is_reference, distance + 1, 0)))?;
        *next += usize::from(token < FLAT);
        references += usize::from(is_reference);
    }
    (references == distances.len()).then_some(patterns)
}
