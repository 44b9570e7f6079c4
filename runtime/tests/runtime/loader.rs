//! The stand-alone loader, and blobs of every kind through the renderer.

use wsg_runtime::formats::{self, Blob, BlobBuilder, Texture, TextureFormat, VertexLayout};
use wsg_runtime::geometry::Precision;
use wsg_runtime::prelude::*;
use wsg_runtime::{loader, wgpu};

use crate::support::*;

/// Five tori side by side in one mesh, each with another set of attributes.
fn every_layout(precision: Precision) -> formats::PackedMesh {
    let primitive = |index: usize| {
        let mut torus = shapes::torus(0.3, 0.12, 24, 12);
        torus.positions.iter_mut().for_each(|position| position[0] += index as f32 - 2.0);
        let scaled =
            torus.uv0.take().map(|uvs| uvs.iter().map(|uv| uv.map(|it| it * index as f32 - 1.0)).collect());
        let count = torus.positions.len();
        torus.uv0 = scaled.clone().filter(|_| [1, 3, 4].contains(&index));
        torus.uv1 = scaled.filter(|_| index == 4);
        torus.colors = [2, 4].contains(&index).then(|| vec![[0.9, 0.5, 0.1, 1.0]; count]);
        torus.tangents = (index >= 3).then(|| vec![[0.6, 0.0, -0.8, -1.0]; count]);
        torus
    };
    packed((0..5).map(primitive).collect(), precision)
}

/// `mesh` with a material whose textures are seeded noise; any bytes are valid blocks.
fn textured(mut mesh: formats::PackedMesh, color: TextureFormat, normal: TextureFormat) -> Blob<Vec<u8>> {
    let (mut builder, mut random) = (BlobBuilder::new(), fastrand::Rng::with_seed(3));
    let mut texture = |format| {
        let shape =
            Texture { name: Default::default(), format, width: 12, height: 4, mip_count: 4, offset: 0 };
        // Every block's first byte is odd or 0x40, which are valid BC7 modes.
        let mut byte = |at: usize| if at.is_multiple_of(32) { 0x40 } else { random.u8(64..192) | 1 };
        let mips = shape.mips().map(|mip| (0..mip.range.len()).map(&mut byte).collect()).collect();
        builder.add_texture("noise", format, [12, 4], mips).unwrap().into()
    };
    let mut material = formats::Material { metallic: 0.0, ..Default::default() };
    (material.base_color_texture.texture, material.normal_texture.texture) =
        (texture(color), texture(normal));
    let material = builder.add_material(material).into();
    mesh.levels[0].primitives.iter_mut().for_each(|primitive| primitive.material = material);
    builder.add_mesh("tori", mesh);
    finish(&builder)
}

fn picture(mut rig: Rig, blob: &Blob<Vec<u8>>) -> wsg_runtime::Image {
    let model = rig.scene.load_blob(blob).unwrap();
    rig.scene.spawn_model(model, Affine3A::IDENTITY).unwrap();
    rig.size = [400, 100];
    rig.look([0.0, 1.2, 1.2], Vec3::ZERO);
    rig.render()
}

#[test]
fn sections_are_copied_as_they_are_and_ranges_point_into_them() {
    let gpu = Gpu::headless().unwrap();
    let mut buffers = loader::MeshBuffers::new(&gpu);
    let blobs = [ball_chain(), every_layout(Precision::Quantized), every_layout(Precision::Exact)]
        .map(|it| blob_of([it]));
    // The buffers grow on the way, and must keep what they held.
    let loaded = blobs.each_ref().map(|blob| buffers.upload(blob).unwrap());
    let [vertices, indices]: [Vec<u8>; 2] = [buffers.vertex_buffer(), buffers.index_buffer()]
        .map(|it| gpu.read_buffer(it, 0..it.size()).unwrap());
    for (blob, loaded) in blobs.iter().zip(&loaded) {
        assert_eq!(loaded.meshes[0].bounds, blob.meshes()[0].bounds);
        assert_eq!(loaded.allocation.vertex_bytes().count(), blob.vertex_bytes().len());
        let uploaded = loaded.meshes[0].levels.iter().flat_map(|level| &level.primitives);
        for (uploaded, stored) in uploaded.zip(blob.primitives()) {
            assert_eq!(vertices[uploaded.vertex_range()], blob.vertex_bytes()[stored.vertex_range()]);
            assert_eq!(indices[uploaded.index_range()], blob.index_bytes()[stored.index_range()]);
        }
    }
    for &layout in VertexLayout::ALL {
        let last = *loader::vertex_attributes(layout).last().unwrap();
        assert_eq!(last.offset + last.format.size(), layout.stride() as u64);
    }
}

#[test]
fn a_section_of_many_pieces_arrives_whole() {
    let gpu = Gpu::headless().unwrap();
    let vertices: Vec<u8> = bytemuck::cast_slice(&(0..11_000_004_u32).collect::<Vec<_>>()).to_vec();
    let mut mesh = packed(vec![shapes::icosphere(1.0, 0)], Precision::Exact);
    mesh.levels[0].primitives[0].vertices = vertices.clone();
    let (blob, mut buffers) = (blob_of([mesh]), loader::MeshBuffers::new(&gpu));
    let mut range = 0..0;
    let heap =
        allocation_counter::measure(|| range = buffers.upload(&blob).unwrap().allocation.vertex_bytes());
    assert!(heap.bytes_max < 1 << 20, "{heap:?}");
    assert!(gpu.read_buffer::<u8>(buffers.vertex_buffer(), range).unwrap() == vertices);
}

#[test]
fn quantized_layouts_look_like_the_exact_ones() {
    let blobs = [Precision::Exact, Precision::Quantized]
        .map(|precision| textured(every_layout(precision), TextureFormat::Rgba8Srgb, TextureFormat::Rgba8));
    let mut layouts: Vec<_> =
        blobs.iter().flat_map(Blob::primitives).map(|primitive| primitive.layout).collect();
    layouts.sort();
    assert_eq!(layouts, VertexLayout::ALL);
    let [exact, quantized] = blobs.map(|blob| picture(Rig::new(), &blob));
    assert!(covered(&exact) > 6000);
    assert!(differing(&exact, &quantized, 3) < 30, "{}", differing(&exact, &quantized, 3));
}

#[test]
fn compressed_textures_are_expanded_on_a_device_without_them() {
    let blob = textured(every_layout(Precision::Exact), TextureFormat::Bc7Srgb, TextureFormat::Bc5);
    let rigs =
        [Rig::new(), Rig::limited(|it| it.required_features.remove(wgpu::Features::TEXTURE_COMPRESSION_BC))];
    let formats = rigs
        .each_ref()
        .map(|rig| loader::upload_texture(&rig.gpu, &blob, &blob.textures()[0]).unwrap().format());
    assert_eq!(formats, [wgpu::TextureFormat::Bc7RgbaUnormSrgb, wgpu::TextureFormat::Rgba8UnormSrgb]);
    let [compressed, expanded] = rigs.map(|rig| picture(rig, &blob));
    assert!(covered(&compressed) > 6000);
    // Decoders may round BC5 differently, which shows where a normal lies almost flat.
    assert!(differing(&compressed, &expanded, 4) < 5 && differing(&compressed, &expanded, 16) == 0);
}

#[test]
fn files_that_are_no_blobs_are_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let blob = blob_of([ball_chain()]);
    for (name, bytes) in [("empty", &[][..]), ("text", b"hello, world"), ("cut", &blob.bytes()[..1000])] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    std::fs::create_dir(folder.path().join("folder")).unwrap();
    let causes = [
        ("empty", "truncated"),
        ("text", "not a .wsg"),
        ("cut", "truncated"),
        ("folder", "regular"),
        ("gone", ""),
    ];
    for (name, cause) in causes {
        let message = loader::open(folder.path().join(name)).unwrap_err().to_string();
        assert!(message.contains(&format!("{name}: ")) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_texture_that_lies_outside_its_blob_is_a_typed_error() {
    let other = textured(ball_chain(), TextureFormat::Bc7Srgb, TextureFormat::Bc5);
    let refused = loader::upload_texture(&Gpu::headless().unwrap(), &blob_of([]), &other.textures()[0]);
    assert!(matches!(refused, Err(Error::OutOfRange("texture's offset or size"))));
}

#[test]
fn a_mapped_blob_outlives_its_file_being_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let (path, sibling) = (folder.path().join("a.wsg"), folder.path().join("b.wsg"));
    std::fs::write(&path, blob_of([ball_chain()]).bytes()).unwrap();
    let mapped = loader::open(&path).unwrap();
    std::fs::write(&sibling, blob_of([]).bytes()).unwrap();
    std::fs::rename(&sibling, &path).unwrap();
    mapped.verify().unwrap();
    let mut rig = Rig::new();
    rig.scene.load_blob(&mapped).unwrap();
    rig.scene.spawn("mesh0", Affine3A::IDENTITY).unwrap();
    assert!(covered(&rig.render()) > 1000);
}

#[test]
fn a_damaged_blob_is_refused_or_drawn() {
    let blob = textured(every_layout(Precision::Quantized), TextureFormat::Bc7Srgb, TextureFormat::Bc5);
    let mut rig =
        Rig::limited(|it| it.required_features.remove(wgpu::Features::TEXTURE_COMPRESSION_BC)).with_shadows();
    rig.size = [32, 32];
    let mut drawn = 0;
    for damaged in damaged_copies(&blob, 600) {
        let model = rig.scene.load_blob(&damaged).unwrap();
        if rig.scene.spawn_model(model, Affine3A::IDENTITY).is_ok() {
            rig.render();
            drawn += 1;
        }
        rig.scene.unload(model).unwrap();
    }
    assert!(drawn > 200, "{drawn}");
}

#[test]
fn a_thousand_loads_and_unloads_leave_the_buffers_no_larger() {
    let mut rig = Rig::new();
    let blobs = [
        blob_of([ball_chain()]),
        textured(every_layout(Precision::Exact), TextureFormat::Bc7, TextureFormat::Bc5),
    ];
    let mut live = std::collections::VecDeque::new();
    let mut cycle = |rig: &mut Rig, count| {
        for round in 0..count {
            live.push_back(rig.scene.load_blob(&blobs[round % 2]).unwrap());
            rig.scene.spawn_model(live[live.len() - 1], Affine3A::IDENTITY).unwrap();
            if live.len() > 3 {
                rig.scene.unload(live.pop_front().unwrap()).unwrap();
            }
            if round % 50 == 9 || round + 1 == count {
                rig.render();
            }
        }
        rig.allocations()
    };
    let settled = cycle(&mut rig, 20);
    assert_eq!(cycle(&mut rig, 1000), settled);
}
