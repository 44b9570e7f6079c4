// The entry points that draw meshes: shaded, into a shadow map, for picking, and as lines.

override MASKED = false;
override BLENDED = false;

@group(0) @binding(11) var<storage> links: array<Link>;

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) uv: vec4f,
    @location(4) color: vec4f,
    // The lookups, the window, and a glowing proxy's seed.
    @location(5) @interpolate(flat) numbers: vec4u,
    // The normal of one corner, and what multiplies the light of an enlarged instance.
    @location(6) @interpolate(flat) corner: vec4f,
}

struct Cutout {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec4f,
    @location(1) color: vec4f,
    // The lookups, the window, and the instance's slot.
    @location(2) @interpolate(flat) numbers: vec4u,
}

struct Covered {
    @location(0) color: vec4f,
    @builtin(sample_mask) samples: u32,
}

fn numbers_of(vertex: Vertex, last: u32) -> vec4u {
    let tinted = select(NONE, vertex.slot, (instances[vertex.slot].flags & TINTED) != 0u);
    return vec4u(tinted, vertex.material, vertex.window, last);
}

@vertex
fn shaded_vertex(stored: Stored) -> Fragment {
    let vertex = world_vertex(stored);
    var color = vertex.color;
    if LEVEL_TINT {
        color = vec4f(frame.level_tints[tint_index(select(vertex.level, PROXY, IS_FAR))].rgb, color.a);
        if CLUSTERED && has(TINT_CLUSTERS) {
            color = vec4f(cluster_tint(stored), color.a);
        }
    }
    let shown = shown_position(vertex.position, vertex.slot);
    let clip = frame.clip_from_world * vec4f(shown.xyz, 1.0);
    let numbers = numbers_of(vertex, select(0u, seed_of(instances[vertex.slot]), IS_FAR && GLOWS));
    let corner = vec4f(vertex.normal, 1.0 / (shown.w * shown.w));
    return Fragment(clip, vertex.position, vertex.normal, vertex.tangent, vertex.uv, color, numbers, corner);
}

// Under MSAA a pixel's centre may lie far outside a tiny triangle, where the normal could point anywhere. It is then longer
// than 1, and gives way to a corner's. Centroid sampling would do too, but some drivers let the depth test move the centroid.
fn steady_normal(in: Fragment) -> vec3f {
    return mix(in.normal, in.corner.xyz, saturate((dot(in.normal, in.normal) - 1.03) * 12.0));
}

fn shade(given: Fragment, front: bool) -> Covered {
    var in = given;
    in.normal = steady_normal(given);
    look_up(in.numbers.xy);
    let color = base_color(in.uv, in.color);
    let side = select(-1.0, 1.0, front);
    let surface = base_surface(in, color.rgb, side);
    let emitted = emitted_light(in.uv);
    var coat = Coat();
    if COATED {
        coat = coat_over(surface, in, side);
    }
    var samples = ALL_SAMPLES;
    if MASKED {
        samples = samples_in_mask(color.a);
    }
    if FADES {
        samples &= samples_in_window(in.numbers.z, in.clip.xy, has(MULTISAMPLED));
    }
    let dimming = select(1.0, in.corner.w, GLOWS);
    let glow = select(color.rgb, emitted, material.unlit == 0u) * dimming;
    if IS_FAR && GLOWS {
        samples &= samples_covered(glowing_coverage(dimming, glow), in.clip.xy, in.numbers.w, has(MULTISAMPLED));
    }
    if (MASKED || FADES || (IS_FAR && GLOWS)) && samples == 0u {
        discard;
    }
    var light = reflected_light(surface, coat, in.color.rgb);
    if IS_FAR && GLOWS {
        light = (light * dimming + own_light(glow, coat)) / glowing_coverage(dimming, glow);
    } else {
        light += own_light(glow, coat);
    }
    return Covered(vec4f(limited(light), select(1.0, saturate(color.a), BLENDED)), samples);
}

// The samples that pass a mask. Alpha is taken to be a ramp across the pixel.
fn samples_in_mask(alpha: f32) -> u32 {
    let change = length(vec2f(dpdx(alpha), dpdy(alpha)));
    if has(MULTISAMPLED) && change > 1e-4 && material.alpha_cutoff > 0.0 {
        return (1u << u32(round(saturate((alpha - material.alpha_cutoff) / change + 0.5) * 4.0))) - 1u;
    }
    return select(ALL_SAMPLES, 0u, alpha < material.alpha_cutoff);
}

@fragment
fn shaded_fragment(in: Fragment, @builtin(front_facing) front: bool) -> @location(0) vec4f {
    return shade(in, front).color;
}

// It sets the samples itself. The pipeline's alpha to coverage would also write that alpha, and so thin the surface twice.
@fragment
fn covering_fragment(in: Fragment, @builtin(front_facing) front: bool) -> Covered {
    return shade(in, front);
}

fn shadow_clip(vertex: Vertex) -> vec4f {
    return frame.shadow_from_world[cascade_of_list()] * vec4f(vertex.position, 1.0);
}

@vertex
fn shadow_vertex(stored: Stored) -> @builtin(position) vec4f {
    return shadow_clip(world_vertex(stored));
}

fn cut_out(in: Cutout) {
    look_up(in.numbers.xy);
    if base_color(in.uv, in.color).a < material.alpha_cutoff {
        discard;
    }
}

fn fade_out(in: Cutout) {
    if FADES && samples_in_window(in.numbers.z, in.clip.xy, false) == 0u {
        discard;
    }
}

@vertex
fn cutout_vertex(stored: Stored) -> Cutout {
    let vertex = world_vertex(stored);
    return Cutout(shadow_clip(vertex), vertex.uv, vertex.color, numbers_of(vertex, 0u));
}

@fragment
fn cutout_fragment(in: Cutout) {
    cut_out(in);
    fade_out(in);
}

@fragment
fn fading_fragment(in: Cutout) {
    fade_out(in);
}

@vertex
fn pick_vertex(stored: Stored) -> Cutout {
    let vertex = world_vertex(stored);
    let clip = frame.clip_from_world * vec4f(vertex.position, 1.0);
    return Cutout(clip, vertex.uv, vertex.color, numbers_of(vertex, vertex.slot));
}

// The slot, the generation and the part of an instance's handle.
fn entity_of(slot: u32) -> vec4u {
    var whole = slot;
    var part = NONE;
    if (instances[slot].flags & LINKED) != 0u {
        whole = links[instances[slot].slot].model;
        part = links[instances[slot].slot].part;
    }
    return vec4u(whole, instances[whole].flags >> GENERATION_SHIFT, part, 0u);
}

@fragment
fn pick_fragment(in: Cutout) -> @location(0) vec4u {
    return entity_of(in.numbers.w);
}

@fragment
fn pick_cutout_fragment(in: Cutout) -> @location(0) vec4u {
    cut_out(in);
    return entity_of(in.numbers.w);
}

// Two pixels' worth toward the viewer, to clear the surface that the line lies on.
fn line_clip(position: vec3f) -> vec4f {
    let lift = (frame.viewer.xyz - position * frame.viewer.w) * (2.0 / frame.focal_px);
    return frame.clip_from_world * vec4f(position + lift, 1.0);
}

@vertex
fn line_vertex(stored: Stored) -> @builtin(position) vec4f {
    return line_clip(world_vertex(stored).position);
}

@vertex
fn impostor_line_vertex(stored: Stored) -> @builtin(position) vec4f {
    return line_clip(card_for_camera(stored, 1.0).position);
}

@fragment
fn line_fragment() -> @location(0) vec4f {
    return vec4f(0.0, 0.0, 0.0, 0.85);
}
