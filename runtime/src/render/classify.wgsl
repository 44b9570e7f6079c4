// Picks each instance's level, and counts it into the main list and the cascades.
//
// It runs in tiers, so that a group is done before its members: first all that is in no group, then child groups, and
// then the parts in groups.

@group(0) @binding(1) var<uniform> tier: u32;

// How much of an instance its group lets show.
struct Gate {
    window: u32,
    cascades: u32,
}

fn tier_of(instance: Instance) -> u32 {
    return select(0u, select(2u, 1u, is_group(instance)), (instance.flags & GROUPED) != 0u);
}

// A group is open where it shows its level 0.
fn gate_of(group: u32) -> Gate {
    for (var layer = 0u; layer <= frame.fade_shift; layer++) {
        let item = (group << frame.fade_shift) | layer;
        let state = states[state_index(item)];
        if state != 0u && (state & LEVEL_MASK) == 0u {
            return Gate(window_of(item), (state / MEMBERS_CAST) & ALL_CASCADES);
        }
    }
    return Gate(0u, 0u);
}

// Leaves an instance without a level and without history.
fn show_nothing(slot: u32, state: u32) {
    states[state_index(slot << frame.fade_shift)] = state;
    if frame.fade_shift != 0u {
        states[4u * slot + 1u] = 0u;
        store_fade(slot, WHOLE_WINDOW, 1.0);
    }
}

// Counts an item into the lists that it shows in, and returns its state. `last` is its instance's from the frame before.
fn show(item: u32, instance: Instance, mesh: MeshRecord, sphere: vec4f, variant: u32, cascades: u32, last: u32) -> u32 {
    let level = variant & LEVEL_MASK;
    var state = variant;
    if is_group(instance) && level == 0u {
        // Its members show instead.
    } else if !in_view(vec4f(sphere.xyz, sphere.w * enlargement(mesh, sphere)), is_group(instance)) {
        // When it comes into view it is tested before it is drawn, which keeps camera cuts cheap.
        state |= OCCLUDED;
    } else if has(CULL_OCCLUDED) && (last & OCCLUDED) != 0u {
        state |= IN_VIEW | OCCLUDED;
    } else {
        state |= IN_VIEW | enlist(MAIN_LIST, item, instance, mesh, variant);
    }
    for (var cascade = 0u; cascade < frame.cascade_count; cascade++) {
        if (cascades & (1u << cascade)) == 0u || !casts_into(cascade, sphere) {
            continue;
        }
        let shadow_level = pick_shadow_level(instance, mesh, sphere, cascade, level);
        let shadow_variant = shadow_level | (variant & FADING);
        if is_group(instance) && shadow_level == 0u {
            state |= MEMBERS_CAST << cascade;
        } else if has(CULL_SHADED) && (last & (SHADED << cascade)) != 0u {
            state |= SHADED << cascade;
            // In case it is drawn late.
            ranks[(FIRST_SHADOW_LIST + cascade) * item_count() + item] = shadow_variant << RANK_BITS;
        } else {
            state |= enlist(FIRST_SHADOW_LIST + cascade, item, instance, mesh, shadow_variant);
        }
    }
    return state;
}

// Has the clusters' kernels find an instance's cut, where they stand in for its level. Returns whether they will draw it.
fn ask_for_cut(slot: u32, instance: Instance, mesh: MeshRecord, sphere: vec4f, level: u32, cascades: u32) -> bool {
    let record = levels[mesh.first_level + level];
    // A level that is on the GPU gives way only where it was picked by its error, and no longer fits in the view.
    let is_by_error = forced_level(instance) == NONE && (mesh.flags & BY_SCREEN_RADIUS) == 0u;
    let gives_way = record.streamed_levels > 0u || (is_by_error && 2.0 * projected_radius_px(sphere) > frame.height_px);
    if record.cluster_group_count == 0u || !gives_way {
        return false;
    }
    let index = atomicAdd(&counters.cut_count, 1u);
    if index >= frame.cut_limit {
        return false;
    }
    let fits = atomicAdd(&counters.verdict_count, record.cluster_group_count) + record.cluster_group_count <= frame.verdict_capacity;
    let is_drawn = fits && (mesh.flags & CLUSTERS_READY) != 0u;
    var sights = (u32(in_view(sphere, false)) << CAMERA_SIGHT) | (u32(is_under_pick(sphere)) << PICK_SIGHT);
    for (var cascade = 0u; cascade < frame.cascade_count; cascade++) {
        sights |= u32((cascades & (1u << cascade)) != 0u && casts_into(cascade, sphere)) << (FIRST_CASCADE_SIGHT + cascade);
    }
    counters.cut_requests[index] = CutRequest(slot, level, select(0u, sights, is_drawn), select(0u, record.cluster_group_count, fits));
    return is_drawn;
}

@compute @workgroup_size(WORKGROUP)
fn classify(@builtin(global_invocation_id) thread: vec3u) {
    var slot = item_of(thread);
    var group = 0u;
    if tier > 0u {
        group = select(NONE, links[slot].group, slot < frame.link_count);
        slot = links[slot].slot;
    }
    if max(slot, group) >= frame.instance_count {
        return;
    }
    let instance = instances[slot];
    let item = slot << frame.fade_shift;
    let owner = ((instance.flags >> GENERATION_SHIFT) % 63u + 1u) << OWNER_SHIFT;
    let has_history = ((states[state_index(item)] ^ owner) >> OWNER_SHIFT) == 0u;
    let last = select(LEVEL_MASK, states[state_index(item)], has_history);
    if tier_of(instance) != tier {
        // If a later view of the same frame has woken it, its own tier may not reach it.
        if tier == 0u && !has_history {
            show_nothing(slot, 0u);
        }
        return;
    }
    if instance.mesh == NONE || (instance.flags & HIDDEN) != 0u {
        show_nothing(slot, ALL_CASCADES * MEMBERS_CAST);
        return;
    }
    let mesh = mesh_of(instance);
    let sphere = sphere_of(about_eye(instance.world_from_mesh, frame.eye), mesh);
    var gate = Gate(WHOLE_WINDOW, ALL_CASCADES);
    if tier > 0u {
        gate = gate_of(group);
    }
    var level = pick_level(instance, mesh, sphere, last & LEVEL_MASK);
    if (mesh.flags & HAS_CLUSTERS) != 0u {
        if gate.window == WHOLE_WINDOW && ask_for_cut(slot, instance, mesh, sphere, level, gate.cascades) {
            show_nothing(slot, owner | level);
            return;
        }
        level += levels[mesh.first_level + level].streamed_levels;
    }
    var fade = steady(level);
    var state = 0u;
    if !is_group(instance) && is_under_pick(sphere) {
        state = enlist(PICK_LIST, item, instance, mesh, fade.levels.x);
    }
    if is_empty(gate.window) {
        show_nothing(slot, state);
        return;
    }
    if frame.fade_shift != 0u {
        if has_history && !has_jumped(sphere) {
            fade = next_fade(slot, instance, mesh, fade.levels.x);
        }
        store_fade(slot, gate.window, fade.progress);
        states[4u * slot + 1u] = 0u;
    }
    let fading = select(0u, FADING, fade.progress < 1.0 || gate.window != WHOLE_WINDOW);
    for (var layer = 0u; layer <= u32(fade.progress < 1.0); layer++) {
        let variant = select(fade.levels.x, fade.levels.y, layer == 1u) | fading;
        states[state_index(item | layer)] = owner | state | show(item | layer, instance, mesh, sphere, variant, gate.cascades, last);
        state = 0u;
    }
}
