// Morphing, then skinning, of the vertex with `index` in its primitive. `Geometry::posed` is the reference.

const SKINNED = 1u;
const MORPH_NORMALS = 2u;
const MORPH_TANGENTS = 4u;

@group(0) @binding(7) var<storage> poses: array<vec4f>;
@group(0) @binding(8) var<storage> deformation: array<u32>;

fn vector_at(word: u32) -> vec3f {
    return bitcast<vec3f>(vec3u(deformation[word], deformation[word + 1u], deformation[word + 2u]));
}

fn morphed(rest: Vertex, primitive: PrimitiveRecord, index: u32, pose: u32) -> Vertex {
    let counts = vec2u(poses[pose + POSE_HEADER - 1u].xy);
    let stride = 3u + 3u * countOneBits(primitive.flags & (MORPH_NORMALS | MORPH_TANGENTS));
    var vertex = rest;
    for (var slot = 0u; slot < min(counts.y, primitive.target_count); slot++) {
        let morph = poses[pose + POSE_HEADER + 3u * counts.x + slot];
        let word = primitive.first_morph_word + (u32(morph.x) * primitive.vertex_count + index) * stride;
        vertex.position += vector_at(word) * morph.y;
        if (primitive.flags & MORPH_NORMALS) != 0u {
            vertex.normal += vector_at(word + 3u) * morph.y;
        }
        if (primitive.flags & MORPH_TANGENTS) != 0u {
            vertex.tangent += vec4f(vector_at(word + stride - 3u) * morph.y, 0.0);
        }
    }
    return vertex;
}

fn skinned(vertex: Vertex, primitive: PrimitiveRecord, index: u32, pose: u32) -> Vertex {
    if (primitive.flags & SKINNED) == 0u {
        return vertex;
    }
    let last_joint = u32(poses[pose + POSE_HEADER - 1u].x) - 1u;
    let word = primitive.first_influence_word + index * 6u;
    var blend = mat3x4f();
    var total = 0.0;
    for (var slot = 0u; slot < 4u; slot++) {
        let joint = min(extractBits(deformation[word + slot / 2u], slot % 2u * 16u, 16u), last_joint);
        let weight = bitcast<f32>(deformation[word + 2u + slot]);
        let rows = pose + POSE_HEADER + 3u * joint;
        blend += mat3x4f(poses[rows], poses[rows + 1u], poses[rows + 2u]) * weight;
        total += weight;
    }
    // The pose's bounds hold only for weights that sum to exactly 1.
    blend *= 1.0 / total;
    return transformed(vertex, blend, dot(blend[0].xyz, cross(blend[1].xyz, blend[2].xyz)) < 0.0);
}
