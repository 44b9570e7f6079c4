// Decodes a vertex of any layout. It needs nothing else, so it can be copied into another renderer as it is.

// What the vertex buffer holds. Bind the attributes that a layout lacks to its position.
struct StoredVertex {
    @location(0) position: vec4f,
    @location(1) normal: vec3f,
    @location(2) uv0: vec2f,
    @location(3) tangent: vec4f,
    @location(4) uv1: vec2f,
    @location(5) color: vec4f,
}

// From a `Primitive`. For an exact layout, the offsets are 0 and the scales are 1.
struct Packing {
    position_offset: vec3f,
    // A bit for each location that holds data.
    attributes: u32,
    position_scale: vec3f,
    is_quantized: u32,
    // Set 0 in xy, and set 1 in zw.
    uv_offset: vec4f,
    uv_scale: vec4f,
}

struct Vertex {
    position: vec3f,
    normal: vec3f,
    // w is the bitangent's sign.
    tangent: vec4f,
    // Set 0 in xy, and set 1 in zw.
    uvs: vec4f,
    color: vec4f,
}

fn from_octahedral(folded: vec2f) -> vec3f {
    let z = 1.0 - abs(folded.x) - abs(folded.y);
    let toward_zero = select(vec2f(1.0), vec2f(-1.0), folded >= vec2f(0.0));
    return normalize(vec3f(folded + toward_zero * max(-z, 0.0), z));
}

fn has_data(packing: Packing, location: u32) -> bool {
    return (packing.attributes & (1u << location)) != 0u;
}

fn decode(stored: StoredVertex, packing: Packing) -> Vertex {
    var normal = stored.normal;
    var tangent = stored.tangent;
    if packing.is_quantized != 0u {
        normal = from_octahedral(normal.xy);
        // The sign rides in the position's fourth lane, as 0 or 1.
        tangent = vec4f(from_octahedral(tangent.xy), stored.position.w * 2.0 - 1.0);
    }
    let uvs = packing.uv_offset + packing.uv_scale * vec4f(stored.uv0, stored.uv1);
    return Vertex(
        packing.position_offset + packing.position_scale * stored.position.xyz,
        normal,
        select(vec4f(1.0, 0.0, 0.0, 1.0), tangent, has_data(packing, 3u)),
        vec4f(select(vec2f(0.0), uvs.xy, has_data(packing, 2u)), select(vec2f(0.0), uvs.zw, has_data(packing, 4u))),
        select(vec4f(1.0), stored.color, has_data(packing, 5u)),
    );
}
