// What meshes and impostors share in the camera's passes.

override GLOWS = false;
override LEVEL_TINT = false;

// The largest light that half floats hold, with room to blend.
const BRIGHTEST = 60000.0;

// Where the camera draws a point of the instance in `slot`, and by how much that is enlarged.
fn shown_position(position: vec3f, slot: u32) -> vec4f {
    if GLOWS {
        let instance = instances[slot];
        let mesh = mesh_of(instance);
        let sphere = sphere_of(about_eye(instance.world_from_mesh, frame.eye), mesh);
        let factor = enlargement(mesh, sphere);
        // Only across the line of sight, or it would come through whatever hides it.
        let sight = select(frame.forward, unit_or_zero(sphere.xyz), has(PERSPECTIVE));
        let offset = position - sphere.xyz;
        return vec4f(position + (offset - sight * dot(offset, sight)) * (factor - 1.0), factor);
    }
    return vec4f(position, 1.0);
}

// A far level has lamps and walls in one surface. Where that gives off a `glow`, it covers more samples and shines less
// in each, so that it is not dithered away. Elsewhere it keeps its true `coverage`, so an enlarged building does not swell.
fn glowing_coverage(coverage: f32, glow: vec3f) -> f32 {
    let brightness = select(0.0, max(glow.r, max(glow.g, glow.b)), has(ENLARGE_LIGHTS));
    return max(coverage, min(brightness, 1.0));
}

// Where `frame.level_tints` has the colour of a kind of level.
fn tint_index(kind: u32) -> u32 {
    return select(kind & 7u, kind - PROXY + 8u, kind >= PROXY);
}

// The share of the light that comes from a lacquer, and not from under it.
fn share_of(coat: Coat) -> f32 {
    return coat.amount * dielectric_fresnel(coat.surface);
}

fn reflected_light(surface: Surface, coat: Coat, level_tint: vec3f) -> vec3f {
    if LEVEL_TINT {
        return lit(Surface(surface.position, surface.normal, surface.smooth_normal, level_tint, 0.0, 0.8, 1.0));
    }
    if material.unlit != 0u {
        return vec3f(0.0);
    }
    if COATED {
        return mix(lit(surface), lit(coat.surface), share_of(coat));
    }
    return lit(surface);
}

// `glow` is the emitted light, or the colour of what is unlit.
fn own_light(glow: vec3f, coat: Coat) -> vec3f {
    if LEVEL_TINT {
        return vec3f(0.0);
    }
    if COATED && material.unlit == 0u {
        return glow * (1.0 - share_of(coat));
    }
    return glow;
}

// Infinity is left as it is, for bloom to pass over.
fn limited(light: vec3f) -> vec3f {
    return select(light, vec3f(BRIGHTEST), (light > vec3f(BRIGHTEST)) & (light < vec3f(3e38)));
}
