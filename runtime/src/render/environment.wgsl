// The built-in environment, a studio under a soft sky, prefiltered for one roughness.

@group(0) @binding(0) var<uniform> roughness: f32;
@group(0) @binding(1) var faces: texture_storage_2d_array<rgba16float, write>;

// A panel around `axis`, with these half sizes as tangents.
fn softbox(direction: vec3f, axis: vec3f, half: vec2f) -> f32 {
    let forward = normalize(axis);
    let right = normalize(cross(forward, vec3f(0.0, 1.0, 0.0)));
    let on_panel = vec2f(dot(direction, right), dot(direction, cross(right, forward))) / max(dot(direction, forward), 1e-3);
    let inside = 1.0 - smoothstep(half * 0.75, half * 1.15, abs(on_panel));
    return inside.x * inside.y;
}

fn radiance(direction: vec3f) -> vec3f {
    let sky = mix(vec3f(0.5, 0.5, 0.5), vec3f(0.22, 0.26, 0.34), sqrt(saturate(direction.y)));
    let ground = mix(vec3f(0.13, 0.125, 0.12), vec3f(0.25, 0.235, 0.215), saturate(-direction.y));
    return mix(ground, sky, smoothstep(-0.04, 0.03, direction.y))
        + vec3f(1.7, 1.65, 1.55) * softbox(direction, vec3f(0.75, 0.45, 0.65), vec2f(0.32, 0.22))
        + vec3f(1.1, 1.15, 1.25) * softbox(direction, vec3f(-0.9, 0.3, 0.35), vec2f(0.16, 0.32))
        + vec3f(1.4, 1.4, 1.4) * softbox(direction, vec3f(0.1, 0.6, -0.9), vec2f(0.45, 0.16));
}

fn direction_of(texel: vec3u, side: u32) -> vec3f {
    let at = (vec2f(texel.xy) + 0.5) / f32(side) * 2.0 - 1.0;
    let directions = array(
        vec3f(1.0, -at.y, -at.x), vec3f(-1.0, -at.y, at.x),
        vec3f(at.x, 1.0, at.y), vec3f(at.x, -1.0, -at.y),
        vec3f(at.x, -at.y, 1.0), vec3f(-at.x, -at.y, -1.0),
    );
    return normalize(directions[texel.z]);
}

// GGX importance sampling along a golden-angle spiral, with the viewer on the normal.
@compute @workgroup_size(8, 8)
fn prefilter(@builtin(global_invocation_id) texel: vec3u) {
    let normal = direction_of(texel, textureDimensions(faces).x);
    let tangent = normalize(cross(normal, vec3f(0.0, 1.0, 0.0)));
    let basis = mat3x3f(tangent, cross(normal, tangent), normal);
    let alpha = roughness * roughness;
    let count = 1u + u32(alpha * 768.0);
    var sum = vec4f(0.0);
    for (var index = 0u; index < count; index++) {
        let share = (f32(index) + 0.5) / f32(count);
        let cos_squared = (1.0 - share) / (1.0 + (alpha * alpha - 1.0) * share);
        let angle = fract(f32(index) * 0.618034) * 6.2831853;
        let halfway = basis * vec3f(vec2f(cos(angle), sin(angle)) * sqrt(saturate(1.0 - cos_squared)), sqrt(cos_squared));
        let incoming = reflect(-normal, halfway);
        sum += vec4f(radiance(incoming), 1.0) * saturate(dot(normal, incoming));
    }
    textureStore(faces, texel.xy, texel.z, sum / sum.w);
}
