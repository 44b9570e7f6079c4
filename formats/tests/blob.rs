//! Writing a blob, and reading it whole, damaged, or from a later writer.

use wsg_formats::*;
use xxhash_rust::xxh3::xxh3_64;

const TRACK: Track = Track {
    node: 1,
    property: Property::Translation,
    interpolation: Interpolation::Linear,
    times: &[1.0, 3.0],
    values: &[0.0, 0.0, 0.0, 4.0, 8.0, 0.0],
};

fn triangle(indices: [u16; 3]) -> PackedMesh {
    let vertices = (0..18).flat_map(|value| (value as f32).to_le_bytes()).collect();
    let mut level = PackedLevel::default();
    level.primitives = vec![PackedPrimitive::new(
        VertexLayout::Plain,
        vertices,
        IndexWidth::U16,
        bytemuck::bytes_of(&indices).to_vec(),
    )];
    let mut mesh = PackedMesh::default();
    mesh.levels = vec![level];
    mesh
}

const RUN: Cluster = Cluster { triangle_count: 1, source: ClusterSource::LevelZero { first_triangle: 0 } };

/// The part of a page that has one triangle, which replaces `finer_group`.
fn replacement(finer_group: u32) -> PagePart {
    let clusters = vec![Cluster { triangle_count: 1, source: ClusterSource::Simplified { finer_group } }];
    PagePart { primitive: 0, clusters, vertices: vec![7; 72], indices: vec![2, 1, 0] }
}

fn page(parts: &[PagePart]) -> Result<PackedPage, PageFault> {
    PackedPage::new(&triangle([2, 0, 1]).levels[0], parts)
}

/// A root that replaces a group with the one triangle of level 0.
fn clustered(change: impl FnOnce(&mut Vec<PackedClusterGroup>)) -> PackedMesh {
    let mut mesh = triangle([2, 0, 1]);
    let parts = [replacement(1), PagePart { clusters: vec![RUN], ..PagePart::default() }];
    mesh.clusters = parts.map(|part| PackedClusterGroup::new(page(&[part]).unwrap())).into();
    mesh.clusters[1].parents = vec![0];
    change(&mut mesh.clusters);
    mesh
}

/// One of everything.
fn builder() -> BlobBuilder {
    let mut builder = BlobBuilder::new();
    let texture =
        builder.add_texture("tile", TextureFormat::Rgba8Srgb, [2, 1], vec![vec![1; 8], vec![2; 4]]).unwrap();
    let slot = TextureSlot {
        texture: texture.into(),
        sampler: builder.add_sampler(Sampler::default()).into(),
        ..TextureSlot::default()
    };
    let name = builder.add_name("paint");
    let mut mesh = triangle([0, 1, 2]);
    mesh.morph_targets = vec![PackedMorphTarget::default()];
    mesh.joint_bounds = vec![JointBounds { center: [0.0; 3], radius: 1.0 }];
    let primitive = &mut mesh.levels[0].primitives[0];
    primitive.material =
        builder.add_material(Material { name, base_color_texture: slot, ..Material::default() }).into();
    primitive.deformation.influences = vec![Influence { joints: [0; 4], weights: [1.0, 0.0, 0.0, 0.0] }; 3];
    primitive.deformation.morph_offsets = vec![0.5; 9];
    let mesh = builder.add_mesh("hüll", mesh);
    builder.add_mesh("", clustered(|_| {}));
    let root = builder.add_node(Node { mesh: mesh.into(), ..Node::default() });
    let bone = builder.add_node(Node { parent: root.into(), ..Node::default() });
    builder.add_scene("stage", &[root]);
    let skin =
        builder.add_skin("body", &[Joint { node: bone, joint_from_mesh: Node::default().parent_from_node }]);
    builder.add_rig(root, RestPose::default(), Some(skin), &[0.25]);
    builder.add_rig(bone, RestPose::default(), None, &[]);
    builder.add_clip("walk", &[TRACK]);
    let name = builder.add_name("torch");
    builder.add_light(Light { node: bone, name, kind: LightKind::Spot, range: 9.0, ..Light::default() });
    builder.add_clearcoat(Clearcoat { factor: 0.5, roughness_texture: slot, ..Clearcoat::default() });
    builder.set_far(far_blob(|_| {}), &[MEMBER], &[SUBSTITUTE]);
    builder
}

const MEMBER: FarMember = FarMember { node: 0, group: 0 };
const SUBSTITUTE: FarSubstitute = FarSubstitute { model_level: 1, group: 0, far_level: 0 };
const IMPOSTOR: Impostor = Impostor { material: 0, frames: 9, center: [0.0; 3], radii: [1.0; 3] };

/// One group with a proxy and an impostor.
fn far_blob(change: impl FnOnce(&mut BlobBuilder)) -> Blob<Vec<u8>> {
    let mut far = BlobBuilder::new();
    let texture = far.add_texture("", TextureFormat::Rgba8, [1, 1], vec![vec![1; 4]]).unwrap();
    let slot = TextureSlot { texture: texture.into(), ..TextureSlot::default() };
    let mut mesh = triangle([0, 1, 2]);
    mesh.levels.push(mesh.levels[0].clone());
    mesh.levels[1].primitives[0].material = far
        .add_material(Material { base_color_texture: slot, normal_texture: slot, ..Material::default() })
        .into();
    far.add_impostor(IMPOSTOR);
    let mesh = far.add_mesh("", mesh).into();
    far.add_node(Node { mesh, ..Node::default() });
    change(&mut far);
    Blob::open(far.to_bytes().unwrap()).unwrap()
}

struct Section {
    tag: [u8; 4],
    flags: u16,
    record_size: u16,
    bytes: Vec<u8>,
}

/// Takes a blob apart and puts it together again with valid checksums, from the specification alone.
fn rewritten(change: impl FnOnce(&mut Vec<Section>)) -> Vec<u8> {
    let blob = builder().to_bytes().unwrap();
    let number = |at: usize, size: usize| {
        blob[at..at + size].iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
    };
    let section = |at: usize| Section {
        tag: blob[at..at + 4].try_into().unwrap(),
        flags: number(at + 4, 2) as u16,
        record_size: number(at + 6, 2) as u16,
        bytes: blob[number(at + 8, 8)..][..number(at + 16, 8)].to_vec(),
    };
    let mut sections: Vec<Section> = (0..number(12, 4)).map(|index| section(32 + 32 * index)).collect();
    change(&mut sections);

    let (mut table, mut body, start) = (Vec::new(), Vec::new(), 32 + 32 * sections.len());
    for Section { tag, flags, record_size, bytes } in &sections {
        let offset = body.len();
        body.extend(bytes);
        body.resize(body.len().next_multiple_of(16), 0);
        table.extend(tag.iter().copied().chain(flags.to_le_bytes()).chain(record_size.to_le_bytes()));
        table.extend(
            [(start + offset) as u64, bytes.len() as u64, xxh3_64(&body[offset..])]
                .into_iter()
                .flat_map(u64::to_le_bytes),
        );
    }
    let header =
        [&blob[..12], &(sections.len() as u32).to_le_bytes(), &((start + body.len()) as u64).to_le_bytes()]
            .concat();
    [&header[..], &xxh3_64(&[&header[..], &table].concat()).to_le_bytes(), &table, &body].concat()
}

/// Follows every reference.
fn read_all(blob: &Blob<&[u8]>) -> usize {
    let mut sum =
        blob.textures().iter().flat_map(Texture::mips).map(|mip| blob.texel_bytes()[mip.range].len()).sum();
    for (index, mesh) in blob.meshes().iter().enumerate() {
        let primitives = blob.levels_of(mesh).iter().flat_map(|level| blob.primitives_of(level));
        sum += blob.name(mesh.name).len()
            + primitives.map(|p| blob.vertices_of(p).count() + blob.indices_of(p).count()).sum::<usize>();
        for (group, record) in blob.cluster_groups(index).iter().enumerate() {
            sum +=
                blob.parents_of(record).len() + blob.read_page(index, group).map_or(0, |parts| parts.len());
        }
        sum += blob
            .mesh_deformation(index)
            .map_or(0, |mesh| blob.morph_targets_of(mesh).len() + blob.joint_bounds_of(mesh).len());
    }
    sum += blob
        .primitive_deformation(0)
        .map_or(0, |p| blob.influences_of(p).len() + blob.morph_offsets_of(p).len());
    sum += blob.scenes().iter().map(|scene| blob.roots_of(scene).len()).sum::<usize>();
    sum += blob.skins().iter().map(|skin| blob.joints_of(skin).len()).sum::<usize>();
    sum += (0..2).filter_map(|node| blob.rig(node)).map(|rig| blob.weights_of(rig).len()).sum::<usize>();
    if let Some(far) = blob.far() {
        sum += read_all(&far)
            + blob
                .far_members()
                .iter()
                .map(|it| far.name(far.nodes()[it.group as usize].name).len())
                .sum::<usize>();
    }
    for light in blob.lights() {
        sum += blob.name(light.name).len() + blob.name(blob.nodes()[light.node as usize].name).len();
    }
    for coat in blob.clearcoats() {
        let textures = coat.slots().into_iter().filter_map(|slot| slot.texture.get());
        sum += blob.name(blob.materials()[coat.material as usize].name).len()
            + textures.map(|index| blob.textures()[index].mips().count()).sum::<usize>();
    }
    for track in blob.clips().iter().flat_map(|clip| blob.tracks_of(clip)) {
        track.sample(2.0, &mut vec![0.0; track.width()]);
    }
    sum
}

#[test]
fn what_is_written_is_read() {
    let bytes = builder().to_bytes().unwrap();
    assert_eq!(bytes, rewritten(|_| {}));
    let blob = Blob::open(&bytes[..]).unwrap();
    blob.verify().unwrap();
    assert_eq!(blob.name(blob.meshes()[0].name), "hüll");
    assert_eq!(blob.vertices_of(&blob.primitives()[0]).nth(1).unwrap().normal, [9.0, 10.0, 11.0]);
    assert_eq!(blob.texel_bytes()[blob.textures()[0].mips().nth(1).unwrap().range], [2; 4]);
    assert_eq!(blob.weights_of(blob.rig(0).unwrap()), [0.25]);
    assert_eq!((blob.clips()[0].duration, blob.tracks_of(&blob.clips()[0]).next()), (3.0, Some(TRACK)));
    let light = blob.light(1).unwrap();
    assert_eq!((blob.name(light.name), light.kind, light.range), ("torch", LightKind::Spot, 9.0));
    let coat = blob.clearcoat(0).unwrap();
    assert_eq!((coat.factor, coat.roughness_texture.texture.get()), (0.5, Some(0)));
    assert_eq!((blob.light(0), blob.clearcoat(1)), (None, None));
}

#[test]
fn lights_and_clearcoats_keep_to_their_ranges() {
    let fault = |lights: &[Light], coats: &[Clearcoat]| {
        let mut builder = BlobBuilder::new();
        builder.add_node(Node::default());
        builder.add_material(Material::default());
        lights.iter().for_each(|&light| builder.add_light(light));
        coats.iter().for_each(|&coat| builder.add_clearcoat(coat));
        builder.to_bytes().unwrap_err().to_string()
    };
    let (light, coat) = (Light::default(), Clearcoat::default());
    let stray = TextureSlot { texture: 0.into(), ..TextureSlot::default() };
    for (message, cause) in [
        (fault(&[Light { node: 1, ..light }], &[]), "LGHT points outside section NODE"),
        (fault(&[light, light], &[]), "record 1 of section LGHT"),
        (fault(&[Light { color: [0.0, 1.5, 0.0], ..light }], &[]), "invalid colour"),
        (fault(&[Light { intensity: f32::NAN, ..light }], &[]), "invalid intensity"),
        (fault(&[Light { range: 0.0, ..light }], &[]), "invalid range"),
        (fault(&[Light { inner_cone_angle: light.outer_cone_angle, ..light }], &[]), "invalid cone"),
        (fault(&[Light { outer_cone_angle: 1.6, ..light }], &[]), "invalid cone"),
        (fault(&[], &[Clearcoat { material: 1, ..coat }]), "COAT points outside section MATL"),
        (fault(&[], &[coat, coat]), "record 1 of section COAT"),
        (fault(&[], &[Clearcoat { roughness: f32::NAN, ..coat }]), "invalid factor"),
        (fault(&[], &[Clearcoat { normal_texture: stray, ..coat }]), "COAT points outside section TEXR"),
    ] {
        assert!(message.contains(cause), "no {cause:?} in {message:?}");
    }
}

#[test]
fn records_have_the_sizes_in_the_specification() {
    rewritten(|sections| {
        let list: Vec<String> = sections
            .iter()
            .map(|s| format!("{}{}{}", Tag(s.tag), if s.flags == 1 { "!" } else { "?" }, s.record_size))
            .collect();
        assert_eq!(
            list.join(" "),
            "NAME!1 MESH!56 LEVL!20 PRIM!92 NODE!64 SCEN!16 ROOT!4 MATL!228 SAMP!20 TEXR!32 TXID?16 MDEF?20 PDEF?20 MORF?16 JBND?16 \
             SKIN?16 JOIN?52 RIGS?56 CLIP?20 TRAK?24 NUMS?4 LGHT?44 COAT?112 FARM?8 FARS?12 CMSH?12 CGRP?64 \
             CPAR?4 VERT!1 INDX!1 TEXL!1 DEFM?1 CPAG?1 FARB?1"
        );
    });
}

#[test]
fn a_blob_cut_at_any_length_or_grown_is_an_error() {
    let mut bytes = builder().to_bytes().unwrap();
    for length in 0..bytes.len() {
        assert!(matches!(Blob::open(&bytes[..length]), Err(FormatError::Truncated { .. })), "at {length}");
    }
    bytes.push(0);
    assert!(matches!(Blob::open(bytes), Err(FormatError::TrailingBytes { .. })));
}

#[test]
fn every_changed_byte_is_noticed() {
    let bytes = builder().to_bytes().unwrap();
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x10;
        assert!(Blob::open(damaged).and_then(|blob| blob.verify()).is_err(), "at {at}");
    }
}

#[test]
fn any_word_of_any_record_is_refused_or_safe_to_follow() {
    let bytes = builder().to_bytes().unwrap();
    let (mut refused, mut accepted) = (0, 0);
    for at in (0..bytes.len()).step_by(4) {
        for word in [0, 1, 2, 3, 7, 1 << 30, 0x7fc0_0000, u32::MAX - 1, u32::MAX] {
            let mut damaged = bytes.clone();
            damaged[at..at + 4].copy_from_slice(&word.to_le_bytes());
            match Blob::open(&damaged[..]) {
                Ok(blob) => accepted += usize::from(read_all(&blob) > 0),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 1000 && accepted > 1000);
}

#[test]
fn a_later_writer_may_add_optional_sections_and_lengthen_records() {
    let extra = |flags| Section { tag: *b"NEXT", flags, record_size: 1, bytes: vec![7; 5] };
    let bytes = rewritten(|sections| {
        let nodes = sections.iter_mut().find(|section| &section.tag == b"NODE").unwrap();
        nodes.bytes = nodes.bytes.chunks(64).flat_map(|record| [record, &[9; 8]].concat()).collect();
        nodes.record_size += 8;
        sections.insert(2, extra(0));
    });
    let blob = Blob::open(bytes).unwrap();
    blob.verify().unwrap();
    assert_eq!(blob.nodes(), Blob::open(rewritten(|_| {})).unwrap().nodes());
    let error = Blob::open(rewritten(|sections| sections.push(extra(1)))).unwrap_err();
    assert_eq!(error, FormatError::UnknownRequiredSection { tag: Tag(*b"NEXT") });
}

#[test]
fn a_blob_without_its_optional_sections_is_a_static_one() {
    let blob = Blob::open(rewritten(|sections| sections.retain(|section| section.flags == 1))).unwrap();
    assert!(blob.cluster_groups(1).is_empty());
    assert!(blob.meshes().len() == 2 && blob.clips().is_empty() && blob.mesh_deformation(0).is_none());
    assert!(blob.lights().is_empty() && blob.clearcoats().is_empty() && blob.far().is_none());
}

#[test]
fn far_levels_leave_the_models_tables_alone_and_keep_to_their_rules() {
    let blob = Blob::open(builder().to_bytes().unwrap()).unwrap();
    let far = blob.far().unwrap();
    assert_eq!([blob.meshes().len(), blob.materials().len(), blob.textures().len()], [2, 1, 1]);
    assert_eq!((blob.far_members(), blob.far_substitutes()), (&[MEMBER][..], &[SUBSTITUTE][..]));
    let levels = far.levels_of(&far.meshes()[0]);
    assert_eq!([far.impostor_of(&levels[0]), far.impostor_of(&levels[1])], [None, Some(&IMPOSTOR)]);

    let refusal = |far, member, substitute| {
        let mut builder = builder();
        builder.set_far(far, &[member], &[substitute]);
        builder.to_bytes().unwrap_err().to_string()
    };
    let plain = || far_blob(|_| {});
    let deep = far_blob(|far| {
        (0..2).for_each(|parent| _ = far.add_node(Node { parent: parent.into(), ..Node::default() }))
    });
    for (message, cause) in [
        (refusal(plain(), FarMember { node: 1, ..MEMBER }, SUBSTITUTE), "it has no mesh"),
        (refusal(plain(), FarMember { group: 1, ..MEMBER }, SUBSTITUTE), "outside section FARB"),
        (refusal(plain(), MEMBER, FarSubstitute { far_level: 1, ..SUBSTITUTE }), "outside section FARB"),
        (refusal(plain(), MEMBER, FarSubstitute { model_level: 0, ..SUBSTITUTE }), "model level"),
        (refusal(deep, MEMBER, SUBSTITUTE), "its parent has a parent"),
        (refusal(far_blob(|far| far.set_far(plain(), &[], &[])), MEMBER, SUBSTITUTE), "of their own"),
    ] {
        assert!(message.contains(cause), "{message}");
    }
    let nested = rewritten(|sections| sections.last_mut().unwrap().bytes = builder().to_bytes().unwrap());
    let error = Blob::open(nested).unwrap_err();
    assert_eq!(error, FormatError::InFarLevels(Box::new(FormatError::NestedFarLevels)));
}

#[test]
fn a_page_is_read_with_its_runs_of_level_zero_and_checked_alone() {
    let bytes = builder().to_bytes().unwrap();
    let blob = Blob::open(&bytes[..]).unwrap();
    assert_eq!((blob.cluster_groups(0), blob.parents_of(&blob.cluster_groups(1)[1])), (&[][..], &[0][..]));
    assert_eq!(blob.read_page(1, 0).unwrap(), [replacement(1)]);
    let vertices = triangle([0; 3]).levels[0].primitives[0].vertices.clone();
    let run = PagePart { primitive: 0, clusters: vec![RUN], vertices, indices: vec![2, 0, 1] };
    assert_eq!(blob.read_page(1, 1).unwrap(), [run]);

    for (tag, at, group) in [(b"CPAG", 30, 0), (b"VERT", 100, 1), (b"INDX", 8, 1)] {
        let damaged =
            rewritten(|sections| sections.iter_mut().find(|it| &it.tag == tag).unwrap().bytes[at] ^= 2);
        let blob = Blob::open(damaged).unwrap();
        assert_eq!(
            blob.read_page(1, group),
            Err(FormatError::Page { mesh: 1, group, fault: PageFault::Checksum })
        );
        assert!(blob.read_page(1, 1 - group).is_ok());
    }
}

#[test]
fn pages_and_hierarchies_keep_to_their_rules() {
    let runs = |clusters| PagePart { clusters, ..PagePart::default() };
    for (parts, fault) in [
        (vec![], PageFault::Count),
        (vec![runs(vec![RUN; 65])], PageFault::Count),
        (vec![runs(vec![Cluster { triangle_count: 2, ..RUN }])], PageFault::Run),
        (vec![replacement(1), replacement(1)], PageFault::Primitive),
        (vec![PagePart { indices: vec![0, 1, 3], ..replacement(1) }], PageFault::Index),
        (vec![PagePart { vertices: vec![0; 96], ..replacement(1) }], PageFault::Count),
    ] {
        assert_eq!(page(&parts), Err(fault));
    }
    let refusal = |change: &dyn Fn(&mut Vec<PackedClusterGroup>)| {
        let mut builder = BlobBuilder::new();
        builder.add_mesh("", clustered(change));
        builder.to_bytes().and_then(Blob::open).and_then(|blob| blob.verify()).unwrap_err().to_string()
    };
    for (message, cause) in [
        (refusal(&|groups| groups[0].parents = vec![1]), "come earlier"),
        (refusal(&|groups| groups[1].switch_error = 1.0), "falls toward the root"),
        (refusal(&|groups| groups[0].radius = f32::NAN), "invalid sphere"),
        (refusal(&|groups| groups[1].parents.clear()), "a group that it does not replace"),
        (refusal(&|groups| groups[0].page = groups[1].page.clone()), "each triangle of level 0 once"),
    ] {
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_impostors_frames_surround_any_view_and_each_is_alone_in_its_own() {
    let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    for frame in (0..81).map(|index| [index % 9, index / 9]) {
        let [right, up, toward] = IMPOSTOR.frame_axes(frame);
        assert!(
            [dot(right, up), dot(up, toward), dot(toward, right), dot(up, up) - 1.0]
                .iter()
                .all(|it| it.abs() < 1e-5)
        );
        let blended = |view: [f32; 3]| {
            let frames = IMPOSTOR.frames_toward(view);
            assert!(
                (frames.iter().map(|it| it.1).sum::<f32>() - 1.0).abs() < 1e-5
                    && frames.iter().all(|it| it.1 >= 0.0)
            );
            frames
                .iter()
                .map(|&(frame, weight)| weight * dot(IMPOSTOR.frame_axes(frame)[2], view))
                .sum::<f32>()
        };
        assert!(blended(toward) > 0.9999);
        assert!(blended([0, 1, 2].map(|axis| 0.98 * toward[axis] + 0.14 * (right[axis] + up[axis]))) > 0.93);
    }
}

#[test]
fn faults_are_named() {
    let mut newer = builder().to_bytes().unwrap();
    newer[8] = 2;
    assert_eq!(Blob::open(newer).unwrap_err(), FormatError::UnsupportedVersion { version: 2 });
    assert_eq!(
        Blob::open(b"version https://git-lfs.github.com/spec/v1").unwrap_err(),
        FormatError::LfsPointer
    );
    assert_eq!(Blob::open(b"glTF").unwrap_err(), FormatError::NotABlob);

    let mut builder = BlobBuilder::new();
    builder.add_mesh("", triangle([0, 1, 3]));
    let error = Blob::open(builder.to_bytes().unwrap()).unwrap().verify().unwrap_err();
    assert_eq!(error, FormatError::IndexOutOfRange { primitive: 0, index: 3, vertex_count: 3 });
    builder.add_node(Node { mesh: 1.into(), ..Node::default() });
    assert_eq!(
        builder.to_bytes().unwrap_err().to_string(),
        "record 0 of section NODE points outside section MESH"
    );
}

#[test]
fn tracks_step_blend_and_curve() {
    let at = |track: Track, time: f32| {
        let mut value = vec![0.0; track.width()];
        track.sample(time, &mut value);
        value
    };
    assert_eq!([0.0, 1.5, 9.0].map(|time| at(TRACK, time)[1]), [0.0, 2.0, 8.0]);
    assert_eq!(
        [2.9, 3.0].map(|time| at(Track { interpolation: Interpolation::Step, ..TRACK }, time)[0]),
        [0.0, 4.0]
    );
    // The cube of the time since the first key.
    let cubic = Track {
        property: Property::Weights,
        interpolation: Interpolation::Cubic,
        values: &[5.0, 0.0, 0.0, 12.0, 8.0, 5.0],
        ..TRACK
    };
    assert_eq!([1.5, 2.0].map(|time| at(cubic, time)[0]), [0.125, 1.0]);
    // A quarter of the way to a third of a turn, whose quaternion is given with the far sign.
    let turn = at(
        Track {
            property: Property::Rotation,
            values: &[0.0, 0.0, 0.0, 1.0, 0.0, -0.866_025_4, 0.0, -0.5],
            ..TRACK
        },
        1.5,
    );
    assert!((turn[1] - 15_f32.to_radians().sin()).abs() < 1e-6 && turn[3] > 0.0);
}
