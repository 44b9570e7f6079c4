// Puts changed instances into their slots.

struct Changes {
    count: u32,
    instances: array<Instance>,
}

@group(0) @binding(0) var<storage> changes: Changes;
@group(0) @binding(1) var<storage, read_write> instances: array<Instance>;

@compute @workgroup_size(WORKGROUP)
fn apply_changes(@builtin(global_invocation_id) thread: vec3u) {
    if item_of(thread) < changes.count {
        let instance = changes.instances[item_of(thread)];
        instances[instance.slot] = instance;
    }
}
