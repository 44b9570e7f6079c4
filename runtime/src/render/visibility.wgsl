// Whether an instance can show: in the view, in a cascade, or past the depth pyramid.

// The pyramid is searched at the level where an instance spans at most this many texels.
const FOOTPRINT = 8u;

// Filtering carries an impostor a little past the sphere of its group.
fn in_view(sphere: vec4f, is_far: bool) -> bool {
    if has(CULL_SMALL) {
        // By the nearest depth, since things grow toward the edge of a wide view.
        let depth = select(1.0, dot(frame.forward, sphere.xyz) - sphere.w, has(PERSPECTIVE));
        if 2.0 * sphere.w * frame.focal_px < depth {
            return false;
        }
    }
    return in_frustum(vec4f(sphere.xyz, sphere.w * select(1.0, 2.0, is_far)));
}

fn in_frustum(sphere: vec4f) -> bool {
    if has(CULL_FRUSTUM) {
        for (var plane = 0; plane < 6; plane++) {
            if dot(frame.planes[plane], vec4f(sphere.xyz, 1.0)) < -sphere.w {
                return false;
            }
        }
    }
    return true;
}

// `Ray::meets` in grid.rs.
fn is_under_pick(sphere: vec4f) -> bool {
    let direction = frame.pick_direction;
    if all(direction == vec3f(0.0)) {
        return false;
    }
    let offset = sphere.xyz - frame.pick_origin;
    let reach = sphere.w + length(offset) * 1e-5;
    return length(cross(offset, direction)) <= reach && dot(offset, direction) >= -reach;
}

// Whether the sphere is outside the plane, and its shadow only gets farther out.
fn shades_only_outside(plane: vec4f, sphere: vec4f) -> bool {
    return dot(plane.xyz, frame.to_sun) >= 0.0 && dot(plane, vec4f(sphere.xyz, 1.0)) < -sphere.w;
}

fn casts_into(cascade: u32, sphere: vec4f) -> bool {
    return !(has(CULL_SMALL) && 2.0 * sphere.w < frame.cascade_texel[cascade]) && reaches_cascade(cascade, sphere);
}

fn reaches_cascade(cascade: u32, sphere: vec4f) -> bool {
    let texel = frame.cascade_texel[cascade];
    if !has(CULL_FRUSTUM) {
        return true;
    }
    let matrix = frame.shadow_from_world[cascade];
    let center = (matrix * vec4f(sphere.xyz, 1.0)).xyz;
    let rows = transpose(matrix);
    let reach = sphere.w * vec2f(length(rows[0].xyz), length(rows[2].xyz));
    if max(abs(center.x), abs(center.y)) > 1.0 + reach.x || center.z < -reach.y {
        return false;
    }
    // A receiver looks a few texels around itself.
    let padded = vec4f(sphere.xyz, sphere.w + 6.0 * texel);
    for (var side = 0; side < 4; side++) {
        if shades_only_outside(frame.planes[side], padded) {
            return false;
        }
    }
    let before = cascade > 0u && shades_only_outside(vec4f(frame.forward, -frame.shadow_start - frame.cascade_start[cascade]), padded);
    return !before && !shades_only_outside(vec4f(-frame.forward, frame.shadow_start + frame.cascade_end[cascade]), padded);
}

// Whether every sample that an instance could cover already holds something nearer than all of it.
fn is_occluded(world_from_mesh: mat3x4f, mesh: MeshRecord) -> bool {
    var sphere = sphere_of(world_from_mesh, mesh);
    // Padded for rounding, in the mesh's coordinates and in the vertex shader's.
    let half = mesh.box_half + 1e-4 * mesh.radius + 1e-6 * abs(mesh.box_center);
    var box_center = vec4f(mesh.box_center, 1.0) * world_from_mesh;
    var axes = mat3x3f(
        vec4f(half.x, 0.0, 0.0, 0.0) * world_from_mesh,
        vec4f(0.0, half.y, 0.0, 0.0) * world_from_mesh,
        vec4f(0.0, 0.0, half.z, 0.0) * world_from_mesh,
    );
    let factor = enlargement(mesh, sphere);
    if factor > 1.0 {
        sphere.w *= factor;
        box_center = sphere.xyz;
        axes = mat3x3f(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0) * (sphere.w * 1.001);
    }
    let center = frame.cull_from_world * vec4f(box_center, 1.0);
    let x = frame.cull_from_world * vec4f(axes[0], 0.0);
    let y = frame.cull_from_world * vec4f(axes[1], 0.0);
    let z = frame.cull_from_world * vec4f(axes[2], 0.0);
    var low = vec3f(3e38);
    var high = vec3f(-3e38);
    for (var corner = 0u; corner < 8u; corner++) {
        let signs = vec3f((vec3u(corner) >> vec3u(0u, 1u, 2u)) & vec3u(1u)) * 2.0 - 1.0;
        let clip = center + signs.x * x + signs.y * y + signs.z * z;
        if clip.z >= clip.w {
            return false;
        }
        low = min(low, clip.xyz / clip.w);
        high = max(high, clip.xyz / clip.w);
    }
    var nearest = high.z;
    let front = frame.cull_from_world * vec4f(sphere.xyz - frame.forward * sphere.w * 1.001, 1.0);
    if front.z < front.w {
        nearest = min(nearest, front.z / front.w);
    }
    nearest += abs(nearest) * 1e-5;

    // The pixels that have a sample in the box's rectangle. The slack covers snapping to the sample grid.
    let size = vec2f(frame.pyramids[0].xy);
    let slack = select(0.0625, 0.5, has(MULTISAMPLED));
    let first = max(ceil((vec2f(low.x, -high.y) * 0.5 + 0.5) * size - 0.5 - slack), vec2f(0.0));
    let last = min(floor((vec2f(high.x, -low.y) * 0.5 + 0.5) * size - 0.5 + slack), size - 1.0);
    if any(first > last) {
        return true;
    }
    return lies_behind(nearest, 0u, vec2u(first), vec2u(last));
}

// Whether a sphere in a cascade is hidden from the sun, so that it would change no texel of the shadow map.
fn is_shaded(cascade: u32, sphere: vec4f) -> bool {
    let matrix = frame.shadow_from_world[cascade];
    let center = (matrix * vec4f(sphere.xyz, 1.0)).xyz;
    let radius = sphere.w * 1.001 + frame.cascade_texel[cascade];
    let nearest = center.z + radius * length(transpose(matrix)[2].xyz);
    let side = f32(frame.shadow_resolution);
    let texel = (center.xy * vec2f(0.5, -0.5) + 0.5) * side;
    let reach = radius / frame.cascade_texel[cascade];
    let corner = vec2u(cascade * frame.shadow_resolution, 0u);
    let first = corner + vec2u(clamp(texel - reach, vec2f(0.0), vec2f(side - 1.0)));
    let last = corner + vec2u(clamp(texel + reach, vec2f(0.0), vec2f(side - 1.0)));
    return lies_behind(nearest + abs(nearest) * 1e-5, SUN_PYRAMID, first / 4u, last / 4u);
}

// Whether all is nearer than `nearest` in a rectangle of the pyramid level `base`.
fn lies_behind(nearest: f32, base: u32, first: vec2u, last: vec2u) -> bool {
    var start = first;
    var end = last;
    var level = base;
    while any(end - start >= vec2u(FOOTPRINT)) {
        start >>= vec2u(2u);
        end >>= vec2u(2u);
        level++;
    }
    let shape = frame.pyramids[level];
    for (var row = start.y; row <= end.y; row++) {
        for (var column = start.x; column <= end.x; column++) {
            if !(nearest < pyramid[shape.z + row * shape.x + column]) {
                return false;
            }
        }
    }
    return true;
}
