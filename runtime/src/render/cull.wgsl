// From instances to indirect draws: count each bucket, sum the counts, then fill the lists and the draws.

// An instance's state: its level in the low four bits, a bit for each view that draws it, and these.
const LEVEL_MASK = 15u;
const VIEW_SHIFT = 4u;
const OCCLUDED = 0x4000u;
const IN_VIEW = 0x8000u;
// A bit for each cascade in which it lay in the shadow of others.
const SHADED = 0x10000u;
// The low bits of the generation, which tell a new occupant of a slot from the last.
const OWNER_SHIFT = 20u;

const MAX_LEVELS = 16u;
const SCAN_THREADS = 256u;

struct DrawArgs {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    base_vertex: u32,
    first_instance: u32,
}

struct Counters {
    // Instances, then the low and high word of triangles: for each level, then for all shadows.
    tallies: array<array<atomic<u32>, 3>, MAX_LEVELS + 1u>,
    // By view, then by bucket.
    buckets: array<atomic<u32>>,
}

struct Views {
    first: u32,
    count: u32,
}

@group(0) @binding(1) var<uniform> views: Views;
@group(0) @binding(2) var<storage> instances: array<Instance>;
@group(0) @binding(3) var<storage> meshes: array<MeshRecord>;
@group(0) @binding(4) var<storage> levels: array<LevelRecord>;
@group(0) @binding(5) var<storage> entries: array<Entry>;
@group(0) @binding(6) var<storage, read_write> states: array<u32>;
@group(0) @binding(7) var<storage, read_write> counters: Counters;
// By view, then by instance: its rank in its bucket.
@group(0) @binding(8) var<storage, read_write> ranks: array<u32>;
// By view, then by bucket: where it starts in the view's list.
@group(0) @binding(9) var<storage, read_write> starts: array<u32>;
@group(0) @binding(10) var<storage, read_write> lists: array<u32>;
@group(0) @binding(11) var<storage, read_write> draws: array<DrawArgs>;
@group(0) @binding(12) var<storage> pyramid: array<f32>;
// Far to near: an instance and one of its blend slots.
@group(0) @binding(13) var<storage> blended: array<vec2u>;
@group(0) @binding(14) var<storage> blend_entries: array<array<u32, MAX_LEVELS>>;
@group(0) @binding(15) var<storage> poses: array<vec4f>;

// An instance's mesh, with the bounds of its pose.
fn mesh_of(instance: Instance) -> MeshRecord {
    var mesh = meshes[instance.mesh];
    if instance.pose != NONE {
        mesh.center = poses[instance.pose].xyz;
        mesh.radius = poses[instance.pose].w;
        mesh.box_center = poses[instance.pose + 1u].xyz;
        mesh.error_scale = poses[instance.pose + 1u].w;
        mesh.box_half = poses[instance.pose + 2u].xyz;
    }
    return mesh;
}

fn bucket_of(first_level: u32, flags: u32, state: u32) -> u32 {
    return (first_level + (state & LEVEL_MASK)) * 2u + u32((flags & MIRRORED) != 0u);
}

// Counts an instance into a view. Returns the view's bit for its state.
fn enlist(view: u32, bucket: u32, slot: u32) -> u32 {
    let rank = atomicAdd(&counters.buckets[view * frame.bucket_count + bucket], 1u);
    ranks[view * frame.instance_count + slot] = rank;
    return 1u << (VIEW_SHIFT + view);
}

fn sphere_of(world_from_mesh: mat3x4f, mesh: MeshRecord) -> vec4f {
    return vec4f(vec4f(mesh.center, 1.0) * world_from_mesh, mesh.radius * largest_scale(world_from_mesh));
}

// Picks each instance's level, and counts it into the main view and the cascades.
@compute @workgroup_size(WORKGROUP)
fn classify(@builtin(global_invocation_id) thread: vec3u) {
    let slot = item_of(thread);
    if slot >= frame.instance_count {
        return;
    }
    let instance = instances[slot];
    if instance.mesh == NONE || (instance.flags & HIDDEN) != 0u {
        states[slot] = 0u;
        return;
    }
    let owner = (instance.flags >> GENERATION_SHIFT) << OWNER_SHIFT;
    let last = select(LEVEL_MASK, states[slot], ((states[slot] ^ owner) >> OWNER_SHIFT) == 0u);
    let mesh = mesh_of(instance);
    let sphere = sphere_of(about_eye(instance.world_from_mesh, frame.eye), mesh);

    var state = owner | pick_level(instance, mesh, sphere, last & LEVEL_MASK);
    let bucket = bucket_of(mesh.first_level, instance.flags, state);
    if !in_view(sphere) {
        // When it comes into view it is tested before it is drawn, which keeps camera cuts cheap.
        state |= OCCLUDED;
    } else if has(CULL_OCCLUDED) && (last & OCCLUDED) != 0u {
        state |= IN_VIEW | OCCLUDED;
    } else {
        state |= IN_VIEW | enlist(MAIN_VIEW, bucket, slot);
    }
    for (var cascade = 0u; cascade < frame.cascade_count; cascade++) {
        if !casts_into(cascade, sphere) {
            continue;
        }
        if has(CULL_SHADED) && (last & (SHADED << cascade)) != 0u {
            state |= SHADED << cascade;
        } else {
            state |= enlist(FIRST_SHADOW_VIEW + cascade, bucket, slot);
        }
    }
    states[slot] = state;
}

// Tests everything in view against what the main view drew. What it wrongly left out is drawn late.
@compute @workgroup_size(WORKGROUP)
fn test_occlusion(@builtin(global_invocation_id) thread: vec3u) {
    let slot = item_of(thread);
    if slot >= frame.instance_count || (states[slot] & IN_VIEW) == 0u {
        return;
    }
    let instance = instances[slot];
    let mesh = mesh_of(instance);
    let world_from_mesh = about_eye(instance.world_from_mesh, frame.eye);
    let state = states[slot];
    if is_occluded(world_from_mesh, mesh, sphere_of(world_from_mesh, mesh)) {
        states[slot] = state | OCCLUDED;
    } else if (state & OCCLUDED) != 0u {
        states[slot] = (state & ~OCCLUDED) | enlist(LATE_VIEW, bucket_of(mesh.first_level, instance.flags, state), slot);
    }
}

// Tests the casters of each cascade against the shadow map's pyramid.
@compute @workgroup_size(WORKGROUP)
fn test_casters(@builtin(global_invocation_id) thread: vec3u) {
    let slot = item_of(thread);
    if slot >= frame.instance_count {
        return;
    }
    var state = states[slot];
    var cascades = ((state >> (VIEW_SHIFT + FIRST_SHADOW_VIEW)) | (state / SHADED)) & ((1u << frame.cascade_count) - 1u);
    if cascades == 0u {
        return;
    }
    let instance = instances[slot];
    let mesh = mesh_of(instance);
    let sphere = sphere_of(about_eye(instance.world_from_mesh, frame.eye), mesh);
    for (; cascades != 0u; cascades &= cascades - 1u) {
        let cascade = firstTrailingBit(cascades);
        if is_shaded(cascade, sphere) {
            state |= SHADED << cascade;
        } else if (state & (SHADED << cascade)) != 0u {
            let view = FIRST_SHADOW_VIEW + frame.cascade_count + cascade;
            state = (state & ~(SHADED << cascade)) | enlist(view, bucket_of(mesh.first_level, instance.flags, state), slot);
        }
    }
    states[slot] = state;
}

fn tally(view: u32, level: LevelRecord, count: u32) {
    let row = select(level.number, MAX_LEVELS, view >= FIRST_SHADOW_VIEW);
    let low = count * level.triangles;
    let high = u32(max(round((f32(count) * f32(level.triangles) - f32(low)) / 4294967296.0), 0.0));
    atomicAdd(&counters.tallies[row][0], count);
    let carry = atomicAdd(&counters.tallies[row][1], low) > ~low;
    atomicAdd(&counters.tallies[row][2], high + u32(carry));
}

var<workgroup> run_totals: array<u32, SCAN_THREADS>;

// The prefix sum of one view's counts. Each thread takes a run of buckets.
@compute @workgroup_size(SCAN_THREADS)
fn sum_counts(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let view = views.first + group.z;
    let base = view * frame.bucket_count;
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
        if count > 0u {
            tally(view, levels[bucket / 2u], count);
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn fill_lists(@builtin(global_invocation_id) thread: vec3u) {
    let slot = item_of(thread);
    if slot >= frame.instance_count {
        return;
    }
    let state = states[slot];
    var wanted = (state >> VIEW_SHIFT) & (((1u << views.count) - 1u) << views.first);
    if wanted == 0u {
        return;
    }
    let bucket = bucket_of(meshes[instances[slot].mesh].first_level, instances[slot].flags, state);
    for (; wanted != 0u; wanted &= wanted - 1u) {
        let view = firstTrailingBit(wanted);
        let base = view * frame.instance_count;
        let list_index = starts[view * frame.bucket_count + bucket] + ranks[base + slot];
        lists[base + list_index] = (state << ITEM_LEVEL_SHIFT) | slot;
    }
}

fn draw_of(entry: Entry, count: u32, start: u32) -> DrawArgs {
    if count == 0u {
        return DrawArgs();
    }
    let first_instance = (entry.primitive_index << frame.primitive_shift) | start;
    return DrawArgs(entry.index_count, count, entry.first_index, entry.base_vertex, first_instance);
}

@compute @workgroup_size(WORKGROUP)
fn fill_draws(@builtin(global_invocation_id) thread: vec3u) {
    let index = item_of(thread);
    if index < frame.entry_count {
        let view = views.first + thread.z;
        let bucket = view * frame.bucket_count + entries[index].bucket;
        let count = atomicLoad(&counters.buckets[bucket]);
        draws[view * frame.entry_count + index] = draw_of(entries[index], count, starts[bucket]);
    }
}

// The CPU has put the blended draws in order; each gets its level's primitive here, or nothing.
@compute @workgroup_size(WORKGROUP)
fn fill_blended_draws(@builtin(global_invocation_id) thread: vec3u) {
    let index = item_of(thread);
    if index >= frame.blended_count {
        return;
    }
    let slot = blended[index].x;
    let state = states[slot];
    let entry = blend_entries[blended[index].y][state & LEVEL_MASK];
    var draw = DrawArgs();
    if entry != NONE && (state & (IN_VIEW | OCCLUDED)) == IN_VIEW {
        lists[BLENDED_VIEW * frame.instance_count + slot] = (state << ITEM_LEVEL_SHIFT) | slot;
        draw = draw_of(entries[entry], 1u, slot);
    }
    let view_count = FIRST_SHADOW_VIEW + frame.cascade_count * select(1u, 2u, has(CULL_SHADED));
    draws[view_count * frame.entry_count + index] = draw;
}
