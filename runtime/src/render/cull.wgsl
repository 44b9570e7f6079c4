// What the culling kernels share. Each list counts its items by bucket: one for each level of a mesh, mirrored or not,
// fading or not.

// An item's state: its variant in the low five bits, a bit for each list that has it, and these.
const LIST_SHIFT = 5u;
const OCCLUDED = 0x10000u;
const IN_VIEW = 0x20000u;
// A bit for each cascade in which it lay in the shadow of others.
const SHADED = 0x40000u;
// Of an open group, a bit for each cascade in which its members cast.
const MEMBERS_CAST = 0x400000u;
// A hash of the generation that is never 0. It tells a new occupant of a slot from the last.
const OWNER_SHIFT = 26u;

// A variant is a level, and whether it is dithered.
const LEVEL_MASK = 15u;
const FADING = 16u;
const VARIANT_MASK = 31u;
// A rank has its variant above it.
const RANK_BITS = 27u;

// The kinds of level are tallied in the rows before it.
const SHADOW_TALLY = 18u;

struct DrawArgs {
    index_count: u32,
    instance_count: u32,
    first_index: u32,
    base_vertex: u32,
    first_instance: u32,
}

const ALL_CASCADES = 15u;

// The most instances that a frame draws by clusters.
const MAX_CUTS = 1024u;

// Where a cut of clusters is shown: by the camera, in each cascade, and under a picked pixel.
const CAMERA_SIGHT = 0u;
const FIRST_CASCADE_SIGHT = 1u;
const PICK_SIGHT = 5u;

struct CutRequest {
    slot: u32,
    level: u32,
    // A bit for each. With none, it only asks for pages.
    sights: u32,
    group_count: u32,
}

struct Counters {
    // Instances, then the low and high word of triangles.
    tallies: array<array<atomic<u32>, 3>, SHADOW_TALLY + 1u>,
    cut_count: atomic<u32>,
    verdict_count: atomic<u32>,
    cut_requests: array<CutRequest, MAX_CUTS>,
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
// A word for each instance. While levels fade there are four: two states, the windows, and the fade's progress.
@group(0) @binding(6) var<storage, read_write> states: array<u32>;
@group(0) @binding(7) var<storage, read_write> counters: Counters;
// By list, then by item: its rank in its bucket.
@group(0) @binding(8) var<storage, read_write> ranks: array<u32>;
// By list, then by bucket: where it starts in the list.
@group(0) @binding(9) var<storage, read_write> starts: array<u32>;
@group(0) @binding(10) var<storage, read_write> lists: array<u32>;
@group(0) @binding(11) var<storage, read_write> draws: array<DrawArgs>;
@group(0) @binding(12) var<storage> pyramid: array<f32>;
// Far to near: an item and one of its groups.
@group(0) @binding(13) var<storage> blended: array<vec2u>;
@group(0) @binding(14) var<storage> groups: array<DrawGroupRecord>;
@group(0) @binding(15) var<storage> poses: array<vec4f>;
@group(0) @binding(16) var<storage> links: array<Link>;

fn state_index(item: u32) -> u32 {
    return (slot_of(item) << (2u * frame.fade_shift)) | (item & frame.fade_shift);
}

fn bucket_of(first_level: u32, variant: u32, flags: u32) -> u32 {
    let steady = (first_level + (variant & LEVEL_MASK)) * 2u + u32((flags & MIRRORED) != 0u);
    return (steady << frame.fade_shift) | (variant / FADING);
}

fn tally_triangles(row: u32, low: u32, high: u32) {
    let carry = u32(atomicAdd(&counters.tallies[row][1], low) > ~low);
    if high + carry > 0u {
        atomicAdd(&counters.tallies[row][2], high + carry);
    }
}

// Counts an item into a list. Returns the list's bit for its state.
fn enlist(list: u32, item: u32, instance: Instance, mesh: MeshRecord, variant: u32) -> u32 {
    let bucket = bucket_of(mesh.first_level, variant, instance.flags);
    let rank = atomicAdd(&counters.buckets[list * frame.bucket_count + bucket], 1u);
    ranks[list * item_count() + item] = (variant << RANK_BITS) | rank;
    return 1u << (LIST_SHIFT + list);
}

// Tests everything in view against what the main list drew. What it wrongly left out is drawn late.
@compute @workgroup_size(WORKGROUP)
fn test_occlusion(@builtin(global_invocation_id) thread: vec3u) {
    let item = item_of(thread);
    if item >= item_count() || (states[state_index(item)] & IN_VIEW) == 0u {
        return;
    }
    let instance = instances[slot_of(item)];
    let mesh = mesh_of(instance);
    let world_from_mesh = about_eye(instance.world_from_mesh, frame.eye);
    let state = states[state_index(item)];
    if is_occluded(world_from_mesh, mesh) {
        states[state_index(item)] = state | OCCLUDED;
    } else if (state & OCCLUDED) != 0u {
        states[state_index(item)] = (state & ~OCCLUDED) | enlist(LATE_LIST, item, instance, mesh, state & VARIANT_MASK);
    }
}

// Tests the casters of each cascade against the shadow map's pyramid.
@compute @workgroup_size(WORKGROUP)
fn test_casters(@builtin(global_invocation_id) thread: vec3u) {
    let item = item_of(thread);
    if item >= item_count() {
        return;
    }
    var state = states[state_index(item)];
    var cascades = ((state >> (LIST_SHIFT + FIRST_SHADOW_LIST)) | (state / SHADED)) & ((1u << frame.cascade_count) - 1u);
    if cascades == 0u {
        return;
    }
    let instance = instances[slot_of(item)];
    let mesh = mesh_of(instance);
    let sphere = sphere_of(about_eye(instance.world_from_mesh, frame.eye), mesh);
    for (; cascades != 0u; cascades &= cascades - 1u) {
        let cascade = firstTrailingBit(cascades);
        if is_shaded(cascade, sphere) {
            state |= SHADED << cascade;
        } else if (state & (SHADED << cascade)) != 0u {
            let early = FIRST_SHADOW_LIST + cascade;
            let variant = ranks[early * item_count() + item] >> RANK_BITS;
            state = (state & ~(SHADED << cascade)) | enlist(early + frame.cascade_count, item, instance, mesh, variant);
        }
    }
    states[state_index(item)] = state;
}
