// Picks levels and culls. Each list counts its instances by bucket: one for each level of a mesh, mirrored or not.

// An instance's state: its level in the low four bits, a bit for each list that has it, and these.
const LEVEL_MASK = 15u;
const LIST_SHIFT = 4u;
const OCCLUDED = 0x4000u;
const IN_VIEW = 0x8000u;
// A bit for each cascade in which it lay in the shadow of others.
const SHADED = 0x10000u;
// The low bits of the generation, which tell a new occupant of a slot from the last.
const OWNER_SHIFT = 20u;

const MAX_LEVELS = 16u;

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
    // By list, then by bucket.
    buckets: array<atomic<u32>>,
}

struct ListRange {
    first: u32,
    count: u32,
}

@group(0) @binding(1) var<uniform> list_range: ListRange;
@group(0) @binding(2) var<storage> instances: array<Instance>;
@group(0) @binding(3) var<storage> meshes: array<MeshRecord>;
@group(0) @binding(4) var<storage> levels: array<LevelRecord>;
@group(0) @binding(5) var<storage> entries: array<Entry>;
@group(0) @binding(6) var<storage, read_write> states: array<u32>;
@group(0) @binding(7) var<storage, read_write> counters: Counters;
// By list, then by instance: its rank in its bucket, and its level above that.
@group(0) @binding(8) var<storage, read_write> ranks: array<u32>;
// By list, then by bucket: where it starts in the list.
@group(0) @binding(9) var<storage, read_write> starts: array<u32>;
@group(0) @binding(10) var<storage, read_write> lists: array<u32>;
@group(0) @binding(11) var<storage, read_write> draws: array<DrawArgs>;
@group(0) @binding(12) var<storage> pyramid: array<f32>;
// Far to near: an instance and one of its groups.
@group(0) @binding(13) var<storage> blended: array<vec2u>;
@group(0) @binding(14) var<storage> groups: array<GroupRecord>;
@group(0) @binding(15) var<storage> poses: array<vec4f>;

fn bucket_of(first_level: u32, level: u32, flags: u32) -> u32 {
    return (first_level + level) * 2u + u32((flags & MIRRORED) != 0u);
}

// Counts an instance into a list, at a level. Returns the list's bit for its state.
fn enlist(list: u32, instance: Instance, mesh: MeshRecord, level: u32) -> u32 {
    let bucket = bucket_of(mesh.first_level, level, instance.flags);
    let rank = atomicAdd(&counters.buckets[list * frame.bucket_count + bucket], 1u);
    ranks[list * frame.instance_count + instance.slot] = (level << ITEM_LEVEL_SHIFT) | rank;
    return 1u << (LIST_SHIFT + list);
}

// Picks each instance's level, and counts it into the main list and the cascades.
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

    let level = pick_level(instance, mesh, sphere, last & LEVEL_MASK);
    var state = owner | level;
    if !in_view(vec4f(sphere.xyz, sphere.w * enlargement(mesh, sphere))) {
        // When it comes into view it is tested before it is drawn, which keeps camera cuts cheap.
        state |= OCCLUDED;
    } else if has(CULL_OCCLUDED) && (last & OCCLUDED) != 0u {
        state |= IN_VIEW | OCCLUDED;
    } else {
        state |= IN_VIEW | enlist(MAIN_LIST, instance, mesh, level);
    }
    for (var cascade = 0u; cascade < frame.cascade_count; cascade++) {
        if !casts_into(cascade, sphere) {
            continue;
        }
        let shadow_level = pick_shadow_level(instance, mesh, sphere, cascade, level);
        if has(CULL_SHADED) && (last & (SHADED << cascade)) != 0u {
            state |= SHADED << cascade;
            // In case it is drawn late.
            ranks[(FIRST_SHADOW_LIST + cascade) * frame.instance_count + slot] = shadow_level << ITEM_LEVEL_SHIFT;
        } else {
            state |= enlist(FIRST_SHADOW_LIST + cascade, instance, mesh, shadow_level);
        }
    }
    states[slot] = state;
}

// Tests everything in view against what the main list drew. What it wrongly left out is drawn late.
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
    if is_occluded(world_from_mesh, mesh) {
        states[slot] = state | OCCLUDED;
    } else if (state & OCCLUDED) != 0u {
        states[slot] = (state & ~OCCLUDED) | enlist(LATE_LIST, instance, mesh, state & LEVEL_MASK);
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
    var cascades = ((state >> (LIST_SHIFT + FIRST_SHADOW_LIST)) | (state / SHADED)) & ((1u << frame.cascade_count) - 1u);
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
            let early = FIRST_SHADOW_LIST + cascade;
            let level = ranks[early * frame.instance_count + slot] >> ITEM_LEVEL_SHIFT;
            state = (state & ~(SHADED << cascade)) | enlist(early + frame.cascade_count, instance, mesh, level);
        }
    }
    states[slot] = state;
}
