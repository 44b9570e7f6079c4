// The entry points that draw impostors: shaded from three frames, and into a shadow map from one.

// A card whose radius is less than three pixels is a speck. Its frames differ by less than a pixel, so one will do.
const SPECK_FOOTPRINT = 0.333;
// Below a radius of two pixels, the frame's heights would move nothing by half a pixel.
const FLAT_FOOTPRINT = 0.5;

struct CardFragment {
    @builtin(position) clip: vec4f,
    // And the length of the ray that changes the depth by 1, at the card.
    @location(0) position: vec4f,
    @location(1) point: vec3f,
    @location(2) ray: vec3f,
    @location(3) @interpolate(flat) first: vec4f,
    @location(4) @interpolate(flat) second: vec4f,
    @location(5) @interpolate(flat) third: vec4f,
    // The first two cells; the third under the seed; the slot; the window.
    @location(6) @interpolate(flat) numbers: vec4u,
    // The first two of `atlas`, the grain, and the dimming of an enlarged instance.
    @location(7) @interpolate(flat) sizes: vec4f,
}

struct CardSurface {
    @location(0) color: vec4f,
    @builtin(sample_mask) samples: u32,
    @builtin(frag_depth) depth: f32,
}

@vertex
fn impostor_vertex(stored: Stored) -> CardFragment {
    let item = listed_item(stored) & ITEM_MASK;
    let slot = slot_of(item);
    let factor = shown_position(vec3f(0.0), slot).w;
    let card = card_for_camera(stored, factor);
    var chosen = frames_toward(card.direction, card.frames);
    if card.footprint > SPECK_FOOTPRINT {
        chosen = mat3x3f(nearest_of(chosen), vec3f(0.0), vec3f(0.0));
    }
    let cells = vec2u(cell_of(chosen[0]) | (cell_of(chosen[1]) << 16u), cell_of(chosen[2]) | seed_of(instances[slot]));
    let clip = frame.clip_from_world * vec4f(shown_position(card.position, slot).xyz, 1.0);
    return CardFragment(
        clip,
        vec4f(card.position, clip.w / (frame.clip_from_world * frame.viewer).z),
        card.point,
        card.ray,
        frame_direction(chosen[0], card.frames),
        frame_direction(chosen[1], card.frames),
        frame_direction(chosen[2], card.frames),
        vec4u(cells, slot, listed_window(item)),
        vec4f(atlas_of(card).xy, card.grain, 1.0 / (factor * factor)),
    );
}

// Where the fragment's ray meets each of its frames.
var<private> taps: array<Tap, 3>;
var<private> is_speck: bool;

fn read_all(map: texture_2d<f32>, filtering: sampler, detail: vec2f) -> mat3x4f {
    var texels = mat3x4f(read(map, filtering, detail, taps[0]), vec4f(0.0), vec4f(0.0));
    if !is_speck {
        texels[1] = read(map, filtering, detail, taps[1]);
        texels[2] = read(map, filtering, detail, taps[2]);
    }
    return texels;
}

// All ones if the slot has no texture.
fn blend(map: texture_2d<f32>, filtering: sampler, slot: u32, shares: vec3f) -> vec4f {
    if !has_texture(slot) {
        return vec4f(1.0);
    }
    return read_all(map, filtering, detail_of(slot)) * shares;
}

fn coverages_of(colors: mat3x4f) -> vec3f {
    return select(vec3f(0.0), transpose(colors)[3], vec3(is_inside(taps[0]), is_inside(taps[1]), is_inside(taps[2])));
}

// The emitted light times the coverage, blurred over two pixels: bloom passes over a lamp that is smaller.
fn blurred_emission(weights: vec3f) -> vec3f {
    let covered = weights * coverages_of(read_all(color_map, color_sampler, detail_at(0u, mip_of(0u) + 1.0)));
    if !has_texture(4u) {
        return material.emissive * dot(covered, vec3f(1.0));
    }
    return material.emissive * (read_all(emissive_map, emissive_sampler, detail_at(4u, mip_of(4u) + 1.0)) * covered).rgb;
}

@fragment
fn impostor_fragment(in: CardFragment) -> CardSurface {
    atlas = vec3f(in.sizes.xy, 0.5 / in.sizes.y);
    is_speck = in.first.w == 1.0 && in.sizes.x > log2(SPECK_FOOTPRINT * atlas.z);
    if is_speck {
        taps[0] = follow(in.point, in.ray, in.first.xyz, in.numbers.x, u32(in.sizes.x < log2(FLAT_FOOTPRINT * atlas.z)));
    } else {
        taps[0] = follow(in.point, in.ray, in.first.xyz, in.numbers.x, 2u);
        taps[1] = follow(in.point, in.ray, in.second.xyz, in.numbers.x >> 16u, 2u);
        taps[2] = follow(in.point, in.ray, in.third.xyz, in.numbers.y, 2u);
    }
    let colors = read_all(color_map, color_sampler, detail_of(0u));
    let normals = read_all(normal_map, normal_sampler, detail_of(2u));
    let heights = transpose(normals)[3] * 2.0 - 1.0;
    let weights = vec3f(in.first.w, in.second.w, in.third.w);
    let trusts = vec3f(trust_in(taps[0], heights.x), trust_in(taps[1], heights.y), trust_in(taps[2], heights.z));
    let alphas = coverages_of(colors);
    // Each frame lacks the sides that it did not see, so a mean alone would erode the outline, until that is below a pixel.
    let sharpness = saturate(1.0 - 3.0 * (mip_of(0u) + FAR_MIP_BIAS));
    let sure = alphas * alphas * alphas * alphas * trusts * min(4.0 * weights, vec3f(1.0)) * sharpness;
    let coverage = max(dot(weights * trusts, alphas) / dot(weights, trusts), max(sure.x, max(sure.y, sure.z)));
    // Where nothing is covered there is still a normal, for the derivatives of the pixels beside it.
    let shares = weights * trusts * (alphas + 1e-4) / dot(weights * trusts, alphas + 1e-4);
    let mean_normal = (normals * shares).xyz * 2.0 - 1.0;
    let turn = fwidth(unit_or_zero(mean_normal));

    let instance = instances[in.numbers.z];
    look_up(vec2u(select(NONE, in.numbers.z, (instance.flags & TINTED) != 0u), 0u));
    let color = material.base_color.rgb * (colors * shares).rgb;
    let dimming = select(1.0, in.sizes.w, GLOWS);
    let is_blurred = GLOWS && has(ENLARGE_LIGHTS) && material.unlit == 0u;
    var glow = select(color * coverage * dimming, vec3f(0.0), material.unlit == 0u);
    if is_blurred {
        glow = blurred_emission(weights) * dimming;
    }
    let shown = select(coverage, glowing_coverage(coverage * dimming, glow), GLOWS);
    var samples = samples_covered(shown, in.clip.xy, in.numbers.y & 0xffff0000u, has(MULTISAMPLED));
    if FADES {
        samples &= samples_in_window(in.numbers.w, in.clip.xy, has(MULTISAMPLED));
    }
    if samples == 0u {
        discard;
    }

    if !is_blurred && material.unlit == 0u {
        glow = material.emissive * blend(emissive_map, emissive_sampler, 4u, shares).rgb * coverage;
    }
    // A speck has not followed its heights to the end.
    let rest = select(0.0, (heights.x - taps[0].height) * taps[0].per_height, is_speck);
    let along = dot(vec3f(taps[0].along + rest, taps[1].along, taps[2].along), shares);
    let position = in.position.xyz + (frame.viewer.xyz - in.position.xyz * frame.viewer.w) * along;
    let normal = transformed_normal(mean_normal, instance.world_from_mesh, MIRROR);
    normal_length = min(length(mean_normal), 1.0);
    let factors = blend(metal_map, metal_sampler, 1u, shares);
    let occlusion = mix(1.0, blend(occlusion_map, occlusion_sampler, 3u, shares).r, material.occlusion_strength);
    let roughness = filtered_roughness(material.roughness * factors.g, turn);
    // The sun sees it in another frame, whose heights agree with these only to a texel or so.
    let lifted = position + (normal + frame.to_sun) * in.sizes.z;
    let surface = Surface(lifted, normal, normal, color, saturate(material.metallic * factors.b), roughness, occlusion);
    var coat = Coat();
    if COATED {
        let amount = saturate(material.clearcoat * blend(coat_map, coat_sampler, 5u, shares).r);
        let own = material.clearcoat_roughness * blend(coat_roughness_map, coat_roughness_sampler, 6u, shares).g;
        coat = Coat(Surface(lifted, normal, normal, vec3f(1.0), 1.0, filtered_roughness(own, turn), occlusion), amount);
    }
    let reflection = reflected_light(surface, coat, frame.level_tints[tint_index(IMPOSTOR)].rgb);
    let light = (reflection * coverage * dimming + own_light(glow, coat)) / shown;
    // With the projection's matrix here, lavapipe would compile this shader anew for each draw.
    let depth = in.clip.z + along / (in.position.w * (1.0 - along * frame.viewer.w));
    return CardSurface(vec4f(limited(light), 1.0), samples, saturate(depth));
}

struct CardCaster {
    @builtin(position) clip: vec4f,
    @location(0) point: vec3f,
    @location(1) @interpolate(flat) ray: vec3f,
    @location(2) @interpolate(flat) direction: vec3f,
    // The cell under the seed; the window; the texel of the card's centre.
    @location(3) @interpolate(flat) numbers: vec4u,
    // `atlas`, and the depth that a length of the ray makes.
    @location(4) @interpolate(flat) sizes: vec4f,
}

@vertex
fn impostor_shadow_vertex(stored: Stored) -> CardCaster {
    let item = listed_item(stored) & ITEM_MASK;
    let card = card_of(stored, vec4f(frame.to_sun, 0.0), vec2f(frame.cascade_texel[cascade_of_list()], 0.0), false);
    let nearest = nearest_of(frames_toward(card.direction, card.frames));
    let matrix = frame.shadow_from_world[cascade_of_list()];
    // The dither moves with the card, so that it holds still as the cascade moves in whole texels.
    let center = (matrix * vec4f(card.center, 1.0)).xy * vec2f(0.5, -0.5) * f32(frame.shadow_resolution);
    let texel = bitcast<vec2u>(vec2i(floor(center + 0.25)));
    return CardCaster(
        matrix * vec4f(card.position, 1.0),
        card.point,
        card.ray,
        frame_direction(nearest, card.frames).xyz,
        vec4u(cell_of(nearest) | seed_of(instances[slot_of(item)]), listed_window(item), texel),
        vec4f(atlas_of(card), (matrix * vec4f(frame.to_sun, 0.0)).z),
    );
}

@fragment
fn impostor_shadow_fragment(in: CardCaster) -> @builtin(frag_depth) f32 {
    atlas = in.sizes.xyz;
    let tap = follow(in.point, in.ray, in.direction, in.numbers.x, 2u);
    let coverage = select(0.0, read(color_map, color_sampler, detail_of(0u), tap).a, is_inside(tap));
    let texel = vec2f((vec2u(in.clip.xy) - in.numbers.zw + 0x8000u) & vec2u(0xffffu));
    var samples = samples_covered(coverage, texel, in.numbers.x & 0xffff0000u, false);
    if FADES {
        samples &= samples_in_window(in.numbers.y, in.clip.xy, false);
    }
    if samples == 0u {
        discard;
    }
    return saturate(in.clip.z + tap.along * in.sizes.w);
}
