//! Fits one block in one mode, for the least squared error plus `lambda` for each bit.

use std::array::from_fn;

use super::endpoints::{EndpointCosts, Endpoints};
use super::selectors::{self, Dictionary, Ramp, Regression, Selectors, centered, dot, mean, slope_energy};

/// Flat blocks turn a slope into steps, which show far more than noise does. This is their error's extra weight.
const STEP_WEIGHT: f32 = 4.0;

/// For each channel, the block's sixteen values.
pub(super) type Channels = [[u8; 16]; 4];

/// The block modes whose fields a compressed band sorts into streams.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// BC7 with selectors of their own for one channel.
    Five {
        lone_channel: usize,
        p_bit: u8,
    },
    /// BC7 with one line through all four channels.
    Six {
        p_bit: u8,
    },
    Bc5,
}

impl Mode {
    pub fn channels(self) -> usize {
        if self == Self::Bc5 { 2 } else { 4 }
    }

    fn planes(self) -> usize {
        if matches!(self, Self::Six { .. }) { 1 } else { 2 }
    }

    /// The plane of selectors that a channel follows.
    fn plane_of(self, channel: usize) -> usize {
        match self {
            Self::Five { lone_channel, .. } => usize::from(channel == lone_channel),
            Self::Six { .. } => 0,
            Self::Bc5 => channel,
        }
    }

    /// The byte that a stored endpoint stands for.
    pub fn expand(self, channel: usize, endpoint: i32) -> u16 {
        let endpoint = endpoint as u16;
        match self {
            Self::Five { lone_channel, .. } if channel != lone_channel => endpoint << 1 | endpoint >> 6,
            Self::Five { p_bit, .. } | Self::Six { p_bit } => endpoint << 1 | u16::from(p_bit),
            Self::Bc5 => endpoint,
        }
    }

    fn largest_endpoint(self) -> i32 {
        if self == Self::Bc5 { 255 } else { 127 }
    }

    /// The squared error that rounding the endpoints adds to a block that is all `value`.
    fn flat_error(self, channel: usize, value: f32) -> f32 {
        let offset = value - f32::from(self.expand(channel, self.quantize(channel, value)));
        16.0 * offset * offset
    }

    pub fn quantize(self, channel: usize, value: f32) -> i32 {
        let stored = match self {
            Self::Five { lone_channel, .. } if channel != lone_channel => value * (127.0 / 255.0),
            Self::Five { p_bit, .. } | Self::Six { p_bit } => (value - f32::from(p_bit)) / 2.0,
            Self::Bc5 => value,
        };
        ((stored + 0.5) as i32).clamp(0, self.largest_endpoint())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub mode: Mode,
    pub endpoints: Endpoints,
    pub planes: [Selectors; 2],
}

/// What a compressed band remembers of the blocks so far, and so what the next one will cost.
pub(super) struct Context {
    pub endpoints: EndpointCosts,
    /// For modes with one plane, and with two.
    dictionaries: [Dictionary; 2],
}

impl Context {
    pub fn new(is_bc5: bool) -> Self {
        let ramps = [&selectors::MODE_6, if is_bc5 { &selectors::BC5 } else { &selectors::MODE_5 }];
        Self { endpoints: EndpointCosts::new(is_bc5), dictionaries: ramps.map(Dictionary::new) }
    }

    pub fn add(&mut self, fit: &Fit) {
        self.endpoints.add(&fit.endpoints);
        let planes = fit.mode.planes();
        fit.planes[..planes].iter().for_each(|plane| self.dictionaries[planes - 1].add(plane));
    }

    pub fn bits(&self, fit: &Fit) -> f32 {
        let selectors: f32 = fit.planes[..fit.mode.planes()].iter().map(|plane| plane.bits).sum();
        self.endpoints.bits(&fit.endpoints) + selectors
    }

    pub fn fit(&self, source: &Channels, mode: Mode, lambda: f32) -> Fit {
        let dictionary = &self.dictionaries[mode.planes() - 1];
        let values = source.map(|channel| channel.map(f32::from));
        let mut fit = Fit { mode, endpoints: [[0; 2]; 4], planes: [Selectors::FLAT; 2] };
        for plane in 0..mode.planes() {
            let line = Line::through(&values, |channel| mode.plane_of(channel) == plane);
            let channels = (0..mode.channels()).filter(|&channel| mode.plane_of(channel) == plane);
            let rounding: f32 =
                channels.map(|channel| mode.flat_error(channel, mean(&values[channel]))).sum();
            let step_penalty = STEP_WEIGHT * (slope_energy(&line.positions) + rounding);
            fit.planes[plane] = dictionary.choose(&line.positions, lambda, step_penalty);
        }
        for (channel, values) in values.iter().enumerate().take(mode.channels()) {
            let shares = dictionary.ramp.shares(&fit.planes[mode.plane_of(channel)].pattern);
            let Regression { low, span, .. } = Regression::new(&shares, values);
            fit.endpoints[channel] = [low, low + span].map(|value| mode.quantize(channel, value));
        }
        for _ in 0..2 {
            self.move_endpoints(&mut fit, source, dictionary.ramp, lambda);
            if !fit.reselect(source, dictionary.ramp) {
                break;
            }
        }
        fit
    }

    /// Tries the neighbours of each channel's endpoints.
    fn move_endpoints(&self, fit: &mut Fit, source: &Channels, ramp: &Ramp, lambda: f32) {
        const MOVES: [[i32; 2]; 11] =
            [[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1], [-1, 1], [1, -1], [-1, -1], [1, 1], [-2, 2], [2, -2]];
        let mode = fit.mode;
        // Green goes first, since red and blue may be stored as differences from it.
        for channel in [1, 0, 2, 3].into_iter().take(mode.channels()) {
            let pattern = fit.planes[mode.plane_of(channel)].pattern;
            let weights = pattern.map(|step| ramp.weights[usize::from(step)]);
            let start = fit.endpoints[channel];
            let mut best = (f32::INFINITY, start);
            for [down, up] in MOVES {
                let pair = [start[0] + down, start[1] + up].map(|end| end.clamp(0, mode.largest_endpoint()));
                let ends = pair.map(|end| mode.expand(channel, end));
                let error = squared_error(&source[channel], &blend(mode, ends, &weights)) as f32;
                // Falling endpoints would select BC5's other ramp.
                if error < best.0 && (mode != Mode::Bc5 || pair[0] <= pair[1]) {
                    fit.endpoints[channel] = pair;
                    let cost = error + lambda * self.endpoints.bits(&fit.endpoints);
                    if cost < best.0 {
                        best = (cost, pair);
                    }
                }
            }
            fit.endpoints[channel] = best.1;
        }
    }
}

impl Fit {
    /// Gives each texel of a new pattern its nearest step, now that the endpoints are rounded. True if any changed.
    fn reselect(&mut self, source: &Channels, ramp: &Ramp) -> bool {
        let mut changed = false;
        for (plane, selectors) in
            self.planes.iter_mut().enumerate().filter(|(_, plane)| !plane.steps.is_empty())
        {
            let mut nearest = [i32::MAX; 16];
            for &step in selectors.steps {
                // The step rides in the lowest four bits of its error.
                let mut errors = [i32::from(step); 16];
                for channel in
                    (0..self.mode.channels()).filter(|&channel| self.mode.plane_of(channel) == plane)
                {
                    let ends = self.endpoints[channel].map(|end| self.mode.expand(channel, end));
                    let [value] = blend(self.mode, ends, &[ramp.weights[usize::from(step)]]);
                    for (error, &wanted) in errors.iter_mut().zip(&source[channel]) {
                        *error += i32::from(u16::from(wanted.abs_diff(value)).pow(2)) << 4;
                    }
                }
                nearest = from_fn(|texel| nearest[texel].min(errors[texel]));
            }
            let pattern = nearest.map(|error| error as u8 & 15);
            changed |= pattern != std::mem::replace(&mut selectors.pattern, pattern);
        }
        changed
    }
}

/// Interpolates between two endpoints as a GPU does.
fn blend<const N: usize>(mode: Mode, [low, high]: [u16; 2], weights: &[u16; N]) -> [u8; N] {
    match mode {
        Mode::Bc5 => weights.map(|weight| ((low * (7 - weight) + high * weight + 3) / 7) as u8),
        _ => weights.map(|weight| ((low * (64 - weight) + high * weight + 32) >> 6) as u8),
    }
}

pub(super) fn squared_error(a: &[u8; 16], b: &[u8; 16]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(i16::from(a) - i16::from(b)).pow(2)).sum()
}

/// The principal axis of some of a block's channels.
pub(super) struct Line {
    /// Each texel's distance along the axis from the mean, towards the brighter end.
    positions: [f32; 16],
    /// The squared distance of the texels from the axis, which no selectors can remove.
    pub residual: f32,
}

impl Line {
    pub fn through(values: &[[f32; 16]; 4], includes: impl Fn(usize) -> bool) -> Self {
        let offsets: [_; 4] =
            from_fn(|channel| if includes(channel) { centered(values[channel]) } else { [0.0; 16] });
        let energies = offsets.map(|offsets| dot(&offsets, &offsets));
        let widest = (1..4)
            .fold(0, |widest, channel| if energies[channel] > energies[widest] { channel } else { widest });
        let (mut positions, energy) = (offsets[widest], energies.iter().sum::<f32>());
        // Power iteration, which has nothing to find if only one channel varies.
        for _ in 0..if energy > energies[widest] { 3 } else { 0 } {
            let axis = offsets.map(|offsets| dot(&offsets, &positions));
            let length = axis.iter().map(|part| part * part).sum::<f32>().sqrt();
            let scale = (1.0 / length).copysign(axis.iter().sum());
            positions = from_fn(|texel| {
                (0..4).map(|channel| offsets[channel][texel] * axis[channel]).sum::<f32>() * scale
            });
        }
        Self { positions, residual: energy - dot(&positions, &positions) }
    }
}
