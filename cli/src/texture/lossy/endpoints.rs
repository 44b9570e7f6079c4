//! What endpoints cost in a compressed band, learnt from those that were chosen so far.

use std::array::from_fn;

/// For each channel, the low and the high endpoint, as stored.
pub(super) type Endpoints = [[i32; 2]; 4];

/// Blocks between two updates of the costs.
const UPDATE_INTERVAL: u32 = 128;

/// A band stores each channel's middle, less that of the block before, and its span.
pub(super) struct EndpointCosts {
    is_bc5: bool,
    middles: [i32; 4],
    /// For each channel's middle and span, how often each byte came.
    counts: [[[f32; 256]; 2]; 4],
    bits: [[[f32; 256]; 2]; 4],
    blocks: u32,
}

impl EndpointCosts {
    pub fn new(is_bc5: bool) -> Self {
        let modulus = if is_bc5 { 256 } else { 128 };
        let prior = from_fn(|byte| 16.0 / (1.0 + byte.min(byte.abs_diff(modulus)).pow(2) as f32));
        let mut costs =
            Self { is_bc5, middles: [0; 4], counts: [[prior; 2]; 4], bits: [[[0.0; 256]; 2]; 4], blocks: 0 };
        costs.update();
        costs
    }

    pub fn bits(&self, endpoints: &Endpoints) -> f32 {
        let fields = self.fields(endpoints);
        let bits = fields.iter().zip(&self.bits).map(|(&[middle, span], bits)| {
            bits[0][usize::from(middle as u8)] + bits[1][usize::from(span as u8)]
        });
        bits.sum()
    }

    /// Counts a block's endpoints, and makes it the block before the next.
    pub fn add(&mut self, endpoints: &Endpoints) {
        let fields = self.fields(endpoints);
        for (counts, &field) in self.counts.as_flattened_mut().iter_mut().zip(fields.as_flattened()) {
            counts[field as usize] += 1.0;
        }
        self.middles = endpoints.map(middle);
        self.blocks += 1;
        if self.blocks.is_multiple_of(UPDATE_INTERVAL) {
            self.update();
        }
    }

    fn update(&mut self) {
        for (bits, counts) in self.bits.as_flattened_mut().iter_mut().zip(self.counts.as_flattened()) {
            let total: f32 = counts.iter().sum();
            *bits = counts.map(|count| libm::log2f(total / count));
        }
    }

    fn fields(&self, endpoints: &Endpoints) -> [[i32; 2]; 4] {
        let plain: [[i32; 2]; 4] = from_fn(|channel| {
            let [low, high] = endpoints[channel];
            [middle([low, high]) - self.middles[channel], high - low]
        });
        if self.is_bc5 {
            return plain.map(|fields| fields.map(|field| field & 255));
        }
        let [red, green, blue, alpha] = plain;
        let less_green = |fields: [i32; 2]| [fields[0] - green[0], fields[1] - green[1]];
        let size = |[middle, span]: [i32; 2]| middle.abs() + span.abs();
        let from_green = size(less_green(red)) + size(less_green(blue)) <= size(red) + size(blue);
        let fields = if from_green { [less_green(red), green, less_green(blue), alpha] } else { plain };
        fields.map(|fields| fields.map(|field| field & 127))
    }
}

fn middle([low, high]: [i32; 2]) -> i32 {
    (low + high) >> 1
}
