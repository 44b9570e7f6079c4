// The last pass: add the glow, expose, tone-map, and write the target.

// 0 for none, 1 for Khronos PBR Neutral, 2 for ACES.
override CURVE = 0u;
override BLOOM = false;
// For a target that does not encode sRGB by itself.
override ENCODE_SRGB = false;
// Off, light above 1 is kept.
override CLAMP = true;
override KEEP_ALPHA = false;

struct Grading {
    // The viewport's corner in the target.
    origin: vec2f,
    exposure: f32,
    bloom_intensity: f32,
}

@group(0) @binding(0) var<uniform> grading: Grading;
@group(0) @binding(1) var scene: texture_2d<f32>;
@group(0) @binding(2) var glow: texture_2d<f32>;
@group(0) @binding(3) var smooth_sampler: sampler;

// The equations of the Khronos PBR Neutral specification.
fn pbr_neutral(light: vec3f) -> vec3f {
    let knee = 0.76;
    let darkest = min(light.r, min(light.g, light.b));
    let color = light - select(0.04, darkest - 6.25 * darkest * darkest, darkest < 0.08);
    let peak = max(color.r, max(color.g, color.b));
    if peak < knee {
        return color;
    }
    let compressed = 1.0 - (1.0 - knee) * (1.0 - knee) / (peak + 1.0 - 2.0 * knee);
    return mix(vec3f(compressed), color * (compressed / peak), 1.0 / (0.15 * (peak - compressed) + 1.0));
}

// Stephen Hill's fit of the ACES reference and output transforms, brightened to leave mid grey alone.
fn aces(light: vec3f) -> vec3f {
    let to_aces = mat3x3f(0.59719, 0.07600, 0.02840, 0.35458, 0.90834, 0.13383, 0.04823, 0.01566, 0.83777);
    let from_aces = mat3x3f(1.60475, -0.10208, -0.00327, -0.53108, 1.10813, -0.07276, -0.07367, -0.00605, 1.07602);
    let color = to_aces * (light / 0.6);
    return from_aces * ((color * (color + 0.0245786) - 0.000090537) / (color * (0.983729 * color + 0.432951) + 0.238081));
}

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1u, corner >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn finish(@builtin(position) in_target: vec4f) -> @location(0) vec4f {
    let pixel = in_target.xy - grading.origin;
    let texel = textureLoad(scene, vec2u(pixel), 0);
    let stored = texel.rgb;
    // As integers, NaN and negative values lie above infinity. They go black, and infinity goes white.
    var color = select(min(stored, vec3f(65504.0)), vec3f(0.0), bitcast<vec3u>(stored) > vec3u(0x7f800000u));
    if BLOOM {
        let uv = pixel / vec2f(textureDimensions(glow) * 2u);
        color += textureSampleLevel(glow, smooth_sampler, uv, 0.0).rgb * grading.bloom_intensity;
    }
    if CURVE == 1u {
        color = pbr_neutral(color * grading.exposure);
    } else if CURVE == 2u {
        color = aces(color * grading.exposure);
    }
    color = clamp(color, vec3f(0.0), vec3f(select(65504.0, 1.0, CLAMP)));
    if ENCODE_SRGB {
        color = select(1.055 * pow(color, vec3f(1.0 / 2.4)) - 0.055, color * 12.92, color <= vec3f(0.0031308));
    }
    return vec4f(color, select(1.0, saturate(texel.a), KEEP_ALPHA));
}
