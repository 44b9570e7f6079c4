// The environment, drawn wherever nothing else is.

@group(0) @binding(1) var sky: texture_cube<f32>;
@group(0) @binding(2) var sky_sampler: sampler;

struct Ray {
    @builtin(position) clip: vec4f,
    @location(0) direction: vec3f,
}

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> Ray {
    let clip = vec2f(vec2u(corner & 1u, corner >> 1u)) * 4.0 - 1.0;
    return Ray(vec4f(clip, 0.0, 1.0), frame.ray_from_clip * vec3f(clip, 1.0));
}

@fragment
fn look_up(ray: Ray) -> @location(0) vec4f {
    return vec4f(min(textureSample(sky, sky_sampler, ray.direction).rgb * frame.environment, vec3f(60000.0)), 1.0);
}
