// An instance's bounds, for shaders that bind `meshes` and `poses`.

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

fn sphere_of(world_from_mesh: mat3x4f, mesh: MeshRecord) -> vec4f {
    return vec4f(vec4f(mesh.center, 1.0) * world_from_mesh, mesh.radius * largest_scale(world_from_mesh));
}

// How many times wider a glowing mesh is drawn. Its light is dimmed by the square, so the total is kept.
fn enlargement(mesh: MeshRecord, sphere: vec4f) -> f32 {
    if mesh.most_enlargement == 1.0 || !has(ENLARGE_LIGHTS) {
        return 1.0;
    }
    let depth = select(1.0, dot(frame.forward, sphere.xyz), has(PERSPECTIVE));
    return clamp(mesh.smallest_light_px * depth / max(sphere.w * frame.focal_px, 1e-30), 1.0, mesh.most_enlargement);
}
