//! The packer, read back through a blob.

use glam::{Vec3, Vec4};
use wsg_formats::{Blob, BlobBuilder, IndexWidth, Primitive, VertexLayout};
use wsg_geometry::{Geometry, Level, Precision, Quantization, pack_mesh, pack_quantized, shapes};

use crate::meshes::{bare, levels, moved};

fn blob(levels: &[Level], precision: Precision) -> Blob<Vec<u8>> {
    let mut builder = BlobBuilder::new();
    builder.add_mesh("mesh", pack_mesh(levels, precision).unwrap());
    let blob = Blob::open(builder.to_bytes().unwrap()).unwrap();
    blob.verify().unwrap();
    blob
}

fn unpack(blob: &Blob<Vec<u8>>, primitive: &Primitive) -> Geometry {
    Geometry::from_vertices(
        &blob.vertices_of(primitive).collect::<Vec<_>>(),
        primitive.attributes,
        blob.indices_of(primitive).collect(),
    )
}

/// One primitive for each exact layout.
fn mixed() -> Vec<Geometry> {
    let (mut textured, mut colored, mut full) =
        (shapes::sphere(1.0, 9, 5), shapes::icosphere(2.0, 1), shapes::torus(3.0, 0.5, 11, 7));
    textured.tangents = None;
    colored.colors = Some(vec![[0.1, 0.2, 0.3, 0.4]; colored.positions.len()]);
    full.uv1 = Some(full.positions.iter().map(|p| [p[0], p[2]]).collect());
    full.tangents.iter_mut().flatten().step_by(2).for_each(|tangent| tangent[3] = -1.0);
    vec![shapes::icosphere(0.5, 1), textured, colored, shapes::cube(7.0), full]
}

#[test]
fn offsets_count_each_primitives_own_stride_and_index_width() {
    let first = Level::new(vec![shapes::icosphere(1.0, 0), shapes::cube(1.0)]);
    let second = Level::new(vec![Geometry::default(), bare(shapes::plane(1.0, 1))]);
    let blob = blob(&[first, second], Precision::Exact);
    let table: Vec<_> = blob
        .primitives()
        .iter()
        .map(|p| (p.first_index, p.index_count, p.base_vertex, p.vertex_count, p.source_primitive))
        .collect();
    // 12 vertices of 24 bytes are 6 of 48; 30 of 48 are 60 of 24.
    assert_eq!(table, [(0, 60, 0, 12, 0), (60, 36, 6, 24, 1), (96, 6, 60, 4, 1)]);
    assert!(blob.primitives().iter().all(|primitive| blob.indices_of(primitive).min() == Some(0)));
}

#[test]
fn primitives_with_different_attributes_come_back_bit_for_bit_at_every_level() {
    let mut chain = vec![Level::new(mixed())];
    chain.extend(levels(&mixed(), &[0.5]));
    let blob = blob(&chain, Precision::Exact);
    let mesh = blob.meshes()[0];
    assert!(
        blob.primitives()
            .iter()
            .map(|primitive| primitive.layout)
            .take(5)
            .eq(VertexLayout::ALL[..5].iter().copied())
    );
    for (level, source) in blob.levels_of(&mesh).iter().zip(&chain) {
        for primitive in blob.primitives_of(level) {
            let unpacked = unpack(&blob, primitive);
            assert_eq!(unpacked, source.primitives[primitive.source_primitive as usize]);
            assert!(
                unpacked
                    .positions
                    .iter()
                    .all(|&p| Vec3::from(p).distance(mesh.bounds.center.into()) <= mesh.bounds.radius)
            );
        }
    }
}

#[test]
fn a_level_over_65536_vertices_has_wide_indices() {
    let source = vec![shapes::icosphere(1.0, 7)];
    let mut chain = levels(&source, &[0.5, 0.25]);
    chain.insert(0, Level::new(source));
    let blob = blob(&chain, Precision::Exact);
    let widths: Vec<_> =
        blob.primitives().iter().map(|primitive| (primitive.vertex_count, primitive.index_width)).collect();
    assert_eq!(widths, [(163_842, IndexWidth::U32), (81_922, IndexWidth::U32), (40_962, IndexWidth::U16)]);
    assert!(unpack(&blob, &blob.primitives()[1]) == chain[1].primitives[0]);
}

#[test]
fn quantized_vertices_take_half_the_room_and_the_error_covers_their_rounding() {
    let source: Vec<Geometry> =
        mixed().into_iter().map(|primitive| moved(primitive, |p| p + 100.0)).collect();
    let chain = [Level::new(source.clone())];
    let (exact, small) = (blob(&chain, Precision::Exact), blob(&chain, Precision::Quantized));
    let error = small.levels_of(&small.meshes()[0])[0].error;
    assert!(error < 2e-4);
    for ((primitive, wide), source) in small.primitives().iter().zip(exact.primitives()).zip(&source) {
        assert!(2 * primitive.layout.stride() <= wide.layout.stride());
        for (got, wanted) in small.vertices_of(primitive).zip(exact.vertices_of(wide)) {
            assert!(Vec3::from(got.position).distance(wanted.position.into()) <= error);
            assert!(Vec3::from(got.normal).abs_diff_eq(wanted.normal.into(), 1e-4));
            let others = |v: wsg_formats::Vertex| {
                [v.tangent, v.color, [v.uv0[0], v.uv0[1], v.uv1[0], v.uv1[1]]].map(Vec4::from)
            };
            assert!(
                others(got).iter().zip(others(wanted)).all(|(got, wanted)| got.abs_diff_eq(wanted, 1e-4))
            );
        }
        assert_eq!(unpack(&small, primitive).indices, source.indices);
    }
}

#[test]
fn rounding_for_compression_keeps_to_its_limits_and_spares_level_zero() {
    let level = Level::new(vec![shapes::sphere(1.0, 131, 67), shapes::cube(1.0)]);
    let levels = [level.clone(), level];
    let mut quantization = Quantization::default();
    quantization.for_compression = true;
    let mut builder = BlobBuilder::new();
    builder.add_mesh("", pack_quantized(&levels, quantization).unwrap());
    let (coarse, fine) =
        (Blob::open(builder.to_bytes().unwrap()).unwrap(), blob(&levels, Precision::Quantized));
    let largest_changes = |primitive: usize| {
        let pairs = coarse
            .vertices_of(&coarse.primitives()[primitive])
            .zip(fine.vertices_of(&fine.primitives()[primitive]));
        pairs.fold(Vec3::ZERO, |largest, (got, wanted)| {
            assert_eq!((got.position, got.tangent[3]), (wanted.position, wanted.tangent[3]));
            let degrees =
                |a: &[f32], b: &[f32]| Vec3::from_slice(a).distance(Vec3::from_slice(b)).to_degrees();
            let uv = (got.uv0[0] - wanted.uv0[0]).abs().max((got.uv0[1] - wanted.uv0[1]).abs());
            largest.max(Vec3::new(
                degrees(&got.normal, &wanted.normal),
                degrees(&got.tangent, &wanted.tangent),
                uv * 4096.0,
            ))
        })
    };
    let [source, generated] = [0, 2].map(largest_changes);
    assert!(source.x == 0.0 && (0.1..0.81).contains(&source.y) && source.z == 0.0, "{source}");
    assert!(
        generated.cmpgt(Vec3::splat(0.1)).all() && generated.cmple(Vec3::new(0.6, 0.81, 1.0)).all(),
        "{generated}"
    );
    assert_eq!(largest_changes(3), Vec3::ZERO, "the axes, and the ends of a range, stay exact");
}
