// What the kernels for clusters share, and the first of them, which readies the cuts that `classify` has asked for.
//
// A cut is the set of clusters that one instance shows in one sight: the camera's, a cascade's or a picked pixel's.

// If a frame has no room for its cuts, it allows this many times the error: the first that fits. The last leaves the roots.
const FIRST_STEPS = vec4f(1.0, 1.4, 2.0, 3.0);
const LAST_STEPS = vec4f(4.0, 8.0, 32.0, 1e35);
const STEP_COUNT = 8u;

// A verdict has four bits for the camera and for each cascade: the steps for which the group is open. Above those are the
// sights in which it has clusters to show.
const SHOWN_SHIFT = 20u;

const COUNT_BITS = 8u;
const CLUSTER_WORDS = 12u;

struct ClusterGroupRecord {
    center: vec3f,
    radius: f32,
    switch_error: f32,
    shadow_error: f32,
    is_root: u32,
}

struct ClusterRecord {
    center: vec3f,
    cone: u32,
    half: vec3f,
    finer_group: u32,
    vertices: u32,
    indices: u32,
    primitive_and_count: u32,
    number: u32,
}

// An instance that is drawn by clusters.
struct Cut {
    world_from_mesh: mat3x4f,
    // In the mesh's space, the direction to the viewer is `viewer.xyz - position * viewer.w`.
    viewer: vec4f,
    to_sun: vec3f,
    scale: f32,
    slot: u32,
    level: u32,
    sights: u32,
    mirrored: u32,
    first_group: u32,
    first_verdict: u32,
    first_primitive: u32,
    pixel_error: f32,
    // If its level was not picked by its error, that level's switch error. Otherwise -1.
    fixed_error: f32,
}

// A cluster of a cut. `vertex.wgsl` reads the first four words.
struct Candidate {
    listed: u32,
    vertices: u32,
    primitive: u32,
    // Where its record is in the pool.
    cluster: u32,
    cut_and_sight: u32,
    // NONE until it is in a draw.
    draw: u32,
    // Within that draw.
    first_index: u32,
    // Not about this candidate: an entry of the queue of those whose indices are to be written.
    queued: u32,
}

struct DrawTotal {
    index_count: atomic<u32>,
    first_index: u32,
}

struct Cuts {
    // The candidates that each step would give.
    needed: array<atomic<u32>, STEP_COUNT>,
    count: u32,
    verdict_count: u32,
    candidate_count: atomic<u32>,
    index_count: atomic<u32>,
    queue_length: atomic<u32>,
    queue_start: u32,
    queue_end: u32,
    shown_count: atomic<u32>,
    each: array<Cut, MAX_CUTS>,
    // By list, then by draw.
    totals: array<DrawTotal>,
}

@group(0) @binding(17) var<storage, read_write> cuts: Cuts;
@group(0) @binding(18) var<storage> cluster_groups: array<ClusterGroupRecord>;
// By group: where its page starts in the pool, or 0.
@group(0) @binding(19) var<storage> page_starts: array<u32>;
@group(0) @binding(20) var<storage> page_pool: array<u32>;
// By cut, then by group. From `frame.verdict_capacity` on, the indices of those that show clusters.
@group(0) @binding(21) var<storage, read_write> verdicts: array<u32>;
// By group: the bits of the largest urgency that any cut has for its page.
@group(0) @binding(22) var<storage, read_write> urgencies: array<atomic<u32>>;
@group(0) @binding(23) var<storage, read_write> candidates: array<Candidate>;
// A hash table of the clusters that have passed the occlusion test. A collision only puts one off to the late pass.
@group(0) @binding(24) var<storage, read_write> sightings: array<u32>;
@group(0) @binding(25) var<storage> primitives: array<PrimitiveRecord>;
@group(0) @binding(26) var<storage, read_write> cluster_indices: array<u32>;

fn cut_of_verdict(verdict: u32) -> u32 {
    var low = 0u;
    for (var step = MAX_CUTS / 2u; step > 0u; step /= 2u) {
        if low + step < cuts.count && cuts.each[low + step].first_verdict <= verdict {
            low += step;
        }
    }
    return low;
}

fn cluster_at(word: u32) -> ClusterRecord {
    let first = vec4u(page_pool[word], page_pool[word + 1u], page_pool[word + 2u], page_pool[word + 3u]);
    let second = vec4u(page_pool[word + 4u], page_pool[word + 5u], page_pool[word + 6u], page_pool[word + 7u]);
    let third = vec4u(page_pool[word + 8u], page_pool[word + 9u], page_pool[word + 10u], page_pool[word + 11u]);
    return ClusterRecord(bitcast<vec3f>(first.xyz), first.w, bitcast<vec3f>(second.xyz), second.w, third.x, third.y, third.z, third.w);
}

fn sphere_in_cut(cut: Cut, center: vec3f, radius: f32) -> vec4f {
    return vec4f(vec4f(center, 1.0) * cut.world_from_mesh, radius * cut.scale);
}

fn is_in_sight(sight: u32, sphere: vec4f) -> bool {
    switch sight {
        case CAMERA_SIGHT: { return in_frustum(sphere); }
        case PICK_SIGHT: { return is_under_pick(sphere); }
        default: { return reaches_cascade(sight - FIRST_CASCADE_SIGHT, sphere); }
    }
}

fn cut_for(request: CutRequest, first_verdict: u32) -> Cut {
    let instance = instances[request.slot];
    let mesh = meshes[instance.mesh];
    let level = levels[mesh.first_level + request.level];
    let rows = about_eye(instance.world_from_mesh, frame.eye);
    let scale = largest_scale(rows);
    let unit = mat3x3f(rows[0].xyz, rows[1].xyz, rows[2].xyz) * (1.0 / scale);
    let adjugate = mat3x3f(cross(unit[1], unit[2]), cross(unit[2], unit[0]), cross(unit[0], unit[1]));
    let volume = dot(unit[0], adjugate[0]);
    // A flattened mesh has no inverse, and zeros cull nothing.
    let inverse = adjugate * select(0.0, 1.0 / (volume * scale), abs(volume) > 1e-6);
    let eye = inverse * -vec3f(rows[0].w, rows[1].w, rows[2].w);
    let is_fixed = forced_level(instance) != NONE || (mesh.flags & BY_SCREEN_RADIUS) != 0u;
    return Cut(
        rows,
        select(vec4f(inverse * -frame.forward, 0.0), vec4f(eye, 1.0), has(PERSPECTIVE) && abs(volume) > 1e-6),
        inverse * frame.to_sun,
        scale,
        request.slot,
        request.level,
        request.sights,
        u32((instance.flags & MIRRORED) != 0u),
        level.first_cluster_group,
        first_verdict,
        levels[mesh.first_level].first_primitive,
        level.pixel_error,
        select(-1.0, level.switch_error, is_fixed),
    );
}

// One workgroup does all. Each thread sums the groups of the cuts before its own.
@compute @workgroup_size(WORKGROUP)
fn ready_cuts(@builtin(local_invocation_index) thread: u32) {
    let count = min(atomicLoad(&counters.cut_count), frame.cut_limit);
    var verdict_count = 0u;
    for (var index = 0u; index < count; index++) {
        let request = counters.cut_requests[index];
        if index % WORKGROUP == thread {
            cuts.each[index] = cut_for(request, verdict_count);
            atomicAdd(&counters.tallies[request.level][0], (request.sights >> CAMERA_SIGHT) & 1u);
            atomicAdd(&counters.tallies[SHADOW_TALLY][0], countOneBits((request.sights >> FIRST_CASCADE_SIGHT) & ALL_CASCADES));
        }
        verdict_count += request.group_count;
    }
    if thread == 0u {
        cuts.count = count;
        cuts.verdict_count = verdict_count;
    }
}
