//! Squares in every vertex layout, in pictures whose every pixel is known.

use wsg_geometry::{Geometry, Level, Precision, pack_mesh};
use wsg_runtime::formats::{
    Attribute, Blob, BlobBuilder, Material, Node, PackedMesh, TextureFormat, TextureSlot, VertexLayout,
};
use wsg_runtime::glam::{Affine3A, Vec3};
use wsg_runtime::{Camera, Gpu, Image, Projection};

use crate::painter::Painter;

/// It and the tangent point away from +Z, so that they lie in the folded half of the octahedron.
const NORMAL: Vec3 = Vec3::new(0.6, 0.64, -0.48);
const TANGENT: Vec3 = Vec3::new(-0.8, 0.48, -0.36);
const VERTEX_COLOR: Vec3 = Vec3::new(1.0, 0.5, 0.25);
/// The maps' two columns. A map is read at u = 2.25 for the first, and at u = -1.25 for the second.
const COLOR_MAP: [[u8; 4]; 2] = [[255, 255, 255, 255], [128, 255, 192, 255]];
const OCCLUSION_MAP: [[u8; 4]; 2] = [[64, 0, 0, 255], [255, 0, 0, 255]];
const NORMAL_MAP: [[u8; 4]; 2] = [[96, 40, 0, 255]; 2];

/// A square of side 2 around (3, 1), with the attributes of `layout`.
fn square(layout: VertexLayout) -> Geometry {
    let has = |attribute| layout.attributes().contains(attribute);
    let positions = vec![[2.0, 0.0, 0.0], [4.0, 0.0, 0.0], [4.0, 2.0, 0.0], [2.0, 2.0, 0.0]];
    let uvs = |u: f32| positions.iter().map(|position| [u, position[1]]).collect();
    let (uv0, uv1) = (has(Attribute::Uv0).then(|| uvs(-1.25)), has(Attribute::Uv1).then(|| uvs(2.25)));
    let mut square = Geometry::new(positions, vec![0, 1, 2, 0, 2, 3]);
    (square.normals, square.uv0, square.uv1) = (Some(vec![NORMAL.into(); 4]), uv0, uv1);
    square.tangents = has(Attribute::Tangent).then(|| vec![TANGENT.extend(-1.0).into(); 4]);
    square.colors = has(Attribute::Color).then(|| vec![VERTEX_COLOR.extend(1.0).into(); 4]);
    square
}

/// A material with a map for each attribute of `layout` that can read one.
fn add_material(builder: &mut BlobBuilder, layout: VertexLayout) -> u32 {
    let mut map = |attribute, uv_set, texels: [[u8; 4]; 2]| {
        let texture = builder.add_texture("", TextureFormat::Rgba8, [2, 1], vec![texels.concat()]).unwrap();
        let texture = layout.attributes().contains(attribute).then_some(texture).into();
        TextureSlot { texture, uv_set, ..TextureSlot::default() }
    };
    let material = Material {
        base_color_texture: map(Attribute::Uv0, 0, COLOR_MAP),
        normal_texture: map(Attribute::Tangent, 0, NORMAL_MAP),
        occlusion_texture: map(Attribute::Uv1, 1, OCCLUSION_MAP),
        ..Material::default()
    };
    builder.add_material(material)
}

/// What `shading.wgsl` should make of a [`square`], in linear light.
fn expected_color(layout: VertexLayout) -> Vec3 {
    let has = |attribute| layout.attributes().contains(attribute);
    let shares = |[r, g, b, _]: [u8; 4]| Vec3::new(r.into(), g.into(), b.into()) / 255.0;
    let xy = shares(NORMAL_MAP[1]).truncate() * 2.0 - 1.0;
    let mapped = TANGENT * xy.x - NORMAL.cross(TANGENT) * xy.y + NORMAL * (1.0 - xy.length_squared()).sqrt();
    let normal = if has(Attribute::Tangent) { mapped } else { NORMAL };
    let occlusion = if has(Attribute::Uv1) { shares(OCCLUSION_MAP[0]).x } else { 1.0 };
    let sunlight = 0.7 * normal.dot(Vec3::new(0.36, 0.48, 0.8));
    assert!(sunlight > 0.05, "the normal must show");
    let of_map = if has(Attribute::Uv0) { shares(COLOR_MAP[1]) } else { Vec3::ONE };
    of_map * if has(Attribute::Color) { VERTEX_COLOR } else { Vec3::ONE } * (sunlight + 0.3 * occlusion)
}

fn add_instance(builder: &mut BlobBuilder, mesh: PackedMesh, transform: Affine3A) {
    let mesh = builder.add_mesh("", mesh).into();
    let parent = builder.add_node(Node { parent_from_node: transform.to_cols_array_2d(), ..Node::default() });
    builder.add_node(Node { parent: parent.into(), mesh, ..Node::default() });
}

/// Looks down -Z, with the origin at the bottom left and one pixel for each `1 / scale` units.
fn picture(builder: &BlobBuilder, size: [u32; 2], scale: f32) -> Image {
    let mut painter = Painter::new(&Gpu::headless().unwrap());
    let model = painter.upload(&Blob::open(builder.to_bytes().unwrap()).unwrap()).unwrap();
    let [width, height] = size.map(|side| side as f32 / scale);
    let mut camera =
        Camera::default().with_projection(Projection::Orthographic { height, near: 0.0, far: 10.0 });
    camera.eye = Vec3::new(width / 2.0, height / 2.0, 5.0);
    painter.picture(&model, &camera, size).unwrap()
}

fn linear_pixels(image: &Image) -> impl Iterator<Item = Vec3> {
    let linear = |byte: u8| match f32::from(byte) / 255.0 {
        value @ ..0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    };
    image.rgba.chunks(4).map(move |pixel| Vec3::new(linear(pixel[0]), linear(pixel[1]), linear(pixel[2])))
}

#[test]
fn every_layout_is_decoded() {
    let mut builder = BlobBuilder::new();
    for (column, &layout) in VertexLayout::ALL.iter().enumerate() {
        let precision = if layout.is_quantized() { Precision::Quantized } else { Precision::Exact };
        let mut mesh = pack_mesh(&[Level::new(vec![square(layout)])], precision).unwrap();
        let primitive = &mut mesh.levels[0].primitives[0];
        assert_eq!(primitive.layout, layout);
        primitive.material = add_material(&mut builder, layout).into();
        add_instance(
            &mut builder,
            mesh,
            Affine3A::from_translation(Vec3::new(4.0 * column as f32, 1.0, 0.0)),
        );
    }
    // Each layout has a cell of 16x16 pixels. Its square fills the middle rows of the right half.
    let width = 16 * VertexLayout::ALL.len();
    for (index, shown) in linear_pixels(&picture(&builder, [width as u32, 16], 4.0)).enumerate() {
        let (x, y) = (index % width, index / width);
        let layout = VertexLayout::ALL[x / 16];
        let expected = if x % 16 >= 8 && (4..12).contains(&y) { expected_color(layout) } else { Vec3::ZERO };
        assert!(shown.abs_diff_eq(expected, 0.008), "{layout:?} at {x}, {y}: {shown} is not {expected}");
    }
}

#[test]
fn a_mirrored_instance_is_drawn_at_the_level_that_its_size_calls_for() {
    let (whole, mut half) = (square(VertexLayout::Plain), square(VertexLayout::Plain));
    half.indices.truncate(3);
    let mut levels = [Level::new(vec![whole]), Level::new(vec![half])];
    levels[1].switch_error = 0.1;
    let mut builder = BlobBuilder::new();
    let mirror = Affine3A::from_translation(Vec3::X * 4.0) * Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0));
    add_instance(&mut builder, pack_mesh(&levels, Precision::Exact).unwrap(), mirror);
    let covered =
        |scale| linear_pixels(&picture(&builder, [32, 32], scale)).filter(|it| *it != Vec3::ZERO).count();
    // The switch error is 1.6 pixels in the first, and 0.8 in the second, whose diagonal may go to either side.
    assert_eq!(covered(16.0), 32 * 32);
    assert!([120, 136].contains(&covered(8.0)));
}
