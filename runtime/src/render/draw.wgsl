// The entry points that draw meshes: shaded, into a shadow map, and as lines.

override TEXTURED = false;
override MASKED = false;
override BLENDED = false;
override LEVEL_TINT = false;

// The largest light that half floats hold, with room to blend.
const BRIGHTEST = 60000.0;

@group(1) @binding(0) var<uniform> material: MaterialRecord;
@group(1) @binding(1) var color_map: texture_2d<f32>;
@group(1) @binding(2) var color_sampler: sampler;
@group(1) @binding(3) var metal_map: texture_2d<f32>;
@group(1) @binding(4) var metal_sampler: sampler;
@group(1) @binding(5) var normal_map: texture_2d<f32>;
@group(1) @binding(6) var normal_sampler: sampler;
@group(1) @binding(7) var occlusion_map: texture_2d<f32>;
@group(1) @binding(8) var occlusion_sampler: sampler;
@group(1) @binding(9) var emissive_map: texture_2d<f32>;
@group(1) @binding(10) var emissive_sampler: sampler;

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) uv: vec4f,
    @location(4) color: vec4f,
}

struct Cutout {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec4f,
    @location(1) color: vec4f,
}

fn has_texture(slot: u32) -> bool {
    return TEXTURED && (material.textures & (1u << slot)) != 0u;
}

fn uv_of(slot: u32, sets: vec4f) -> vec2f {
    let rows = material.uv_rows[slot];
    return vec4f(select(sets.xy, sets.zw, HAS_UV1 && rows[0].w != 0.0), 1.0, 0.0) * rows;
}

fn base_color(uv: vec4f, vertex_color: vec4f) -> vec4f {
    var color = material.base_color;
    if HAS_COLOR {
        // Multisampling reads just outside the triangle.
        color *= max(vertex_color, vec4f(0.0));
    }
    if has_texture(0u) {
        color *= textureSample(color_map, color_sampler, uv_of(0u, uv));
    }
    return color;
}

fn mapped_normal(in: Fragment, normal: vec3f) -> vec3f {
    let uv = uv_of(2u, in.uv);
    let xy = textureSample(normal_map, normal_sampler, uv).xy * 2.0 - 1.0;
    var tangent = in.tangent.xyz;
    var handedness = in.tangent.w;
    if !HAS_TANGENT {
        // The directions in which u grows and v falls.
        let area = sign(dpdx(uv.x) * dpdy(uv.y) - dpdy(uv.x) * dpdx(uv.y));
        tangent = (dpdx(in.position) * dpdy(uv.y) - dpdy(in.position) * dpdx(uv.y)) * area;
        let up = (dpdx(in.position) * dpdy(uv.x) - dpdy(in.position) * dpdx(uv.x)) * area;
        handedness = dot(cross(normal, unit_or_zero(tangent)), up);
    }
    tangent = unit_or_zero(tangent - normal * dot(normal, tangent));
    let across = xy.x * tangent + xy.y * cross(normal, tangent) * select(1.0, -1.0, handedness < 0.0);
    return unit_or_zero(across * material.normal_scale + normal * sqrt(max(1.0 - dot(xy, xy), 1e-4)));
}

@vertex
fn shaded_vertex(stored: Stored) -> Fragment {
    let vertex = world_vertex(stored);
    var color = vertex.color;
    if LEVEL_TINT {
        color = vec4f(frame.level_tints[vertex.level & 7u].rgb, color.a);
    }
    let clip = frame.clip_from_world * vec4f(vertex.position, 1.0);
    return Fragment(clip, vertex.position, vertex.normal, vertex.tangent, vertex.uv, color);
}

@fragment
fn shaded_fragment(in: Fragment, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    let color = base_color(in.uv, in.color);
    let normal = unit_or_zero(in.normal);
    var surface = Surface(in.position, normal, normal, color.rgb, material.metallic, material.roughness, 1.0);
    var emissive = material.emissive;
    if has_texture(1u) {
        let factors = textureSample(metal_map, metal_sampler, uv_of(1u, in.uv));
        surface.roughness *= factors.g;
        surface.metallic *= factors.b;
    }
    if has_texture(2u) {
        surface.normal = mapped_normal(in, normal);
    }
    if has_texture(3u) {
        let occlusion = textureSample(occlusion_map, occlusion_sampler, uv_of(3u, in.uv)).r;
        surface.occlusion = mix(1.0, occlusion, material.occlusion_strength);
    }
    if has_texture(4u) {
        emissive *= textureSample(emissive_map, emissive_sampler, uv_of(4u, in.uv)).rgb;
    }
    // Where the normal turns within a pixel, a sharp highlight would sparkle (Kaplanyan and others, 2016).
    let turn = fwidth(surface.normal);
    let alpha = saturate(surface.roughness) * saturate(surface.roughness);
    surface.roughness = sqrt(sqrt(saturate(alpha * alpha + min(0.15 * dot(turn, turn), 0.1))));
    if MASKED && color.a < material.alpha_cutoff {
        discard;
    }
    if !front {
        surface.normal = -surface.normal;
        surface.smooth_normal = -normal;
    }
    surface.metallic = saturate(surface.metallic);

    var light = color.rgb;
    if LEVEL_TINT {
        light = lit(Surface(in.position, surface.normal, surface.smooth_normal, in.color.rgb, 0.0, 0.8, 1.0));
    } else if material.unlit == 0u {
        light = lit(surface) + emissive;
    }
    // Infinity is left as it is, for bloom to pass over.
    light = select(light, vec3f(BRIGHTEST), (light > vec3f(BRIGHTEST)) & (light < vec3f(3e38)));
    return vec4f(light, select(1.0, saturate(color.a), BLENDED));
}

fn shadow_clip(vertex: Vertex) -> vec4f {
    return frame.shadow_from_world[(view - FIRST_SHADOW_VIEW) % frame.cascade_count] * vec4f(vertex.position, 1.0);
}

@vertex
fn shadow_vertex(stored: Stored) -> @builtin(position) vec4f {
    return shadow_clip(world_vertex(stored));
}

@vertex
fn cutout_vertex(stored: Stored) -> Cutout {
    let vertex = world_vertex(stored);
    return Cutout(shadow_clip(vertex), vertex.uv, vertex.color);
}

@fragment
fn cutout_fragment(in: Cutout) {
    if base_color(in.uv, in.color).a < material.alpha_cutoff {
        discard;
    }
}

@vertex
fn line_vertex(stored: Stored) -> @builtin(position) vec4f {
    // Two pixels' worth toward the viewer, to clear the surface that the line lies on.
    let position = world_vertex(stored).position;
    let lift = (frame.viewer.xyz - position * frame.viewer.w) * (2.0 / frame.focal_px);
    return frame.clip_from_world * vec4f(position + lift, 1.0);
}

@fragment
fn line_fragment() -> @location(0) vec4f {
    return vec4f(0.0, 0.0, 0.0, 0.85);
}
