// The vertices of clusters, which are read from the pool. For their draws, `lists` is the candidates and `deformation` the pool.

override CLUSTERED = false;

const CANDIDATE_WORDS = 8u;

// The first four words of the vertex's `Candidate`.
fn candidate_of(stored: Stored) -> vec4u {
    let word = (stored.index >> PAGE_VERTEX_BITS) * CANDIDATE_WORDS;
    return vec4u(lists[word], lists[word + 1u], lists[word + 2u], lists[word + 3u]);
}

fn pair_at(word: u32) -> vec2f {
    if QUANTIZED {
        return unpack2x16unorm(deformation[word]);
    }
    return bitcast<vec2f>(vec2u(deformation[word], deformation[word + 1u]));
}

// What a vertex buffer would have given.
fn pulled(given: Stored) -> Stored {
    let pair = select(2u, 1u, QUANTIZED);
    let uv0 = select(6u, 3u, QUANTIZED);
    let tangent = uv0 + pair * u32(HAS_UV0);
    let uv1 = tangent + select(4u, 1u, QUANTIZED) * u32(HAS_TANGENT);
    let color = uv1 + pair * u32(HAS_UV1);
    let stride = color + 2u * pair * u32(HAS_COLOR);
    let word = candidate_of(given).y + (given.index & ((1u << PAGE_VERTEX_BITS) - 1u)) * stride;
    var stored = Stored(0u, given.index, vec4f(), vec3f(), vec2f(), vec4f(), vec2f(), vec4f());
    if QUANTIZED {
        stored.position = vec4f(pair_at(word), pair_at(word + 1u));
        stored.normal = vec3f(unpack2x16snorm(deformation[word + 2u]), 0.0);
    } else {
        stored.position = vec4f(vector_at(word), 1.0);
        stored.normal = vector_at(word + 3u);
    }
    if HAS_UV0 {
        stored.uv0 = pair_at(word + uv0);
    }
    if HAS_TANGENT && QUANTIZED {
        stored.tangent = vec4f(unpack2x16snorm(deformation[word + tangent]), 0.0, 1.0);
    } else if HAS_TANGENT {
        stored.tangent = vec4f(pair_at(word + tangent), pair_at(word + tangent + 2u));
    }
    if HAS_UV1 {
        stored.uv1 = pair_at(word + uv1);
    }
    if HAS_COLOR {
        stored.color = vec4f(pair_at(word + color), pair_at(word + color + pair));
    }
    return stored;
}

// By the cluster's number, which is the last word of its record.
fn cluster_tint(stored: Stored) -> vec3f {
    var hash = (deformation[candidate_of(stored).w + 11u] + 1u) * 0x9e3779b1u;
    hash = (hash ^ (hash >> 15u)) * 0x85ebca6bu;
    let random = unpack4x8unorm(hash).yzw;
    return 0.04 + 0.85 * random * random;
}
