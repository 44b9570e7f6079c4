// A sky with clouds and stars, and fireflies. Both give linear light, which the renderer blooms and tone-maps.

struct Eye {
    clip_from_world: mat4x4f,
    ray_from_clip: mat4x4f,
    position: vec3f,
    seconds: f32,
    to_sun: vec3f,
    size_px: vec2f,
}

@group(0) @binding(0) var<uniform> eye: Eye;

// Three numbers from 0 to 1 that look unrelated to `cell`.
fn random(cell: vec3i) -> vec3f {
    var bits = vec3u(cell) * vec3u(0x9e3779b1u, 0x85ebca77u, 0xc2b2ae3du);
    for (var round = 0; round < 3; round++) {
        bits = (bits ^ (bits.yzx >> vec3u(15u)) ^ bits.zxy) * 0x2c1b3c6du + vec3u(1u, 2u, 3u);
    }
    return vec3f(bits >> vec3u(8u)) / 16777216.0;
}

fn noise(point: vec2f) -> f32 {
    let cell = vec3i(vec2i(floor(point)), 0);
    let share = smoothstep(vec2f(0.0), vec2f(1.0), fract(point));
    let low = mix(random(cell).x, random(cell + vec3i(1, 0, 0)).x, share.x);
    return mix(low, mix(random(cell + vec3i(0, 1, 0)).x, random(cell + vec3i(1, 1, 0)).x, share.x), share.y);
}

struct Ray {
    @builtin(position) clip: vec4f,
    @location(0) direction: vec3f,
}

// At a depth of 0, so that it passes the depth test only where nothing has been drawn.
@vertex
fn sky_vertex(@builtin(vertex_index) corner: u32) -> Ray {
    let clip = vec4f(vec2f(vec2u(corner & 1u, corner >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
    return Ray(clip, (eye.ray_from_clip * clip).xyz);
}

@fragment
fn sky_fragment(ray: Ray) -> @location(0) vec4f {
    let direction = normalize(ray.direction);
    let height = max(direction.y, 0.0);
    let sunward = dot(direction, eye.to_sun) * 0.5 + 0.5;
    // `sky_light` in lane.rs.
    let horizon = mix(vec3f(0.16, 0.1, 0.2), vec3f(1.0, 0.36, 0.12), pow(sunward, 8.0));
    var light = mix(vec3f(0.025, 0.04, 0.12), horizon, exp(-6.0 * height));

    let star = random(vec3i(floor(direction * 90.0)));
    let to_star = length(fract(direction * 90.0) - 0.3 - 0.4 * star);
    light += (1.0 - smoothstep(0.0, 0.2, to_star)) * step(0.85, fract(star.x * 97.0)) * smoothstep(0.15, 0.6, height);

    let overhead = direction.xz / (height + 0.12) * vec2f(0.7, 1.8) + eye.seconds * 0.02;
    let cloud = smoothstep(0.55, 0.85, noise(overhead) * 0.6 + noise(overhead * 2.7) * 0.27 + noise(overhead * 7.1) * 0.13);
    light = mix(light, horizon * mix(0.25, 0.75, exp(-3.0 * height)) + vec3f(0.03, 0.025, 0.05), cloud * 0.8);

    let sun = 1.0 - smoothstep(0.016, 0.019, distance(direction, eye.to_sun));
    return vec4f(light + vec3f(30.0, 11.0, 3.0) * sun, 1.0);
}

struct Firefly {
    @builtin(position) clip: vec4f,
    // From its centre, in its radii.
    @location(0) offset: vec2f,
    @location(1) brightness: f32,
}

@vertex
fn firefly_vertex(@builtin(vertex_index) corner: u32, @builtin(instance_index) index: u32) -> Firefly {
    let home = random(vec3i(i32(index), 7, 0));
    let phase = random(vec3i(i32(index), 8, 0)) * 6.283 + eye.seconds * vec3f(0.4, 0.7, 0.5);
    let position = (home - vec3f(0.5, -0.25, 0.6)) * vec3f(18.0, 2.0, 28.0) + sin(phase) * vec3f(0.6, 0.25, 0.6);
    let center = eye.clip_from_world * vec4f(position, 1.0);
    // A far one keeps two pixels and dims instead, so that it does not flicker.
    let true_radius_px = 0.035 * eye.size_px.y / max(center.w, 0.1);
    let radius_px = max(true_radius_px, 2.0);
    let offset = array(vec2f(-1.74, -1.0), vec2f(1.74, -1.0), vec2f(0.0, 2.0))[corner];
    let brightness = pow(true_radius_px / radius_px, 2.0) * smoothstep(-0.6, 0.8, sin(phase.x * 3.0));
    return Firefly(center + vec4f(offset * radius_px * 2.0 / eye.size_px * center.w, 0.0, 0.0), offset, brightness);
}

// With an alpha of 0, premultiplied blending adds.
@fragment
fn firefly_fragment(firefly: Firefly) -> @location(0) vec4f {
    let falloff = saturate(1.0 - length(firefly.offset));
    return vec4f(vec3f(7.0, 9.0, 1.2) * firefly.brightness * falloff * falloff * falloff, 0.0);
}
