// What follows an upload: changed records go to their slots, and parts to where their models are.

struct Changes {
    count: u32,
    vectors_per_record: u32,
    // The last word of each record is its index.
    vectors: array<vec4u>,
}

@group(0) @binding(0) var<storage> changes: Changes;
@group(0) @binding(1) var<storage, read_write> stored: array<vec4u>;
@group(0) @binding(2) var<storage> links: array<Link>;
@group(0) @binding(3) var<storage, read_write> instances: array<Instance>;

@compute @workgroup_size(WORKGROUP)
fn scatter(@builtin(global_invocation_id) thread: vec3u) {
    if item_of(thread) < changes.count {
        let size = changes.vectors_per_record;
        let first = item_of(thread) * size;
        let index = changes.vectors[first + size - 1u].w;
        for (var vector = 0u; vector < size; vector++) {
            stored[index * size + vector] = changes.vectors[first + vector];
        }
    }
}

@compute @workgroup_size(WORKGROUP)
fn attach(@builtin(global_invocation_id) thread: vec3u) {
    let index = item_of(thread);
    // The buffer's unused end holds zeros.
    if index >= arrayLength(&links) || links[index].index != index || links[index].slot == NONE {
        return;
    }
    let link = links[index];
    instances[link.slot].slot = index;
    if (instances[link.slot].flags & MOVED) == 0u {
        let model = instances[link.model].world_from_mesh;
        instances[link.slot].world_from_mesh = mat3x4f(
            link.model_from_mesh * model[0].xyz + vec4f(0.0, 0.0, 0.0, model[0].w),
            link.model_from_mesh * model[1].xyz + vec4f(0.0, 0.0, 0.0, model[1].w),
            link.model_from_mesh * model[2].xyz + vec4f(0.0, 0.0, 0.0, model[2].w),
        );
    }
}
