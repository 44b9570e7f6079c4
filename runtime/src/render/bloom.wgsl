// Bloom's steps. Each reads one texture and writes the next.

struct Step {
    // The blur's tap spacing, in texture coordinates.
    spacing: vec2f,
    threshold: f32,
}

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var destination: texture_storage_2d<rgba16float, write>;
@group(0) @binding(2) var<uniform> settings: Step;
@group(0) @binding(3) var smooth_sampler: sampler;

fn center_of(texel: vec2u) -> vec2f {
    return (vec2f(texel) + 0.5) / vec2f(textureDimensions(destination));
}

fn store(texel: vec2u, color: vec3f) {
    if all(texel < textureDimensions(destination)) {
        textureStore(destination, texel, vec4f(color, 1.0));
    }
}

fn glow_of(color: vec3f) -> vec3f {
    // By the exponent's bits, since a compiler may assume that no float is NaN or infinite.
    if any((bitcast<vec3u>(color) & vec3u(0x7f800000u)) == vec3u(0x7f800000u)) {
        return vec3f(0.0);
    }
    let excess = max(dot(color, vec3f(0.2126, 0.7152, 0.0722)) - settings.threshold, 0.0);
    return max(color, vec3f(0.0)) * (excess / (excess + 0.5));
}

@compute @workgroup_size(8, 8)
fn threshold(@builtin(global_invocation_id) thread: vec3u) {
    var sum = vec3f(0.0);
    for (var index = 0u; index < 4u; index++) {
        let texel = min(thread.xy * 2u + vec2u(index & 1u, index >> 1u), textureDimensions(source) - 1u);
        sum += glow_of(textureLoad(source, texel, 0).rgb);
    }
    store(thread.xy, sum / 4.0);
}

// A tent one destination texel in radius, for any ratio up to two. A moving light keeps its brightness.
@compute @workgroup_size(8, 8)
fn shrink(@builtin(global_invocation_id) thread: vec3u) {
    let size = vec2f(textureDimensions(source));
    let ratio = size / vec2f(textureDimensions(destination));
    let center = center_of(thread.xy) * size - 0.5;
    var sum = vec4f(0.0);
    for (var index = 0u; index < 16u; index++) {
        let texel = floor(center) - 1.0 + vec2f(vec2u(index & 3u, index >> 2u));
        let weight = saturate(1.0 - abs(texel - center) / ratio);
        let color = textureLoad(source, vec2u(clamp(texel, vec2f(0.0), size - 1.0)), 0).rgb;
        sum += vec4f(color, 1.0) * (weight.x * weight.y);
    }
    store(thread.xy, sum.rgb / sum.w);
}

fn read(uv: vec2f) -> vec3f {
    return textureSampleLevel(source, smooth_sampler, uv, 0.0).rgb;
}

@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) thread: vec3u) {
    let weights = array(0.227027, 0.194595, 0.121622, 0.054054, 0.016216);
    let center = center_of(thread.xy);
    var sum = read(center) * weights[0];
    for (var tap = 1; tap < 5; tap++) {
        let offset = settings.spacing * f32(tap);
        sum += (read(center - offset) + read(center + offset)) * weights[tap];
    }
    store(thread.xy, sum);
}

@compute @workgroup_size(8, 8)
fn enlarge(@builtin(global_invocation_id) thread: vec3u) {
    store(thread.xy, read(center_of(thread.xy)));
}
