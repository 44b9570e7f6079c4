// What one frame's shaders share, as in frame_record.rs. Positions are relative to `eye`.

const MAX_CASCADES = 4u;

// Each pass draws a list of instances.
const LATE_LIST = 0u;
const PICK_LIST = 1u;
const MAIN_LIST = 2u;
// One for each cascade, then perhaps a late one for each.
const FIRST_SHADOW_LIST = 3u;
const BLENDED_LIST = 11u;
// While levels fade, the lists are followed by the window of each item.
const WINDOWS = 12u;

const SUN_PYRAMID = 8u;

const PERSPECTIVE = 1u;
const CULL_FRUSTUM = 2u;
const CULL_OCCLUDED = 4u;
const CULL_SMALL = 8u;
const MULTISAMPLED = 16u;
const CULL_SHADED = 32u;
const ENLARGE_LIGHTS = 64u;
// The late list is drawn: occlusion is culled, and culling is not frozen.
const TESTS_OCCLUSION = 128u;
const TINT_CLUSTERS = 256u;

struct FrameRecord {
    // For drawing. The rest is about the culling camera, which differs only while it is frozen.
    clip_from_world: mat4x4f,
    // The direction to the viewer is `viewer.xyz - position * viewer.w`.
    viewer: vec4f,
    ray_from_clip: mat3x3f,
    cull_from_world: mat4x4f,
    // Unit normals point inward: the four sides, near, far.
    planes: array<vec4f, 6>,
    shadow_from_world: array<mat4x4f, MAX_CASCADES>,
    cascade_start: vec4f,
    cascade_end: vec4f,
    cascade_texel: vec4f,
    level_tints: array<vec4f, 10>,
    // For each level of the camera's depth pyramid, then the sun's: its width, its height and where it starts.
    pyramids: array<vec4u, 16>,
    eye: vec3f,
    flags: u32,
    forward: vec3f,
    focal_px: f32,
    to_sun: vec3f,
    cascade_count: u32,
    sunlight: vec3f,
    environment: f32,
    // Of the view's frame before.
    last_eye: vec3f,
    // The share of a fade that this frame takes. At 1, every fade ends and none starts.
    fade_step: f32,
    pick_origin: vec3f,
    // 1 while levels fade, so that each instance has two items; else 0.
    fade_shift: u32,
    // Zero unless a pixel is picked.
    pick_direction: vec3f,
    // The level that every group shows, or NONE.
    forced_group_level: u32,
    link_count: u32,
    light_count: u32,
    forced_level: u32,
    instance_count: u32,
    // A draw's instance index holds its primitive's index above this bit, and an index into the list below.
    primitive_shift: u32,
    bucket_count: u32,
    group_count: u32,
    // The indirect draws of each list for what does not fade. Twice as many follow for what does.
    draw_count: u32,
    blended_count: u32,
    shadow_resolution: u32,
    // The depth from which the cascades' starts and ends count.
    shadow_start: f32,
    height_px: f32,
    // The most cuts of clusters, groups in them, and clusters to draw, that there is room for.
    cut_limit: u32,
    verdict_capacity: u32,
    candidate_capacity: u32,
    // The indirect draws of clusters in each list; 0 in a frame without clusters.
    cluster_draw_count: u32,
    cluster_threads: u32,
    // Counts the view's frames that have clusters.
    stamp: u32,
}

@group(0) @binding(0) var<uniform> frame: FrameRecord;

fn has(flag: u32) -> bool {
    return (frame.flags & flag) != 0u;
}

fn item_count() -> u32 {
    return frame.instance_count << frame.fade_shift;
}

fn slot_of(item: u32) -> u32 {
    return item >> frame.fade_shift;
}
