// Fades between levels. The level that comes and the one that goes share their instance's window between them.

// A camera has jumped if it has moved by this share of its distance in one frame.
const JUMP = 0.5;

struct Fade {
    // The one that comes, and the one that goes.
    levels: vec2u,
    // It is over at 1.
    progress: f32,
}

fn steady(level: u32) -> Fade {
    return Fade(vec2u(level), 1.0);
}

fn has_jumped(sphere: vec4f) -> bool {
    let nearest = min(length(sphere.xyz), distance(sphere.xyz, frame.last_eye));
    return frame.fade_step >= 1.0 || (has(PERSPECTIVE) && length(frame.last_eye) > JUMP * nearest);
}

// A fade runs to its end before the next one starts.
fn next_fade(slot: u32, instance: Instance, mesh: MeshRecord, wanted: u32) -> Fade {
    let last = vec2u(states[4u * slot], states[4u * slot + 1u]) & vec2u(LEVEL_MASK);
    var fade = Fade(last, bitcast<f32>(states[4u * slot + 3u]) + frame.fade_step);
    if fade.progress >= 1.0 {
        fade = Fade(vec2u(wanted, last.x), frame.fade_step);
    }
    // The mesh may have lost levels since, or the group its members, or clusters may have stood in for the last level.
    var finest = finest_level(instance);
    if (mesh.flags & HAS_CLUSTERS) != 0u {
        finest = levels[mesh.first_level].streamed_levels;
    }
    let is_available = all(fade.levels >= vec2u(finest)) && all(fade.levels < vec2u(mesh.level_count));
    if fade.levels.x == fade.levels.y || !is_available {
        return steady(wanted);
    }
    return fade;
}

// The two windows are stored as three bounds, of which they share the middle one.
fn store_fade(slot: u32, window: u32, progress: f32) {
    let bounds = bounds_of(window);
    let middle = bounds.x + u32(round(f32(bounds.y - bounds.x) * progress));
    states[4u * slot + 2u] = bounds.x | (middle << WINDOW_BITS) | (bounds.y << (2u * WINDOW_BITS));
    states[4u * slot + 3u] = bitcast<u32>(progress);
}

fn window_of(item: u32) -> u32 {
    if frame.fade_shift == 0u {
        return WHOLE_WINDOW;
    }
    return (states[4u * slot_of(item) + 2u] >> ((item & 1u) * WINDOW_BITS)) & ((1u << (2u * WINDOW_BITS)) - 1u);
}
