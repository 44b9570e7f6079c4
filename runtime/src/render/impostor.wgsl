// Impostors: a card that faces the viewer, through which each pixel's ray is followed into frames of an atlas.
// `docs/format.md` has the recipe, and says what impostor space is.

// A corner of the card.
struct Card {
    position: vec3f,
    // In impostor space: the corner; the way from it to the viewer, as long as it is in the world; and the unit
    // direction from the centre to the viewer.
    point: vec3f,
    ray: vec3f,
    direction: vec3f,
    center: vec3f,
    // The width of a pixel in impostor space.
    footprint: f32,
    // The width in the world of a pixel or a texel, whichever is larger.
    grain: f32,
    // Along a side of the atlas.
    frames: f32,
}

// Right, up, and the unit `direction` toward the viewer.
fn axes_toward(direction: vec3f) -> mat3x3f {
    let level = vec3f(direction.z, 0.0, -direction.x);
    let right = select(unit_or_zero(level), vec3f(1.0, 0.0, 0.0), dot(level, level) < 1e-12);
    return mat3x3f(right, cross(direction, right), direction);
}

// `viewer` is as `frame.viewer`. A pixel is `pixel.x + pixel.y * distance` wide in the world.
//
// The primitive's record holds the ellipsoid's centre and the frames along a side, then its radii and the texels along a
// frame, and then the centre and the half size of the members' box in impostor space.
fn card_of(stored: Stored, viewer: vec4f, pixel: vec2f, is_multisampled: bool) -> Card {
    let item = listed_item(stored);
    let record = primitive_of(stored, item);
    let rows = about_eye(instances[slot_of(item & ITEM_MASK)].world_from_mesh, frame.eye);
    let center = vec4f(record.position_offset.xyz, 1.0) * rows;
    let radii = record.position_scale.xyz;
    // Brought to about unit size, so that the products below neither vanish nor overflow.
    let size = dot(abs(rows[0].xyz) + abs(rows[1].xyz) + abs(rows[2].xyz), radii);
    let shape = transpose(mat3x3f(rows[0].xyz * radii, rows[1].xyz * radii, rows[2].xyz * radii)) * (1.0 / size);
    let cofactors = mat3x3f(cross(shape[1], shape[2]), cross(shape[2], shape[0]), cross(shape[0], shape[1]));
    let to_viewer = viewer.xyz - center * viewer.w;
    let ray = to_viewer * cofactors / (dot(shape[0], cofactors[0]) * size);
    let axes = axes_toward(normalize(ray));

    let pixel_width = pixel.x + pixel.y * length(to_viewer);
    let area = abs(dot(cross(shape * axes[0], shape * axes[1]), normalize(to_viewer)));
    let footprint = pixel_width / (size * sqrt(max(area, 1e-12)));
    let blur = max(footprint, 2.0 / record.position_scale.w);
    // The card ends where the sphere does in perspective, or where the box does with room for filtering.
    let nearness = min(viewer.w / length(ray), 0.9);
    let sphere_half = inverseSqrt(1.0 - nearness * nearness);
    let corner = select(vec2f(-1.0, 1.0), vec2f(1.0, -1.0), stored.uv0 > vec2f(0.5));
    let box_half = vec2f(dot(abs(axes[0]), record.uv_scale.xyz), dot(abs(axes[1]), record.uv_scale.xyz));
    let box_corner = (record.uv_offset.xyz * axes).xy + corner * (box_half + blur * select(1.0, 2.0, GLOWS) + nearness / (1.0 - nearness));
    // A pixel whose centre is covered needs all its samples.
    let margin = select(0.0, 0.4 * min(footprint, 2.0), is_multisampled);
    let point = axes * vec3f(clamp(box_corner, vec2f(-sphere_half), vec2f(sphere_half)) + corner * margin, 0.0);
    let position = center + shape * point * size;
    let grain = pixel_width * blur / footprint;
    return Card(position, point, ray - point * viewer.w, axes[2], center, footprint, grain, record.position_offset.w);
}

fn card_for_camera(stored: Stored, enlargement: f32) -> Card {
    let pixel = vec2f(1.0 - frame.viewer.w, frame.viewer.w) / (frame.focal_px * enlargement);
    return card_of(stored, frame.viewer, pixel, has(MULTISAMPLED));
}

// `Impostor::frames_toward`: the column, the row and the weight of each of three frames.
fn frames_toward(direction: vec3f, frames: f32) -> mat3x3f {
    let last = frames - 1.0;
    let on_octahedron = direction.xz / dot(abs(direction), vec3f(1.0));
    let position = (select(on_octahedron, folded(on_octahedron, 1.0), direction.y < 0.0) + 1.0) * last / 2.0;
    let cell = clamp(floor(position), vec2f(0.0), vec2f(last - 1.0));
    let middle = 2.0 * cell + 1.0 - last;
    let flip = f32(middle.x * middle.y > 0.0);
    let columns = cell.x + vec2f(flip, 1.0 - flip);
    let share = vec2f(abs(flip - (position.x - cell.x)), position.y - cell.y);
    let corner = select(vec2f(columns.x, cell.y + 1.0), vec2f(columns.y, cell.y), share.x > share.y);
    return mat3x3f(
        vec3f(columns.x, cell.y, 1.0 - max(share.x, share.y)),
        vec3f(corner, abs(share.x - share.y)),
        vec3f(columns.y, cell.y + 1.0, min(share.x, share.y)),
    );
}

// The one of three frames that has the most weight, with all of it.
fn nearest_of(chosen: mat3x3f) -> vec3f {
    let nearer = select(chosen[0], chosen[1], chosen[1].z > chosen[0].z);
    return vec3f(select(nearer, chosen[2], chosen[2].z > nearer.z).xy, 1.0);
}

// Between the lower half of an octahedron and the corners of its square.
fn folded(point: vec2f, radius: f32) -> vec2f {
    return (radius - abs(point.yx)) * select(vec2f(1.0), vec2f(-1.0), point < vec2f(0.0));
}

// A frame's direction and its weight. It is worked out in whole numbers, so that the poles are exact.
fn frame_direction(chosen: vec3f, frames: f32) -> vec4f {
    let point = 2.0 * chosen.xy - (frames - 1.0);
    let y = frames - 1.0 - abs(point.x) - abs(point.y);
    let across = select(point, folded(point, frames - 1.0), y < 0.0);
    return vec4f(normalize(vec3f(across.x, y, across.y)), chosen.z);
}

fn cell_of(chosen: vec3f) -> u32 {
    return u32(chosen.x) | (u32(chosen.y) << 8u);
}

// The base-2 logarithm of a pixel's width in the atlas, the frames along a side, and a frame's half size in the atlas.
fn atlas_of(card: Card) -> vec3f {
    return vec3f(log2(card.footprint * 0.5 / card.frames), card.frames, 0.5 / card.frames);
}

// The fragment's `atlas_of` its card.
var<private> atlas: vec3f;

// Where a ray meets the surface in one frame.
struct Tap {
    // Of the frame, in the atlas.
    center: vec2f,
    // From -1 to 1 inside the frame.
    point: vec2f,
    // How far the ray goes across the frame for a unit of height, and its height at `point`.
    slope: vec2f,
    height: f32,
    // From the card toward the viewer, in lengths of the ray; and how much of that a unit of height makes.
    along: f32,
    per_height: f32,
}

fn is_inside(tap: Tap) -> bool {
    return all(abs(tap.point) <= vec2f(1.0));
}

// A `mip` of a slot's texture, and how far from a frame's centre a read of it stays half a texel inside.
fn detail_at(slot: u32, mip: f32) -> vec2f {
    let sizes = bound.uv_rows[slot][0];
    let present = clamp(mip, 0.0, sizes.y);
    return vec2f(present, max(1.0 - exp2(ceil(present) - sizes.x) * atlas.y, 0.0));
}

// The mip of a slot's texture whose texels are as wide as a pixel.
fn mip_of(slot: u32) -> f32 {
    return bound.uv_rows[slot][0].x + atlas.x;
}

fn detail_of(slot: u32) -> vec2f {
    return detail_at(slot, mip_of(slot) + FAR_MIP_BIAS);
}

fn read(map: texture_2d<f32>, filtering: sampler, detail: vec2f, tap: Tap) -> vec4f {
    let inside = clamp(tap.point, vec2f(-detail.y), vec2f(detail.y));
    return textureSampleLevel(map, filtering, tap.center + inside * vec2f(atlas.z, -atlas.z), detail.x);
}

fn follow(point: vec3f, ray: vec3f, direction: vec3f, cell: u32, stages: u32) -> Tap {
    let axes = axes_toward(direction);
    let origin = point * axes;
    let toward = ray * axes;
    let per_height = 1.0 / max(toward.z, 0.05 * (abs(toward.x) + abs(toward.y)));
    let slope = toward.xy * per_height;
    let at_zero = origin.xy - slope * origin.z;
    let detail = detail_of(2u);
    var tap = Tap((2.0 * vec2f(vec2u(cell, cell >> 8u) & vec2u(255u)) + 1.0) * atlas.z, at_zero, slope, 0.0, 0.0, per_height);
    for (var stage = 0u; stage < stages; stage++) {
        tap.height = read(normal_map, normal_sampler, detail, tap).a * 2.0 - 1.0;
        tap.point = at_zero + slope * tap.height;
    }
    tap.along = (tap.height - origin.z) * per_height;
    return tap;
}

// It falls as the ray misses the `height` that the frame has at the tap, in texels of the first mip.
fn trust_in(tap: Tap, height: f32) -> f32 {
    let slip = tap.slope * ((height - tap.height) * exp2(bound.uv_rows[2][0].x) * atlas.z);
    return select(1.0, 1.0 / (1.0 + 0.5 * dot(slip, slip)), is_inside(tap));
}
