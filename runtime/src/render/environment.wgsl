// Cubes of light from all around: the built-in studio or a panorama, prefiltered for one roughness.

const PI = 3.14159265;

@group(0) @binding(0) var<uniform> roughness: f32;
@group(0) @binding(1) var faces: texture_storage_2d_array<rgba16float, write>;
@group(0) @binding(2) var panorama: texture_2d<f32>;
@group(0) @binding(3) var cube: texture_cube<f32>;
@group(0) @binding(4) var smooth_sampler: sampler;

// A panel around `axis`, with these half sizes as tangents.
fn softbox(direction: vec3f, axis: vec3f, half: vec2f) -> f32 {
    let forward = normalize(axis);
    let right = normalize(cross(forward, vec3f(0.0, 1.0, 0.0)));
    let on_panel = vec2f(dot(direction, right), dot(direction, cross(right, forward))) / max(dot(direction, forward), 1e-3);
    let inside = 1.0 - smoothstep(half * 0.75, half * 1.15, abs(on_panel));
    return inside.x * inside.y;
}

// A studio under a soft sky.
fn studio(direction: vec3f) -> vec3f {
    let sky = mix(vec3f(0.5, 0.5, 0.5), vec3f(0.22, 0.26, 0.34), sqrt(saturate(direction.y)));
    let ground = mix(vec3f(0.13, 0.125, 0.12), vec3f(0.25, 0.235, 0.215), saturate(-direction.y));
    return mix(ground, sky, smoothstep(-0.04, 0.03, direction.y))
        + vec3f(1.7, 1.65, 1.55) * softbox(direction, vec3f(0.75, 0.45, 0.65), vec2f(0.32, 0.22))
        + vec3f(1.1, 1.15, 1.25) * softbox(direction, vec3f(-0.9, 0.3, 0.35), vec2f(0.16, 0.32))
        + vec3f(1.4, 1.4, 1.4) * softbox(direction, vec3f(0.1, 0.6, -0.9), vec2f(0.45, 0.16));
}

// The direction through a point of a texel, which spans from 0 to 1.
fn direction_of(texel: vec3u, within: vec2f) -> vec3f {
    let at = (vec2f(texel.xy) + within) / vec2f(textureDimensions(faces)) * 2.0 - 1.0;
    let directions = array(
        vec3f(1.0, -at.y, -at.x), vec3f(-1.0, -at.y, at.x),
        vec3f(at.x, 1.0, at.y), vec3f(at.x, -1.0, -at.y),
        vec3f(at.x, -at.y, 1.0), vec3f(-at.x, -at.y, -1.0),
    );
    return normalize(directions[texel.z]);
}

// The mean of the panorama over each texel. Its middle lies toward -Z.
@compute @workgroup_size(8, 8)
fn unwrap_panorama(@builtin(global_invocation_id) texel: vec3u) {
    let taps = 2u + textureDimensions(panorama).x / (textureDimensions(faces).x * 4u);
    var sum = vec3f(0.0);
    for (var tap = 0u; tap < taps * taps; tap++) {
        let direction = direction_of(texel, (vec2f(vec2u(tap % taps, tap / taps)) + 0.5) / f32(taps));
        let uv = vec2f(0.5 + atan2(direction.x, -direction.z) / (2.0 * PI), acos(clamp(direction.y, -1.0, 1.0)) / PI);
        sum += textureSampleLevel(panorama, smooth_sampler, uv, 0.0).rgb;
    }
    textureStore(faces, texel.xy, texel.z, vec4f(sum / f32(taps * taps), 1.0));
}

// The next mip. Texels of `cube` count by their solid angle, which falls toward a face's corners.
@compute @workgroup_size(8, 8)
fn halve(@builtin(global_invocation_id) texel: vec3u) {
    if any(texel.xy >= textureDimensions(faces)) {
        return;
    }
    var sum = vec4f(0.0);
    for (var tap = 0u; tap < 4u; tap++) {
        let direction = direction_of(texel, vec2f(vec2u(tap & 1u, tap >> 1u)) * 0.5 + 0.25);
        let facing = max(abs(direction.x), max(abs(direction.y), abs(direction.z)));
        sum += vec4f(textureSampleLevel(cube, smooth_sampler, direction, 0.0).rgb, 1.0) * (facing * facing * facing);
    }
    textureStore(faces, texel.xy, texel.z, sum / sum.w);
}

fn sample_count(at_full_roughness: f32) -> u32 {
    return 1u + u32(roughness * roughness * at_full_roughness);
}

// GGX importance sampling along a golden-angle spiral, with the viewer on the normal. Gives a direction, and
// the solid angle that it stands for.
fn lobe_sample(normal: vec3f, index: u32, count: u32) -> vec4f {
    let tangent = normalize(cross(normal, vec3f(0.0, 1.0, 0.0)));
    let basis = mat3x3f(tangent, cross(normal, tangent), normal);
    let alpha_squared = roughness * roughness * roughness * roughness;
    let share = (f32(index) + 0.5) / f32(count);
    let spread = 1.0 + (alpha_squared - 1.0) * share;
    let cos_squared = (1.0 - share) / spread;
    let angle = fract(f32(index) * 0.618034) * 2.0 * PI;
    let halfway = basis * vec3f(vec2f(cos(angle), sin(angle)) * sqrt(saturate(1.0 - cos_squared)), sqrt(cos_squared));
    return vec4f(reflect(-normal, halfway), 4.0 * PI * alpha_squared / (spread * spread * f32(count)));
}

@compute @workgroup_size(8, 8)
fn prefilter_studio(@builtin(global_invocation_id) texel: vec3u) {
    let normal = direction_of(texel, vec2f(0.5));
    var sum = vec4f(0.0);
    let count = sample_count(768.0);
    for (var index = 0u; index < count; index++) {
        let incoming = lobe_sample(normal, index, count).xyz;
        sum += vec4f(studio(incoming), 1.0) * saturate(dot(normal, incoming));
    }
    textureStore(faces, texel.xy, texel.z, sum / sum.w);
}

// Each sample reads the mip that covers its solid angle, or a sun would show as dots (Krivanek and Colbert, 2008).
@compute @workgroup_size(8, 8)
fn prefilter_cube(@builtin(global_invocation_id) texel: vec3u) {
    let normal = direction_of(texel, vec2f(0.5));
    let side = f32(textureDimensions(cube).x);
    let finest = log2(side / f32(textureDimensions(faces).x));
    var sum = vec4f(0.0);
    let count = sample_count(4096.0);
    for (var index = 0u; index < count; index++) {
        let incoming = lobe_sample(normal, index, count);
        let covering = 0.5 * log2(max(incoming.w, 1e-12) * 6.0 * side * side / (4.0 * PI)) + 1.0;
        let light = textureSampleLevel(cube, smooth_sampler, incoming.xyz, max(covering, finest)).rgb;
        sum += vec4f(light, 1.0) * saturate(dot(normal, incoming.xyz));
    }
    textureStore(faces, texel.xy, texel.z, sum / sum.w);
}
