//! Blobs that owe nothing to the baker or the decimator, so that pictures of them change only with the renderer.

use tempfile::TempDir;
use wsg_runtime::formats::{
    AlphaMode, Blob, BlobBuilder, FarMember, FarSubstitute, Filter, Interpolation, Material, Node, Property,
    RestPose, Sampler, TextureFormat, Track,
};
use wsg_runtime::geometry::{Level, Precision, pack_mesh};
use wsg_runtime::glam::{Affine3A, Vec3};
use wsg_runtime::{Geometry, shapes};

/// A folder that holds `ball.wsg` and `still-life.wsg`.
pub fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("ball.wsg"), ball("ball", [0.8, 0.05, 0.05])).unwrap();
    std::fs::write(folder.path().join("still-life.wsg"), still_life()).unwrap();
    folder
}

fn matte([red, green, blue]: [f32; 3]) -> Material {
    Material { base_color: [red, green, blue, 1.0], metallic: 0.0, roughness: 0.6, ..Default::default() }
}

/// Levels of 1280, 320, 80 and 20 triangles.
fn ball_levels() -> Vec<Level> {
    let level = |(splits, error)| {
        let mut level = Level::new(vec![shapes::icosphere(1.0, splits)]);
        (level.error, level.switch_error) = (error, error * 1.5);
        level
    };
    [(3, 0.0), (2, 0.018), (1, 0.066), (0, 0.21)].map(level).into()
}

fn add_part(builder: &mut BlobBuilder, name: &str, levels: &[Level], material: Material, at: [f32; 3]) {
    let (mut mesh, material) = (pack_mesh(levels, Precision::Exact).unwrap(), builder.add_material(material));
    mesh.levels.iter_mut().for_each(|level| level.primitives[0].material = material.into());
    let mesh = builder.add_mesh(name, mesh).into();
    let parent_from_node = Affine3A::from_translation(Vec3::from(at)).to_cols_array_2d();
    builder.add_node(Node { mesh, parent_from_node, ..Default::default() });
}

/// With a clip, "shrink", that halves it in two seconds.
pub fn ball(name: &str, color: [f32; 3]) -> Vec<u8> {
    let mut builder = BlobBuilder::new();
    add_part(&mut builder, name, &ball_levels(), matte(color), [0.0; 3]);
    builder.add_rig(0, RestPose::default(), None, &[]);
    let (property, interpolation) = (Property::Scale, Interpolation::Linear);
    let values = &[1.0, 1.0, 1.0, 0.5, 0.5, 0.5];
    builder.add_clip("shrink", &[Track { node: 0, property, interpolation, times: &[0.0, 2.0], values }]);
    builder.to_bytes().unwrap()
}

/// A square of 32 triangles, whose level of 2 has no error.
pub fn flat() -> Vec<u8> {
    let mut builder = BlobBuilder::new();
    let levels = [4, 1].map(|quads| Level::new(vec![shapes::plane(2.0, quads)]));
    add_part(&mut builder, "flat", &levels, matte([0.8; 3]), [0.0; 3]);
    builder.to_bytes().unwrap()
}

/// Two balls, for which a cube of 12 triangles and then a square stand in. Level 3 of the whole shows the cube.
pub fn with_far_levels() -> Vec<u8> {
    let (mut builder, mut far) = (BlobBuilder::new(), BlobBuilder::new());
    [-0.1, 0.1]
        .into_iter()
        .for_each(|x| add_part(&mut builder, "ball", &ball_levels(), matte([0.8; 3]), [x, 0.0, 0.0]));
    let proxies = [(shapes::cube(2.2), 0.4), (shapes::plane(2.2, 1), 0.8)].map(|(geometry, error)| {
        let mut level = Level::new(vec![geometry]);
        (level.error, level.switch_error) = (error, error);
        level
    });
    add_part(&mut far, "", &proxies, matte([0.8; 3]), [0.0; 3]);
    builder.set_far(
        Blob::open(far.to_bytes().unwrap()).unwrap(),
        &[0, 1].map(|node| FarMember { node, group: 0 }),
        &[FarSubstitute { model_level: 3, group: 0, far_level: 0 }],
    );
    builder.to_bytes().unwrap()
}

/// Metal, a lamp, glass and a cut-out on a chequered floor.
fn still_life() -> Vec<u8> {
    let mut builder = BlobBuilder::new();
    let (light, dark) = ([230, 230, 230, 255], [150, 160, 180, 0]);
    let chequers = vec![[light, dark, dark, light].concat()];
    let mut floor = matte([0.8; 3]);
    let slot = &mut floor.base_color_texture;
    slot.texture = builder.add_texture("", TextureFormat::Rgba8Srgb, [2, 2], chequers).unwrap().into();
    let sampler = Sampler { mag_filter: Filter::Nearest, min_filter: Filter::Nearest, ..Default::default() };
    (slot.sampler, slot.scale) = (builder.add_sampler(sampler).into(), [2.0; 2]);

    let gold = Material { metallic: 1.0, roughness: 0.2, ..matte([1.0, 0.77, 0.34]) };
    let lamp = Material { emissive: [1.0, 0.4, 0.1], emissive_strength: 12.0, ..matte([0.0; 3]) };
    let glass =
        Material { base_color: [0.1, 0.4, 0.9, 0.45], alpha_mode: AlphaMode::Blend, ..matte([0.0; 3]) };
    let cage = Material { alpha_mode: AlphaMode::Mask, flags: Material::DOUBLE_SIDED, ..floor };
    let single = |geometry: Geometry| [Level::new(vec![geometry])];
    add_part(&mut builder, "floor", &single(shapes::plane(7.0, 1)), floor, [0.0, -1.0, 0.0]);
    add_part(&mut builder, "ball", &ball_levels(), gold, [-1.6, 0.0, 0.0]);
    add_part(&mut builder, "lamp", &single(shapes::sphere(0.3, 24, 12)), lamp, [0.2, 1.2, -2.0]);
    add_part(&mut builder, "glass", &single(shapes::cone(0.8, 2.0, 32)), glass, [0.4, 0.0, 2.0]);
    add_part(&mut builder, "cage", &single(shapes::cube(1.5)), cage, [1.6, -0.2, -0.8]);
    builder.to_bytes().unwrap()
}
