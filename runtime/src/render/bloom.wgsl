// Bloom's steps. Each reads one level of the pyramid and writes the next.
//
// A level's texels are twice as wide as those of the level before, counted from the picture's corner. Alpha holds the
// share of a texel's light that was gathered inside the picture.

struct Step {
    threshold: f32,
    // What `enlarge` and `finish` take from the coarser level. The rest is the level's own.
    coarser_share: f32,
}

// Texels on each side of a level, for the light that the filter spreads past the picture. The outermost stay black.
const MARGIN = 5u;
// The filter's standard deviation, in texels of the finer level. A narrower one lets the texel grid show.
const FILTER_SIGMA = 1.45;
const LARGEST_HALF_FLOAT = 65504.0;

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var destination: texture_storage_2d<rgba16float, write>;
@group(0) @binding(2) var<uniform> settings: Step;
@group(0) @binding(3) var smooth_sampler: sampler;
// The level that `shrink` made at the destination's size.
@group(0) @binding(4) var own_level: texture_2d<f32>;

fn store(texel: vec2u, color: vec4f) {
    if all(texel < textureDimensions(destination)) {
        textureStore(destination, texel, min(color, vec4f(LARGEST_HALF_FLOAT)));
    }
}

fn luminance(color: vec3f) -> f32 {
    return dot(color, vec3f(0.2126, 0.7152, 0.0722));
}

fn is_in_scene(pixel: vec2i) -> bool {
    return all(vec2u(pixel) < textureDimensions(source));
}

// Black outside the picture, and for NaN and infinity.
fn scene_light(pixel: vec2i) -> vec3f {
    let color = textureLoad(source, min(vec2u(pixel), textureDimensions(source) - 1u), 0).rgb;
    // By the exponent's bits, since a compiler may assume that no float is NaN or infinite.
    let is_finite = all((bitcast<vec3u>(color) & vec3u(0x7f800000u)) != vec3u(0x7f800000u));
    return select(vec3f(0.0), max(color, vec3f(0.0)), is_finite && is_in_scene(pixel));
}

// The third highest luminance of the 3x3 pixels around one.
fn third_brightest(pixel: vec2i) -> f32 {
    var highest = vec3f(0.0);
    for (var index = 0; index < 9; index++) {
        let next = luminance(scene_light(pixel + vec2i(index % 3, index / 3) - 1));
        highest = max(highest, min(vec3f(next), vec3f(next, highest.xy)));
    }
    return highest.z;
}

fn glow_of(pixel: vec2i) -> vec3f {
    let color = scene_light(pixel);
    let brightness = luminance(color);
    if brightness <= settings.threshold {
        return vec3f(0.0);
    }
    // A light of one or two pixels comes and goes as it moves between samples, and its halo would blink.
    let steady = min(brightness, third_brightest(pixel));
    let excess = max(steady - settings.threshold, 0.0);
    return color * (steady / brightness) * (excess / (excess + 0.5));
}

@compute @workgroup_size(8, 8)
fn threshold(@builtin(global_invocation_id) thread: vec3u) {
    var sum = vec4f(0.0);
    for (var index = 0; index < 4; index++) {
        let pixel = (vec2i(thread.xy) - i32(MARGIN)) * 2 + vec2i(index & 1, index >> 1u);
        sum += vec4f(glow_of(pixel), f32(is_in_scene(pixel)));
    }
    store(thread.xy, sum / 4.0);
}

// The filter's taps at two distances, as the distance and the weight of one bilinear sample between them.
fn tap_pair(first: f32, second: f32) -> vec2f {
    let distances = vec2f(first, second);
    let weights = exp(distances * distances / (-2.0 * FILTER_SIGMA * FILTER_SIGMA));
    let weight = weights.x + weights.y;
    return vec2f(dot(distances, weights) / weight, weight);
}

// `position` is in the source's texels, from the picture's corner.
fn read(position: vec2f) -> vec4f {
    let uv = (position + f32(MARGIN)) / vec2f(textureDimensions(source));
    return textureSampleLevel(source, smooth_sampler, uv, 0.0);
}

@compute @workgroup_size(8, 8)
fn shrink(@builtin(global_invocation_id) thread: vec3u) {
    let taps = array(
        tap_pair(-4.5, -3.5), tap_pair(-2.5, -1.5), tap_pair(-0.5, 0.5), tap_pair(1.5, 2.5), tap_pair(3.5, 4.5),
    );
    let center = (vec2f(thread.xy) - f32(MARGIN) + 0.5) * 2.0;
    var sum = vec4f(0.0);
    var total = 0.0;
    for (var row = 0; row < 5; row++) {
        for (var column = 0; column < 5; column++) {
            let weight = taps[column].y * taps[row].y;
            sum += read(center + vec2f(taps[column].x, taps[row].x)) * weight;
            total += weight;
        }
    }
    store(thread.xy, sum / total);
}

// `texel` counts from the picture's corner.
fn own_texel(texel: vec2i) -> vec4f {
    return textureLoad(own_level, min(vec2u(texel + i32(MARGIN)), textureDimensions(own_level) - 1u), 0);
}

// The own level's texel, mixed with the source brought up to its size.
fn with_coarser(texel: vec2i) -> vec4f {
    let taps = array(tap_pair(-3.5, -1.5), tap_pair(0.5, 2.5), tap_pair(4.5, 6.5));
    // The nearest coarser texel lies half a texel after an even one, and half a texel before an odd one.
    let side = vec2f(1 - 2 * (texel & vec2i(1)));
    var sum = vec4f(0.0);
    var total = 0.0;
    for (var row = 0; row < 3; row++) {
        for (var column = 0; column < 3; column++) {
            let weight = taps[column].y * taps[row].y;
            sum += read((vec2f(texel) + 0.5 + side * vec2f(taps[column].x, taps[row].x)) / 2.0) * weight;
            total += weight;
        }
    }
    return mix(own_texel(texel), sum / total, settings.coarser_share);
}

@compute @workgroup_size(8, 8)
fn enlarge(@builtin(global_invocation_id) thread: vec3u) {
    store(thread.xy, with_coarser(vec2i(thread.xy) - i32(MARGIN)));
}

// Leaves out the margin. Light that would leave the picture stays where it came from: an even light then glows evenly
// up to the edge, and a halo near the edge keeps its shape.
@compute @workgroup_size(8, 8)
fn finish(@builtin(global_invocation_id) thread: vec3u) {
    let glow = with_coarser(vec2i(thread.xy));
    let own = own_texel(vec2i(thread.xy));
    store(thread.xy, vec4f(glow.rgb + own.rgb / own.a * saturate(1.0 - glow.a), 1.0));
}
