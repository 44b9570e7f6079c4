// Decides once for each cut which groups are open, and tells the CPU which pages are wanted.
//
// A group's urgency is its error as seen, over the error allowed. It never falls toward the root, so any threshold gives a
// whole cut.

const ROOT_URGENCY = 3e38;
const LARGEST_URGENCY = 1e30;
// Pages are read a little before they are needed, and out of sight for a coarser picture, in case the camera turns.
const READ_AHEAD = 0.7;
const OUT_OF_SIGHT = 0.25;

fn camera_urgency(cut: Cut, group: ClusterGroupRecord, sphere: vec4f) -> f32 {
    let near = -frame.planes[4].w;
    let gap = select(1.0, max(length(sphere.xyz) - sphere.w, near), has(PERSPECTIVE));
    let urgency = min(group.switch_error * cut.scale * frame.focal_px / (gap * cut.pixel_error), LARGEST_URGENCY);
    if cut.fixed_error < 0.0 {
        return urgency;
    }
    // Graded all the same, so that what is near gets the room if there is not enough.
    return select(0.0, max(urgency, 1.01), cut.level == 0u || group.switch_error > cut.fixed_error);
}

// As for levels, a shadow is never finer than what the camera sees.
fn cascade_urgency(cut: Cut, group: ClusterGroupRecord, cascade: u32, camera: f32) -> f32 {
    let allowed = frame.cascade_texel[cascade] * min(cut.pixel_error, 1.0);
    return select(min(camera, group.shadow_error * cut.scale / allowed), camera, cut.fixed_error >= 0.0);
}

fn open_steps(urgency: f32) -> u32 {
    return dot(vec4u(vec4f(urgency) > FIRST_STEPS) + vec4u(vec4f(urgency) > LAST_STEPS), vec4u(1u));
}

fn judge(index: u32) {
    let cut = cuts.each[cut_of_verdict(index)];
    let number = cut.first_group + index - cut.first_verdict;
    let group = cluster_groups[number];
    let sphere = sphere_in_cut(cut, group.center, group.radius);
    let camera = camera_urgency(cut, group, sphere);
    var verdict = 0u;
    var wish = camera * OUT_OF_SIGHT;
    for (var sight = 0u; sight <= frame.cascade_count && (camera > READ_AHEAD || group.is_root != 0u); sight++) {
        var urgency = camera;
        if sight != CAMERA_SIGHT {
            urgency = cascade_urgency(cut, group, sight - FIRST_CASCADE_SIGHT, camera);
        }
        urgency = select(urgency, ROOT_URGENCY, group.is_root != 0u);
        let is_seen = is_in_sight(sight, sphere);
        wish = max(wish, select(0.0, urgency, is_seen || group.is_root != 0u));
        // Out of sight it needs no page: its replacement is left out, and it shows nothing itself.
        let steps = select(0u, open_steps(urgency), !is_seen || page_starts[number] != 0u);
        let sights = select(1u << sight, (1u << CAMERA_SIGHT) | (1u << PICK_SIGHT), sight == CAMERA_SIGHT);
        verdict |= (steps << (4u * sight)) | (select(0u, sights & cut.sights, is_seen && steps > 0u) << SHOWN_SHIFT);
    }
    verdicts[index] = verdict;
    if (verdict >> SHOWN_SHIFT) != 0u {
        verdicts[frame.verdict_capacity + atomicAdd(&cuts.shown_count, 1u)] = index;
    }
    if wish > READ_AHEAD {
        atomicMax(&urgencies[number], bitcast<u32>(wish));
    }
}

@compute @workgroup_size(WORKGROUP)
fn judge_groups(@builtin(global_invocation_id) thread: vec3u) {
    for (var index = thread.x; index < cuts.verdict_count; index += frame.cluster_threads) {
        judge(index);
    }
}
