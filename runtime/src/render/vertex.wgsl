// From a vertex in any layout to the world. A layout's missing attributes are bound to its position.

override QUANTIZED = false;
override HAS_UV0 = false;
override HAS_UV1 = false;
override HAS_TANGENT = false;
override HAS_COLOR = false;
override DEFORMED = false;
override MIRROR = false;
override POOLED = false;
override IS_FAR = false;
override FADES = false;

@group(0) @binding(1) var<uniform> list: u32;
@group(0) @binding(2) var<storage> lists: array<u32>;
@group(0) @binding(3) var<storage> instances: array<Instance>;
@group(0) @binding(4) var<storage> meshes: array<MeshRecord>;
@group(0) @binding(5) var<storage> levels: array<LevelRecord>;
@group(0) @binding(6) var<storage> primitives: array<PrimitiveRecord>;

struct Stored {
    @builtin(instance_index) instance: u32,
    @builtin(vertex_index) index: u32,
    @location(0) position: vec4f,
    @location(1) normal: vec3f,
    @location(2) uv0: vec2f,
    @location(3) tangent: vec4f,
    @location(4) uv1: vec2f,
    @location(5) color: vec4f,
}

struct Vertex {
    position: vec3f,
    normal: vec3f,
    tangent: vec4f,
    // Both sets.
    uv: vec4f,
    color: vec4f,
    level: u32,
    // Its instance.
    slot: u32,
    // Its material's slot, if that is pooled.
    material: u32,
    window: u32,
}

fn unfold(folded: vec2f) -> vec3f {
    let z = 1.0 - abs(folded.x) - abs(folded.y);
    let fold = max(-z, 0.0);
    return normalize(vec3f(folded - select(vec2f(-fold), vec2f(fold), folded >= vec2f(0.0)), z));
}

fn unit_or_zero(vector: vec3f) -> vec3f {
    return vector * inverseSqrt(max(dot(vector, vector), 1e-30));
}

// The linear part of `rows` at about unit size, so that products of it neither vanish nor overflow.
fn linear_part(rows: mat3x4f) -> mat3x3f {
    let sizes = abs(rows[0].xyz) + abs(rows[1].xyz) + abs(rows[2].xyz);
    return mat3x3f(rows[0].xyz, rows[1].xyz, rows[2].xyz) * (1.0 / max(sizes.x + sizes.y + sizes.z, 1e-30));
}

fn transformed_normal(normal: vec3f, rows: mat3x4f, flip: bool) -> vec3f {
    let linear = linear_part(rows);
    let cofactors = mat3x3f(cross(linear[1], linear[2]), cross(linear[2], linear[0]), cross(linear[0], linear[1]));
    return unit_or_zero(normal * cofactors) * select(1.0, -1.0, flip);
}

// Carries a vertex through an affine transform, given by rows.
fn transformed(vertex: Vertex, rows: mat3x4f, flip: bool) -> Vertex {
    var result = vertex;
    result.position = vec4f(vertex.position, 1.0) * rows;
    result.normal = transformed_normal(vertex.normal, rows, flip);
    result.tangent = vec4f(unit_or_zero(vertex.tangent.xyz * linear_part(rows)), vertex.tangent.w * select(1.0, -1.0, flip));
    return result;
}

// With its level above it.
fn listed_item(stored: Stored) -> u32 {
    if CLUSTERED {
        return candidate_of(stored).x;
    }
    return lists[list * item_count() + (stored.instance & ((1u << frame.primitive_shift) - 1u))];
}

fn listed_window(item: u32) -> u32 {
    if FADES {
        return lists[WINDOWS * item_count() + item];
    }
    return WHOLE_WINDOW;
}

fn primitive_of(stored: Stored, listed: u32) -> PrimitiveRecord {
    if CLUSTERED {
        return primitives[candidate_of(stored).z];
    }
    let level = levels[meshes[instances[slot_of(listed & ITEM_MASK)].mesh].first_level + (listed >> ITEM_LEVEL_SHIFT)];
    return primitives[level.first_primitive + (stored.instance >> frame.primitive_shift)];
}

fn cascade_of_list() -> u32 {
    return (list - FIRST_SHADOW_LIST) % frame.cascade_count;
}

fn world_vertex(given: Stored) -> Vertex {
    var stored = given;
    if CLUSTERED {
        stored = pulled(given);
    }
    let item = listed_item(stored);
    let slot = slot_of(item & ITEM_MASK);
    var vertex = Vertex(
        stored.position.xyz,
        stored.normal,
        stored.tangent,
        vec4f(stored.uv0, stored.uv1),
        select(vec4f(1.0), stored.color, HAS_COLOR),
        item >> ITEM_LEVEL_SHIFT,
        slot,
        0u,
        listed_window(item & ITEM_MASK),
    );
    if QUANTIZED || DEFORMED || POOLED || IS_FAR {
        let primitive = primitive_of(stored, item);
        vertex.material = primitive.material;
        // A far level's offset also takes it into its model's space.
        if QUANTIZED || IS_FAR {
            vertex.position = primitive.position_offset.xyz + primitive.position_scale.xyz * vertex.position;
        }
        if QUANTIZED {
            vertex.normal = unfold(stored.normal.xy);
            vertex.tangent = vec4f(unfold(stored.tangent.xy), stored.position.w * 2.0 - 1.0);
            vertex.uv = primitive.uv_offset + primitive.uv_scale * vertex.uv;
        }
        if DEFORMED && instances[slot].pose != NONE {
            // Nothing has checked the index, so it is kept within its own primitive.
            let index = min(stored.index - primitive.base_vertex, primitive.vertex_count - 1u);
            vertex = skinned(morphed(vertex, primitive, index, instances[slot].pose), primitive, index, instances[slot].pose);
        }
    }
    vertex.uv = select(vec4f(0.0), vertex.uv, vec4<bool>(HAS_UV0, HAS_UV0, HAS_UV1, HAS_UV1));
    return transformed(vertex, about_eye(instances[slot].world_from_mesh, frame.eye), MIRROR);
}
