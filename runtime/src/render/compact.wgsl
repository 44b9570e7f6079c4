// From counts to indirect draws: sum the counts, then fill the lists and the draws.

const SCAN_THREADS = 256u;

fn tally(list: u32, level: LevelRecord, count: u32) {
    let row = select(level.kind, SHADOW_TALLY, list >= FIRST_SHADOW_LIST);
    let low = count * level.triangles;
    let high = u32(max(round((f32(count) * f32(level.triangles) - f32(low)) / 4294967296.0), 0.0));
    atomicAdd(&counters.tallies[row][0], count);
    tally_triangles(row, low, high);
}

var<workgroup> run_totals: array<u32, SCAN_THREADS>;

// The prefix sum of one list's counts. Each thread takes a run of buckets.
@compute @workgroup_size(SCAN_THREADS)
fn sum_counts(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let list = list_range.first + group.z;
    let base = list * frame.bucket_count;
    let run = (frame.bucket_count + SCAN_THREADS - 1u) / SCAN_THREADS;
    let end = min((thread + 1u) * run, frame.bucket_count);
    var total = 0u;
    for (var bucket = thread * run; bucket < end; bucket++) {
        total += atomicLoad(&counters.buckets[base + bucket]);
    }
    run_totals[thread] = total;
    workgroupBarrier();

    var start = 0u;
    for (var earlier = 0u; earlier < thread; earlier++) {
        start += run_totals[earlier];
    }
    for (var bucket = thread * run; bucket < end; bucket++) {
        let count = atomicLoad(&counters.buckets[base + bucket]);
        starts[base + bucket] = start;
        start += count;
        if count > 0u && list != PICK_LIST {
            tally(list, levels[(bucket >> frame.fade_shift) / 2u], count);
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn fill_lists(@builtin(global_invocation_id) thread: vec3u) {
    let item = item_of(thread);
    if item >= item_count() {
        return;
    }
    var wanted = (states[state_index(item)] >> LIST_SHIFT) & (((1u << list_range.count) - 1u) << list_range.first);
    if wanted == 0u {
        return;
    }
    if frame.fade_shift != 0u {
        lists[WINDOWS * item_count() + item] = window_of(item);
    }
    let flags = instances[slot_of(item)].flags;
    let first_level = meshes[instances[slot_of(item)].mesh].first_level;
    for (; wanted != 0u; wanted &= wanted - 1u) {
        let list = firstTrailingBit(wanted);
        let base = list * item_count();
        let variant = ranks[base + item] >> RANK_BITS;
        let rank = ranks[base + item] & ((1u << RANK_BITS) - 1u);
        let start = starts[list * frame.bucket_count + bucket_of(first_level, variant, flags)];
        lists[base + start + rank] = ((variant & LEVEL_MASK) << ITEM_LEVEL_SHIFT) | item;
    }
}

fn draw_of(entry: Entry, count: u32, start: u32) -> DrawArgs {
    let first_instance = (entry.primitive_index << frame.primitive_shift) | start;
    return DrawArgs(entry.index_count, count, entry.first_index, entry.base_vertex, first_instance);
}

fn first_draw_of(list: u32) -> u32 {
    return list * frame.draw_count * (1u + 2u * frame.fade_shift);
}

// Gives each group's draws to those of its entries that have instances, finer levels first.
@compute @workgroup_size(WORKGROUP)
fn fill_draws(@builtin(global_invocation_id) thread: vec3u) {
    if item_of(thread) >= frame.group_count {
        return;
    }
    let group = groups[item_of(thread)];
    let list = list_range.first + thread.z;
    // An instance that fades shows two levels, so it has twice the draws.
    for (var fading = 0u; fading <= frame.fade_shift; fading++) {
        var next = first_draw_of(list) + fading * frame.draw_count + (group.first_draw << fading);
        let end = next + (group.draw_count << fading);
        for (var index = 0u; index < group.entry_count && next < end; index++) {
            let entry = entries[group.first_entry + index];
            let bucket = list * frame.bucket_count + bucket_of(entry.level_index, fading * FADING, group.mirrored * MIRRORED);
            let count = atomicLoad(&counters.buckets[bucket]);
            if count > 0u {
                draws[next] = draw_of(entry, count, starts[bucket]);
                next++;
            }
        }
        for (; next < end; next++) {
            draws[next] = DrawArgs();
        }
    }
}

// The CPU has put the blended draws in order; each gets its level's primitive here, or nothing.
@compute @workgroup_size(WORKGROUP)
fn fill_blended_draws(@builtin(global_invocation_id) thread: vec3u) {
    if item_of(thread) >= frame.blended_count {
        return;
    }
    let item = blended[item_of(thread)].x;
    let group = groups[blended[item_of(thread)].y];
    let state = states[state_index(item)];
    var draw = DrawArgs();
    for (var index = 0u; index < group.entry_count && (state & (IN_VIEW | OCCLUDED)) == IN_VIEW; index++) {
        let entry = entries[group.first_entry + index];
        if entry.level == (state & LEVEL_MASK) {
            lists[BLENDED_LIST * item_count() + item] = (entry.level << ITEM_LEVEL_SHIFT) | item;
            draw = draw_of(entry, 1u, item);
        }
    }
    let list_count = FIRST_SHADOW_LIST + frame.cascade_count * select(1u, 2u, has(CULL_SHADED));
    draws[first_draw_of(list_count) + item_of(thread)] = draw;
}
