// Covering a share of the samples without blending.
//
// Each sample has a number of noise, and an item shows in the samples whose numbers lie in its *window*. Items with
// windows that meet leave no gap and never overlap.

const NOISE_BITS = 9u;
// A window is its low bound, and its high bound above these bits.
const WINDOW_BITS = 10u;
const WHOLE_WINDOW = (1u << NOISE_BITS) << WINDOW_BITS;
const ALL_SAMPLES = 15u;

fn bounds_of(window: u32) -> vec2u {
    return vec2u(window & ((1u << WINDOW_BITS) - 1u), window >> WINDOW_BITS);
}

fn is_empty(window: u32) -> bool {
    return bounds_of(window).x == bounds_of(window).y;
}

// A pixel's `noise` spans all 32 bits. Four samples each take a quarter of the numbers, and share its offset within theirs.
fn samples_between(bounds: vec2u, noise: u32, is_multisampled: bool) -> u32 {
    let quarters = (vec4u(0u, 2u, 3u, 1u) + (noise >> 16u)) << vec4u(30u);
    let numbers = select(vec4u(noise), quarters + (noise >> 2u), is_multisampled) >> vec4u(32u - NOISE_BITS);
    let bits = select(vec4u(0u), vec4u(1u, 2u, 4u, 8u), numbers - bounds.x < vec4u(bounds.y - bounds.x));
    return bits.x | bits.y | bits.z | bits.w;
}

// The noise is Roberts's R2 sequence.
fn samples_in_window(window: u32, pixel: vec2f, is_multisampled: bool) -> u32 {
    return samples_between(bounds_of(window), u32(pixel.x) * 0xc13fa9a9u + u32(pixel.y) * 0x91e10da5u, is_multisampled);
}

// The noise is the lattice of Jimenez's interleaved gradient noise, so that it does not follow a fade's. Surfaces behind
// each other need different seeds, or their holes would line up. The last 2% at each end are taken for compression's error.
fn samples_covered(coverage: f32, pixel: vec2f, seed: u32, is_multisampled: bool) -> u32 {
    var share = saturate((coverage - 0.02) / 0.96);
    // Whole samples need no noise.
    if is_multisampled && share >= 0.25 {
        share = round(share * 4.0) / 4.0;
    }
    let high = u32(round(share * f32(1u << NOISE_BITS)));
    return samples_between(vec2u(0u, high), u32(pixel.x) * 0x8e429e0au + u32(pixel.y) * 0x4f2c5e0bu + seed, is_multisampled);
}

// It goes by where an instance is, so the picture does not depend on the order of spawning.
fn seed_of(instance: Instance) -> u32 {
    let rows = instance.world_from_mesh;
    let words = bitcast<vec3u>(vec3f(rows[0].w, rows[1].w, rows[2].w));
    let mixed = (words ^ (words >> vec3u(15u))) * vec3u(0x9e3779b1u, 0x85ebca6bu, 0xc2b2ae35u);
    return (mixed.x ^ mixed.y ^ mixed.z) & 0xffff0000u;
}
