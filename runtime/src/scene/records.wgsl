// The scene's records, as in records.rs, and what every shader does with them.

const NONE = 0xffffffffu;

const HIDDEN = 1u;
const MIRRORED = 2u;
const FORCED = 4u;
const FORCED_LEVEL_SHIFT = 4u;
const TINTED = 256u;
const LINKED = 1024u;
const MOVED = 2048u;
const GROUP = 4096u;
const AWAKE = 8192u;
const GROUPED = 16384u;
const GENERATION_SHIFT = 15u;
const TEXTURE_SLOTS = 8u;

// Flags of a mesh.
const BY_SCREEN_RADIUS = 1u;
const HAS_CLUSTERS = 2u;
const CLUSTERS_READY = 4u;

// A flag of a primitive that has clusters.
const DOUBLE_SIDED = 256u;

// An index of a cluster has a vertex of its page in these bits.
const PAGE_VERTEX_BITS = 15u;

// Kinds of level, after the ordinary ones.
const PROXY = 16u;
const IMPOSTOR = 17u;

// A list to draw has items, each with its level above it. An item is an instance's slot; while levels fade, it is
// twice that for the level that comes, and one more for the level that goes.
const ITEM_LEVEL_SHIFT = 28u;
const ITEM_MASK = (1u << ITEM_LEVEL_SHIFT) - 1u;

// A pose is a run of vectors: the sphere; the box's centre and the error scale; the box's half size; the
// counts of joints and of active morph targets. Then three rows for each joint, and each target's number
// and weight.
const POSE_HEADER = 4u;

struct Instance {
    // By rows: multiply with the vector on the left.
    world_from_mesh: mat3x4f,
    mesh: u32,
    flags: u32,
    pose: u32,
    // Of a linked instance, its link's index.
    slot: u32,
}

struct Link {
    model_from_mesh: mat3x4f,
    slot: u32,
    model: u32,
    group: u32,
    @size(16) part: u32,
    index: u32,
}

struct MeshRecord {
    center: vec3f,
    radius: f32,
    box_center: vec3f,
    first_level: u32,
    box_half: vec3f,
    level_count: u32,
    flags: u32,
    error_scale: f32,
    most_enlargement: f32,
    smallest_light_px: f32,
}

struct LevelRecord {
    step: f32,
    shadow_step: f32,
    kind: u32,
    triangles: u32,
    first_primitive: u32,
    stands_for: u32,
    first_cluster_group: u32,
    cluster_group_count: u32,
    streamed_levels: u32,
    switch_error: f32,
    pixel_error: f32,
}

struct PrimitiveRecord {
    position_offset: vec4f,
    position_scale: vec4f,
    uv_offset: vec4f,
    uv_scale: vec4f,
    base_vertex: u32,
    vertex_count: u32,
    flags: u32,
    target_count: u32,
    first_influence_word: u32,
    first_morph_word: u32,
    material: u32,
    cluster_draw: u32,
}

struct Entry {
    index_count: u32,
    first_index: u32,
    base_vertex: u32,
    level_index: u32,
    level: u32,
    primitive_index: u32,
}

struct DrawGroupRecord {
    first_entry: u32,
    entry_count: u32,
    first_draw: u32,
    draw_count: u32,
    mirrored: u32,
}

struct MaterialFactors {
    base_color: vec4f,
    emissive: vec3f,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    clearcoat_normal_scale: f32,
    unlit: u32,
}

struct MaterialRecord {
    factors: MaterialFactors,
    textures: u32,
    uv_rows: array<mat2x4f, TEXTURE_SLOTS>,
}

struct LightRecord {
    position: vec3f,
    // Below zero for a light that has a direction and no position.
    range: f32,
    radiance: vec3f,
    cone_scale: f32,
    direction: vec3f,
    cone_offset: f32,
}

fn is_group(instance: Instance) -> bool {
    return (instance.flags & GROUP) != 0u;
}

// One-dimensional kernels are dispatched in rows of workgroups.
const WORKGROUP = 64u;
const ROW = 16384u;

fn item_of(thread: vec3u) -> u32 {
    return thread.y * ROW * WORKGROUP + thread.x;
}

// An instance's transform about the eye, which keeps precision far from the origin.
fn about_eye(rows: mat3x4f, eye: vec3f) -> mat3x4f {
    return mat3x4f(
        vec4f(rows[0].xyz, rows[0].w - eye.x),
        vec4f(rows[1].xyz, rows[1].w - eye.y),
        vec4f(rows[2].xyz, rows[2].w - eye.z),
    );
}

// Gershgorin's bound on the largest stretch; exact without shear.
fn largest_scale(rows: mat3x4f) -> f32 {
    let transposed = mat3x3f(rows[0].xyz, rows[1].xyz, rows[2].xyz);
    let gram = transposed * transpose(transposed);
    let sums = abs(gram[0]) + abs(gram[1]) + abs(gram[2]);
    return sqrt(max(sums.x, max(sums.y, sums.z)));
}
