// The entry points that draw meshes: shaded, into a shadow map, for picking, and as lines.

override MASKED = false;
override BLENDED = false;
override GLOWS = false;
override LEVEL_TINT = false;

// The largest light that half floats hold, with room to blend.
const BRIGHTEST = 60000.0;

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    // At the pixel's centre, which may lie far outside a tiny triangle, it could point anywhere.
    @location(1) @interpolate(perspective, centroid) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) uv: vec4f,
    @location(4) color: vec4f,
    @location(5) @interpolate(flat) lookups: Lookups,
    // Multiplies the light of an enlarged instance.
    @location(6) @interpolate(flat) dimming: f32,
}

struct Cutout {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec4f,
    @location(1) color: vec4f,
    @location(2) @interpolate(flat) lookups: Lookups,
    // Its slot and its generation.
    @location(3) @interpolate(flat) entity: vec2u,
}

struct Covered {
    @location(0) color: vec4f,
    @builtin(sample_mask) samples: u32,
}

fn lookups_of(vertex: Vertex) -> Lookups {
    return Lookups(select(NONE, vertex.slot, (instances[vertex.slot].flags & TINTED) != 0u), vertex.material);
}

// Where the camera draws a vertex, and by how much its instance is enlarged.
fn shown_position(vertex: Vertex) -> vec4f {
    if GLOWS {
        let instance = instances[vertex.slot];
        let mesh = mesh_of(instance);
        let sphere = sphere_of(about_eye(instance.world_from_mesh, frame.eye), mesh);
        let factor = enlargement(mesh, sphere);
        // Only across the line of sight, or it would come through whatever hides it.
        let sight = select(frame.forward, unit_or_zero(sphere.xyz), has(PERSPECTIVE));
        let offset = vertex.position - sphere.xyz;
        return vec4f(vertex.position + (offset - sight * dot(offset, sight)) * (factor - 1.0), factor);
    }
    return vec4f(vertex.position, 1.0);
}

@vertex
fn shaded_vertex(stored: Stored) -> Fragment {
    let vertex = world_vertex(stored);
    var color = vertex.color;
    if LEVEL_TINT {
        color = vec4f(frame.level_tints[vertex.level & 7u].rgb, color.a);
    }
    let shown = shown_position(vertex);
    let clip = frame.clip_from_world * vec4f(shown.xyz, 1.0);
    let dimming = 1.0 / (shown.w * shown.w);
    return Fragment(clip, vertex.position, vertex.normal, vertex.tangent, vertex.uv, color, lookups_of(vertex), dimming);
}

// The light that leaves a fragment, and its alpha.
fn shade(in: Fragment, front: bool) -> vec4f {
    look_up(in.lookups);
    let color = base_color(in.uv, in.color);
    let side = select(-1.0, 1.0, front);
    let surface = base_surface(in, color.rgb, side);
    let dimming = select(1.0, in.dimming, GLOWS);
    let emitted = emitted_light(in.uv) * dimming;
    var coat = Coat();
    if COATED {
        coat = coat_over(surface, in, side);
    }
    let coverage = select(saturate(color.a), mask_coverage(color.a), MASKED);
    if MASKED && coverage == 0.0 {
        discard;
    }

    var light = color.rgb * dimming;
    if LEVEL_TINT {
        light = lit(Surface(in.position, surface.normal, surface.smooth_normal, in.color.rgb, 0.0, 0.8, 1.0));
    } else if material.unlit == 0u {
        light = lit(surface) + emitted;
        if COATED {
            light = mix(light, lit(coat.surface), coat.amount * dielectric_fresnel(coat.surface));
        }
    }
    // Infinity is left as it is, for bloom to pass over.
    light = select(light, vec3f(BRIGHTEST), (light > vec3f(BRIGHTEST)) & (light < vec3f(3e38)));
    return vec4f(light, coverage);
}

// The share of a pixel that passes a mask, in whole samples. Alpha is taken to be a ramp across the pixel.
fn mask_coverage(alpha: f32) -> f32 {
    let change = length(vec2f(dpdx(alpha), dpdy(alpha)));
    if has(MULTISAMPLED) && change > 1e-4 && material.alpha_cutoff > 0.0 {
        return round(saturate((alpha - material.alpha_cutoff) / change + 0.5) * 4.0) / 4.0;
    }
    return select(1.0, 0.0, alpha < material.alpha_cutoff);
}

@fragment
fn shaded_fragment(in: Fragment, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    let color = shade(in, front);
    return vec4f(color.rgb, select(1.0, color.a, BLENDED));
}

// Alpha to coverage. The pipeline's own would also write that alpha, and so thin the surface twice.
@fragment
fn covering_fragment(in: Fragment, @builtin(front_facing) front: bool) -> Covered {
    let color = shade(in, front);
    return Covered(vec4f(color.rgb, 1.0), (1u << u32(color.a * 4.0)) - 1u);
}

fn shadow_clip(vertex: Vertex) -> vec4f {
    return frame.shadow_from_world[(list - FIRST_SHADOW_LIST) % frame.cascade_count] * vec4f(vertex.position, 1.0);
}

@vertex
fn shadow_vertex(stored: Stored) -> @builtin(position) vec4f {
    return shadow_clip(world_vertex(stored));
}

fn cutout_of(vertex: Vertex, clip: vec4f) -> Cutout {
    let entity = vec2u(vertex.slot, instances[vertex.slot].flags >> GENERATION_SHIFT);
    return Cutout(clip, vertex.uv, vertex.color, lookups_of(vertex), entity);
}

fn cut_out(in: Cutout) {
    look_up(in.lookups);
    if base_color(in.uv, in.color).a < material.alpha_cutoff {
        discard;
    }
}

@vertex
fn cutout_vertex(stored: Stored) -> Cutout {
    let vertex = world_vertex(stored);
    return cutout_of(vertex, shadow_clip(vertex));
}

@fragment
fn cutout_fragment(in: Cutout) {
    cut_out(in);
}

@vertex
fn pick_vertex(stored: Stored) -> Cutout {
    let vertex = world_vertex(stored);
    return cutout_of(vertex, frame.clip_from_world * vec4f(vertex.position, 1.0));
}

@fragment
fn pick_fragment(in: Cutout) -> @location(0) vec2u {
    return in.entity;
}

@fragment
fn pick_cutout_fragment(in: Cutout) -> @location(0) vec2u {
    cut_out(in);
    return in.entity;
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
