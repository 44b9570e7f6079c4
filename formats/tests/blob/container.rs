//! Writing a blob, and reading it whole, damaged, or from a later writer.

use wsg_formats::*;

use crate::support::*;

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
fn a_plain_section_is_not_read_where_the_bulk_lies_elsewhere() {
    let shared = rewritten(|sections| {
        sections.iter_mut().find(|it| &it.tag == b"TXID").unwrap().tag = *b"XTEX";
        sections.iter_mut().find(|it| &it.tag == b"TEXL").unwrap().bytes.truncate(4);
    });
    let blob = Blob::open(&shared[..]).unwrap();
    assert_eq!((blob.texel_bytes().len(), blob.verify()), (0, Ok(())));

    // A zstd frame of one raw block.
    let stored: Zstd = |bytes| {
        let (size, block) = (bytes.len() as u32, (bytes.len() as u32) << 3 | 1);
        Ok([&[0x28, 0xb5, 0x2f, 0xfd, 0xa0], &size.to_le_bytes()[..], &block.to_le_bytes()[..3], bytes]
            .concat())
    };
    let compressed = rewritten_from(&builder().to_compressed_bytes(stored).unwrap(), |sections| {
        let plain = |tag| Section { tag, flags: 1, record_size: 1, bytes: vec![0; 256] };
        sections.extend([*b"VERT", *b"TEXL"].map(plain));
    });
    let blob = Blob::open_tables(&compressed[..]).unwrap();
    assert_eq!((blob.vertex_bytes().len(), blob.verify()), (0, Ok(())));
}
