// A material's textures and factors at one point of a surface.

override TEXTURED = false;
override COATED = false;

@group(0) @binding(9) var<storage> tints: array<vec4f>;
@group(0) @binding(10) var<storage> pool: array<MaterialFactors>;
@group(1) @binding(0) var<uniform> bound: MaterialRecord;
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
@group(1) @binding(11) var coat_map: texture_2d<f32>;
@group(1) @binding(12) var coat_sampler: sampler;
@group(1) @binding(13) var coat_roughness_map: texture_2d<f32>;
@group(1) @binding(14) var coat_roughness_sampler: sampler;
@group(1) @binding(15) var coat_normal_map: texture_2d<f32>;
@group(1) @binding(16) var coat_normal_sampler: sampler;

// The fragment's, from `look_up` on.
var<private> material: MaterialFactors;

// The instance's slot, or NONE if it has no tint; and the material's slot, if that is pooled.
alias Lookups = vec2u;

// Finds the material's factors, and tints them.
fn look_up(lookups: Lookups) {
    if POOLED {
        material = pool[lookups.y];
    } else {
        material = bound.factors;
    }
    if lookups.x != NONE {
        material.base_color *= tints[lookups.x];
        material.emissive *= tints[lookups.x].rgb;
    }
}

fn has_texture(slot: u32) -> bool {
    return TEXTURED && (bound.textures & (1u << slot)) != 0u;
}

fn uv_of(slot: u32, sets: vec4f) -> vec2f {
    let rows = bound.uv_rows[slot];
    return vec4f(select(sets.xy, sets.zw, HAS_UV1 && rows[0].w != 0.0), 1.0, 0.0) * rows;
}

// A far level's texels are a little smaller than pixels where it comes in, and are meant to be read as they are.
const FAR_MIP_BIAS = -1.0;

fn texel_of(map: texture_2d<f32>, filtering: sampler, uv: vec2f) -> vec4f {
    if IS_FAR {
        return textureSampleBias(map, filtering, uv, FAR_MIP_BIAS);
    }
    return textureSample(map, filtering, uv);
}

fn base_color(uv: vec4f, vertex_color: vec4f) -> vec4f {
    var color = material.base_color;
    if HAS_COLOR {
        // Multisampling reads just outside the triangle.
        color *= max(vertex_color, vec4f(0.0));
    }
    if has_texture(0u) {
        color *= texel_of(color_map, color_sampler, uv_of(0u, uv));
    }
    return color;
}

// The normal for a texel of a normal map that was read at `uv`.
fn mapped_normal(in: Fragment, uv: vec2f, texel: vec2f, scale: f32) -> vec3f {
    let normal = unit_or_zero(in.normal);
    let xy = texel * 2.0 - 1.0;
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
    return unit_or_zero(across * scale + normal * sqrt(max(1.0 - dot(xy, xy), 1e-4)));
}

// Where the normal makes a `turn` within a pixel, a sharp highlight would sparkle (Kaplanyan and others, 2016).
fn filtered_roughness(roughness: f32, turn: vec3f) -> f32 {
    let alpha = saturate(roughness) * saturate(roughness);
    return sqrt(sqrt(saturate(alpha * alpha + min(0.15 * dot(turn, turn), 0.1))));
}

// `side` is 1 for a front face, and -1 for a back face.
fn base_surface(in: Fragment, color: vec3f, side: f32) -> Surface {
    let normal = unit_or_zero(in.normal);
    var surface = Surface(in.position, normal, normal * side, color, material.metallic, material.roughness, 1.0);
    if has_texture(1u) {
        let factors = texel_of(metal_map, metal_sampler, uv_of(1u, in.uv));
        surface.roughness *= factors.g;
        surface.metallic *= factors.b;
    }
    if has_texture(2u) {
        let uv = uv_of(2u, in.uv);
        surface.normal = mapped_normal(in, uv, texel_of(normal_map, normal_sampler, uv).xy, material.normal_scale);
    }
    if has_texture(3u) {
        let occlusion = texel_of(occlusion_map, occlusion_sampler, uv_of(3u, in.uv)).r;
        surface.occlusion = mix(1.0, occlusion, material.occlusion_strength);
    }
    surface.roughness = filtered_roughness(surface.roughness, fwidth(surface.normal));
    surface.normal *= side;
    surface.metallic = saturate(surface.metallic);
    return surface;
}

fn emitted_light(uv: vec4f) -> vec3f {
    var light = material.emissive;
    if has_texture(4u) {
        light *= texel_of(emissive_map, emissive_sampler, uv_of(4u, uv)).rgb;
    }
    return light;
}

struct Coat {
    // A white metal, which reflects all. Fresnel's term is applied when it is laid over the base.
    surface: Surface,
    amount: f32,
}

fn coat_over(base: Surface, in: Fragment, side: f32) -> Coat {
    var normal = base.smooth_normal;
    var amount = material.clearcoat;
    var roughness = material.clearcoat_roughness;
    if has_texture(5u) {
        amount *= texel_of(coat_map, coat_sampler, uv_of(5u, in.uv)).r;
    }
    if has_texture(6u) {
        roughness *= texel_of(coat_roughness_map, coat_roughness_sampler, uv_of(6u, in.uv)).g;
    }
    if has_texture(7u) {
        let uv = uv_of(7u, in.uv);
        let texel = texel_of(coat_normal_map, coat_normal_sampler, uv).xy;
        normal = mapped_normal(in, uv, texel, material.clearcoat_normal_scale) * side;
    }
    roughness = filtered_roughness(roughness, fwidth(normal));
    return Coat(Surface(base.position, normal, base.smooth_normal, vec3f(1.0), 1.0, roughness, base.occlusion), saturate(amount));
}
