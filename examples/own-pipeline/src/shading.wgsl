// Matte shading under one sun and an even ambient light. It follows `decode.wgsl` in the module.

const TO_SUN = vec3f(0.36, 0.48, 0.8);
const SUNLIGHT = 0.7;
const AMBIENT = 0.3;

struct Draw {
    clip_from_mesh: mat4x4f,
    world_from_mesh: mat4x4f,
    world_from_normal: mat4x4f,
    packing: Packing,
}

struct Map {
    // The columns of the texture transform's 2x2 matrix.
    axes: vec4f,
    offset: vec2f,
    uv_set: u32,
    is_present: u32,
}

struct Material {
    base_color: vec4f,
    normal_scale: f32,
    occlusion_strength: f32,
    alpha_cutoff: f32,
    is_unlit: u32,
    color_map: Map,
    normal_map: Map,
    occlusion_map: Map,
}

@group(0) @binding(0) var<uniform> draw: Draw;
@group(1) @binding(0) var<uniform> material: Material;
@group(1) @binding(1) var color_texture: texture_2d<f32>;
@group(1) @binding(2) var color_sampler: sampler;
@group(1) @binding(3) var normal_texture: texture_2d<f32>;
@group(1) @binding(4) var normal_sampler: sampler;
@group(1) @binding(5) var occlusion_texture: texture_2d<f32>;
@group(1) @binding(6) var occlusion_sampler: sampler;

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) normal: vec3f,
    @location(1) tangent: vec3f,
    @location(2) bitangent: vec3f,
    @location(3) uvs: vec4f,
    @location(4) color: vec4f,
}

@vertex
fn transform_vertex(stored: StoredVertex) -> Fragment {
    let vertex = decode(stored, draw.packing);
    let bitangent = cross(vertex.normal, vertex.tangent.xyz) * vertex.tangent.w;
    return Fragment(
        draw.clip_from_mesh * vec4f(vertex.position, 1.0),
        (draw.world_from_normal * vec4f(vertex.normal, 0.0)).xyz,
        (draw.world_from_mesh * vec4f(vertex.tangent.xyz, 0.0)).xyz,
        (draw.world_from_mesh * vec4f(bitangent, 0.0)).xyz,
        vertex.uvs,
        vertex.color,
    );
}

// White where the material has no such map.
fn read_map(map: Map, texture: texture_2d<f32>, texture_sampler: sampler, uvs: vec4f) -> vec4f {
    let uv = mat2x2f(map.axes.xy, map.axes.zw) * select(uvs.xy, uvs.zw, map.uv_set == 1u) + map.offset;
    return select(vec4f(1.0), textureSample(texture, texture_sampler, uv), map.is_present != 0u);
}

fn shading_normal(in: Fragment) -> vec3f {
    // A normal map holds x and y; z follows from unit length.
    let xy = read_map(material.normal_map, normal_texture, normal_sampler, in.uvs).xy * 2.0 - 1.0;
    let axes = mat3x3f(normalize(in.tangent), normalize(in.bitangent), normalize(in.normal));
    let mapped = axes * vec3f(xy * material.normal_scale, sqrt(saturate(1.0 - dot(xy, xy))));
    return normalize(select(in.normal, mapped, material.normal_map.is_present != 0u));
}

@fragment
fn shade(in: Fragment, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let color = material.base_color * in.color * read_map(material.color_map, color_texture, color_sampler, in.uvs);
    let occlusion = read_map(material.occlusion_map, occlusion_texture, occlusion_sampler, in.uvs).r;
    let normal = shading_normal(in) * select(-1.0, 1.0, is_front);
    if color.a < material.alpha_cutoff {
        discard;
    }
    let light = SUNLIGHT * saturate(dot(normal, TO_SUN)) + AMBIENT * mix(1.0, occlusion, material.occlusion_strength);
    return vec4f(color.rgb * select(light, 1.0, material.is_unlit != 0u), 1.0);
}
