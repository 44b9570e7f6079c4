// glTF's metallic-roughness model, lit by the sun, punctual lights and the environment.

override IS_IMPOSTOR = false;

const PI = 3.14159265;
const CASCADE_FADE = 0.1;
const ROUGHEST_MIP = 4.0;

@group(2) @binding(0) var<storage> lights: array<LightRecord>;
@group(2) @binding(1) var shadow_map: texture_depth_2d;
@group(2) @binding(2) var shadow_sampler: sampler_comparison;
@group(2) @binding(3) var environment: texture_cube<f32>;
@group(2) @binding(4) var environment_sampler: sampler;

struct Surface {
    position: vec3f,
    normal: vec3f,
    // Before normal mapping.
    smooth_normal: vec3f,
    color: vec3f,
    metallic: f32,
    roughness: f32,
    occlusion: f32,
}

// An impostor's normal is the mean of many, and this is its length.
var<private> normal_length: f32;

// The mean cosine to a light of normals that lie around one with `cosine`. Scattered ones face every light a little.
fn diffuse_cosine(cosine: f32) -> f32 {
    if IS_IMPOSTOR {
        let squared = normal_length * normal_length;
        return mix(saturate(cosine * normal_length * 0.5 + 0.25), saturate(cosine), squared * squared);
    }
    return saturate(cosine);
}

// A 3x3 tent filter from four bilinear comparisons. An impostor is too small to show more than one.
fn sunlit_in(cascade: u32, surface: Surface, facing: f32) -> f32 {
    // Looked up a little off the surface, more so at a slant, so that it does not shadow itself.
    let offset = surface.smooth_normal * (0.3 + 1.7 * sqrt(max(1.0 - facing * facing, 0.0))) + frame.to_sun * 0.5;
    let shadow_point = frame.shadow_from_world[cascade] * vec4f(surface.position + offset * frame.cascade_texel[cascade], 1.0);
    if max(abs(shadow_point.x), abs(shadow_point.y)) > 1.0 {
        return 1.0;
    }
    let size = vec2f(textureDimensions(shadow_map));
    let texel = (shadow_point.xy * vec2f(0.5, -0.5) + vec2f(0.5 + f32(cascade), 0.5)) * size.y + 0.5;
    if IS_IMPOSTOR {
        return textureSampleCompareLevel(shadow_map, shadow_sampler, (texel - 0.5) / size, shadow_point.z);
    }
    let share = fract(texel);
    let low_weight = 3.0 - 2.0 * share;
    let high_weight = 1.0 + 2.0 * share;
    let low = (floor(texel) - 1.5 + (2.0 - share) / low_weight) / size;
    let high = (floor(texel) + 0.5 + share / high_weight) / size;
    let taps = vec4f(
        textureSampleCompareLevel(shadow_map, shadow_sampler, low, shadow_point.z),
        textureSampleCompareLevel(shadow_map, shadow_sampler, vec2f(high.x, low.y), shadow_point.z),
        textureSampleCompareLevel(shadow_map, shadow_sampler, vec2f(low.x, high.y), shadow_point.z),
        textureSampleCompareLevel(shadow_map, shadow_sampler, high, shadow_point.z),
    );
    let across = vec2f(low_weight.x, high_weight.x);
    return dot(taps, vec4f(across * low_weight.y, across * high_weight.y)) / 16.0;
}

fn sunlit(surface: Surface) -> f32 {
    let depth = dot(frame.forward, surface.position) - frame.shadow_start;
    let cascade = u32(dot(step(frame.cascade_end, vec4f(depth)), vec4f(frame.cascade_end > vec4f(0.0))));
    if cascade >= frame.cascade_count {
        return 1.0;
    }
    let facing = dot(surface.smooth_normal, frame.to_sun);
    let lit = sunlit_in(cascade, surface, facing);
    let fade = 1.0 - (1.0 - depth / frame.cascade_end[cascade]) / CASCADE_FADE;
    if fade <= 0.0 {
        return lit;
    }
    var next = 1.0;
    if cascade + 1u < frame.cascade_count {
        next = sunlit_in(cascade + 1u, surface, facing);
    }
    return mix(lit, next, fade);
}

// Lambert, and GGX with height-correlated Smith masking, times the cosine.
fn reflected(surface: Surface, to_viewer: vec3f, to_light: vec3f) -> vec3f {
    let halfway = unit_or_zero(to_viewer + to_light);
    let n_l = saturate(dot(surface.normal, to_light));
    let n_v = max(dot(surface.normal, to_viewer), 1e-3);
    let n_h = saturate(dot(surface.normal, halfway));
    // Lights are points, but nothing may reflect one as a single blinding pixel.
    var alpha = max(surface.roughness * surface.roughness, 0.02);
    if IS_IMPOSTOR {
        // Scattered normals widen the highlight (Toksvig, 2005). Otherwise a whole pixel would flash where a sliver of it does.
        alpha = sqrt(min(alpha * alpha + 2.0 * (1.0 - normal_length), 1.0));
    }
    let lobe = alpha / (n_h * n_h * (alpha * alpha - 1.0) + 1.0);
    let masking = 0.5 / mix(2.0 * n_l * n_v, n_l + n_v, alpha);
    let grazing = 1.0 - saturate(dot(to_viewer, halfway));
    let head_on = mix(vec3f(0.04), surface.color, surface.metallic);
    let fresnel = mix(head_on, vec3f(1.0), grazing * grazing * grazing * grazing * grazing);
    let diffuse = surface.color * (1.0 - surface.metallic);
    if IS_IMPOSTOR {
        let cosine = diffuse_cosine(dot(surface.normal, to_light));
        return mix(diffuse * cosine, vec3f(lobe * lobe * masking * n_l), fresnel) / PI;
    }
    return mix(diffuse, vec3f(lobe * lobe * masking), fresnel) * (n_l / PI);
}

// The split sum, with Karis's fit of its second factor and the energy of further bounces put back.
fn ambient(surface: Surface, to_viewer: vec3f) -> vec3f {
    let n_v = saturate(dot(surface.normal, to_viewer));
    let fit = surface.roughness * vec4f(-1.0, -0.0275, -0.572, 0.022) + vec4f(1.0, 0.0425, 1.04, -0.04);
    let terms = vec2f(-1.04, 1.04) * (min(fit.x * fit.x, exp2(-9.28 * n_v)) * fit.x + fit.y) + fit.zw;
    let head_on = mix(vec3f(0.04), surface.color, surface.metallic);
    let specular = saturate((head_on * terms.x + terms.y) * (1.0 + head_on * (1.0 / (terms.x + terms.y) - 1.0)));
    let mirror = mix(reflect(-to_viewer, surface.normal), surface.normal, surface.roughness * surface.roughness);
    let radiance = textureSampleLevel(environment, environment_sampler, mirror, surface.roughness * ROUGHEST_MIP);
    // The roughest lobe is the cosine lobe.
    let irradiance = textureSampleLevel(environment, environment_sampler, surface.normal, ROUGHEST_MIP);
    let diffuse = surface.color * (1.0 - surface.metallic) * irradiance.rgb;
    return mix(diffuse, radiance.rgb, specular) * frame.environment * surface.occlusion;
}

fn direction_to_viewer(surface: Surface) -> vec3f {
    return unit_or_zero(frame.viewer.xyz - surface.position * frame.viewer.w);
}

// The share of light that a lacquer reflects toward the viewer, by Schlick's fit.
fn dielectric_fresnel(surface: Surface) -> f32 {
    let grazing = 1.0 - min(abs(dot(surface.normal, direction_to_viewer(surface))), 1.0);
    return mix(0.04, 1.0, grazing * grazing * grazing * grazing * grazing);
}

fn lit(surface: Surface) -> vec3f {
    let to_viewer = direction_to_viewer(surface);
    var light = ambient(surface, to_viewer);
    if diffuse_cosine(dot(surface.normal, frame.to_sun)) > 0.0 {
        light += reflected(surface, to_viewer, frame.to_sun) * frame.sunlight * sunlit(surface);
    }
    for (var index = 0u; index < frame.light_count; index++) {
        let lamp = lights[index];
        var to_lamp = -lamp.direction;
        var falloff = 1.0;
        if lamp.range >= 0.0 {
            let offset = lamp.position - surface.position;
            let squared = max(dot(offset, offset), 1e-8);
            let share = min(squared / (lamp.range * lamp.range), 1.0);
            to_lamp = offset * inverseSqrt(squared);
            let cone = saturate(lamp.cone_offset - dot(lamp.direction, to_lamp) * lamp.cone_scale);
            falloff = (1.0 - share * share) / squared * cone * cone;
        }
        if falloff > 0.0 {
            light += reflected(surface, to_viewer, to_lamp) * lamp.radiance * falloff;
        }
    }
    return light;
}
