// The depth pyramid. Each texel holds the farthest depth of the 4x4 below it.

@group(0) @binding(1) var<storage, read_write> pyramid: array<f32>;
@group(0) @binding(2) var depth: texture_depth_2d;
@group(0) @binding(3) var multisampled_depth: texture_depth_multisampled_2d;
@group(0) @binding(4) var<uniform> level: u32;

@compute @workgroup_size(8, 8)
fn copy_depth(@builtin(global_invocation_id) thread: vec3u) {
    let shape = frame.pyramids[0];
    if all(thread.xy < shape.xy) {
        pyramid[thread.y * shape.x + thread.x] = textureLoad(depth, thread.xy, 0);
    }
}

@compute @workgroup_size(8, 8)
fn copy_multisampled_depth(@builtin(global_invocation_id) thread: vec3u) {
    let shape = frame.pyramids[0];
    if all(thread.xy < shape.xy) {
        var farthest = 1.0;
        for (var index = 0; index < 4; index++) {
            farthest = min(farthest, textureLoad(multisampled_depth, thread.xy, index));
        }
        pyramid[thread.y * shape.x + thread.x] = farthest;
    }
}

@compute @workgroup_size(8, 8)
fn reduce_shadow_map(@builtin(global_invocation_id) thread: vec3u) {
    let shape = frame.pyramids[SUN_PYRAMID];
    if all(thread.xy < shape.xy) {
        var farthest = 1.0;
        for (var index = 0u; index < 16u; index++) {
            let texel = min(thread.xy * 4u + vec2u(index & 3u, index >> 2u), textureDimensions(depth) - 1u);
            farthest = min(farthest, textureLoad(depth, texel, 0));
        }
        pyramid[thread.y * shape.x + thread.x] = farthest;
    }
}

@compute @workgroup_size(8, 8)
fn reduce(@builtin(global_invocation_id) thread: vec3u) {
    let below = frame.pyramids[level - 1u];
    let shape = frame.pyramids[level];
    if all(thread.xy < shape.xy) {
        var farthest = 1.0;
        for (var index = 0u; index < 16u; index++) {
            let texel = min(thread.xy * 4u + vec2u(index & 3u, index >> 2u), below.xy - 1u);
            farthest = min(farthest, pyramid[below.z + texel.y * below.x + texel.x]);
        }
        pyramid[shape.z + thread.y * shape.x + thread.x] = farthest;
    }
}
