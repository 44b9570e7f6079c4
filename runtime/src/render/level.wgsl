// Level choice: `projected_radius_px`, `LodPolicy::thresholds` and `lod_level` of lod.rs.

const HYSTERESIS = 0.8;
const LARGEST_BOUND = 1e30;
const AROUND_THE_EYE = 3e38;

fn projected_radius_px(sphere: vec4f) -> f32 {
    if !has(PERSPECTIVE) {
        return sphere.w * frame.focal_px;
    }
    let distance = length(sphere.xyz);
    if distance <= sphere.w {
        return AROUND_THE_EYE;
    }
    return sphere.w * frame.focal_px / sqrt((distance - sphere.w) * (distance + sphere.w));
}

fn bound_px(mesh: MeshRecord, step: f32) -> f32 {
    if (mesh.flags & BY_SCREEN_RADIUS) != 0u {
        return step;
    }
    let error = step * mesh.error_scale;
    let gap = frame.focal_px * error;
    return min(select(1.0 / error, frame.focal_px / sqrt(gap * (gap + 2.0)), has(PERSPECTIVE)), LARGEST_BOUND);
}

fn forced_level(instance: Instance) -> u32 {
    let own = select(NONE, (instance.flags >> FORCED_LEVEL_SHIFT) & 15u, (instance.flags & FORCED) != 0u);
    return select(frame.forced_level, own, frame.forced_level == NONE);
}

// A group's level 0 is its members, so it cannot open while they are asleep.
fn finest_level(instance: Instance) -> u32 {
    return u32((instance.flags & (GROUP | AWAKE)) == GROUP);
}

fn pick_level(instance: Instance, mesh: MeshRecord, sphere: vec4f, last: u32) -> u32 {
    let coarsest = mesh.level_count - 1u;
    let forced = forced_level(instance);
    var level = finest_level(instance);
    if is_group(instance) && frame.forced_group_level != NONE {
        return clamp(frame.forced_group_level, level, coarsest);
    }
    if forced != NONE {
        if !is_group(instance) {
            return min(forced, coarsest);
        }
        for (var far = 1u; far <= coarsest; far++) {
            level = select(level, far, ((levels[mesh.first_level + far].stands_for >> forced) & 1u) != 0u);
        }
        return level;
    }
    let radius_px = projected_radius_px(sphere);
    while level < coarsest {
        let share = select(HYSTERESIS, 1.0, level < last);
        if !(radius_px <= share * bound_px(mesh, levels[mesh.first_level + level + 1u].step)) {
            break;
        }
        level++;
    }
    return level;
}

// The coarsest level that a cascade's texel hides. It is never finer than the camera's, whose surface would
// then lie in the shadow of its own detail.
fn pick_shadow_level(instance: Instance, mesh: MeshRecord, sphere: vec4f, cascade: u32, camera_level: u32) -> u32 {
    if forced_level(instance) != NONE || (is_group(instance) && frame.forced_group_level != NONE) {
        return camera_level;
    }
    let texel = frame.cascade_texel[cascade] / (mesh.error_scale * sphere.w);
    var level = camera_level;
    while level + 1u < mesh.level_count && levels[mesh.first_level + level + 1u].shadow_step <= texel {
        level++;
    }
    return level;
}
