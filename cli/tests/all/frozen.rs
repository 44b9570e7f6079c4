//! The files of released versions, in `testdata/frozen/`, which must open for good.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use glam::Vec3;
use wsg_formats::Property;

use crate::support::*;

/// With their checksums, so that baking one again fails here.
const BLOBS: [(&str, u64); 4] = [
    ("v1-exact.wsg", 0xa36f2b58dc5296f5),
    ("v1-quantized.wsg", 0x5724d5a5f19d1e3f),
    ("v1-motion.wsg", 0xf5862fae7465113f),
    ("v1-wide-indices.wsg", 0x8dbf8be980983ac5),
];

fn frozen(name: &str) -> Owned {
    verified(fs::read(testdata("frozen").join(name)).unwrap())
}

fn section_tags(blob: &Owned) -> impl Iterator<Item = String> {
    let table = blob.bytes()[32..].chunks(32).take(blob.bytes()[12].into());
    table.map(|entry| entry[..4].escape_ascii().to_string())
}

#[test]
fn the_blobs_are_unchanged_and_cover_the_format() {
    let blobs = BLOBS.map(|(name, _)| frozen(name));
    assert_eq!(blobs.each_ref().map(Owned::checksum), BLOBS.map(|(_, checksum)| checksum));
    let tags: BTreeSet<_> = blobs.iter().flat_map(section_tags).collect();
    assert_eq!(
        Vec::from_iter(tags).join(" "),
        "CLIP DEFM INDX JBND JOIN LEVL MATL MDEF MESH MORF NAME NODE NUMS PDEF PRIM RIGS ROOT SAMP SCEN SKIN \
         TEXL TEXR TRAK VERT"
    );
    let primitives = || blobs.iter().flat_map(Owned::primitives);
    let layouts: HashSet<_> = primitives().map(|primitive| primitive.layout).collect();
    let widths: HashSet<_> = primitives().map(|primitive| primitive.index_width).collect();
    let formats: HashSet<_> = blobs.iter().flat_map(Owned::textures).map(|texture| texture.format).collect();
    assert_eq!((layouts.len(), widths.len(), formats.len()), (10, 2, 5));
}

#[test]
fn their_vertices_still_read_as_the_source() {
    let source = wsg_bake::import(testdata("frozen/v1-project/balls.glb"), &levels(1)).unwrap();
    for (name, meshes, slack) in
        [("v1-exact.wsg", 5, 0.0), ("v1-quantized.wsg", 5, 1e-3), ("v1-wide-indices.wsg", 1, 0.0)]
    {
        let blob = frozen(name);
        assert_eq!(blob.meshes().len(), meshes);
        for (mesh, ball) in source.meshes.iter().map(|mesh| &mesh.primitives[0]).enumerate().take(meshes) {
            assert_eq!(triangle_counts(&blob, mesh)[0], ball.triangle_count() as u64);
            for corner in corners(&blob, mesh, 0) {
                let is_its_source = |at: usize| {
                    agrees(Some(&ball.positions), at, corner.position, slack)
                        && agrees(ball.normals.as_ref(), at, corner.normal, slack)
                        && agrees(ball.tangents.as_ref(), at, corner.tangent, slack)
                        && agrees(ball.uv0.as_ref(), at, corner.uv0, slack)
                        && agrees(ball.uv1.as_ref(), at, corner.uv1, slack)
                        && agrees(ball.colors.as_ref(), at, corner.color, slack)
                };
                assert!((0..ball.positions.len()).any(is_its_source), "{name}, mesh {mesh}: {corner:?}");
            }
        }
    }
}

fn agrees<const N: usize>(source: Option<&Vec<[f32; N]>>, at: usize, read: [f32; N], slack: f32) -> bool {
    source.is_none_or(|values| values[at].iter().zip(read).all(|(a, b)| (a - b).abs() <= slack))
}

#[test]
fn their_motion_still_reads() {
    let blob = frozen("v1-motion.wsg");
    let at_one_second = |clip| {
        let track = blob.tracks_of(clip).next().unwrap();
        let mut value = vec![0.0; track.width()];
        track.sample(1.0, &mut value);
        (blob.name(clip.name), track.property, value)
    };
    assert_eq!(
        blob.clips().iter().map(at_one_second).collect::<Vec<_>>(),
        [
            ("bend", Property::Rotation, vec![0.0, 0.0, 1.0, 0.0]),
            ("flex", Property::Weights, vec![1.0]),
            ("hop", Property::Translation, vec![0.0, 0.5, 0.0]),
        ]
    );
    let deformation = blob.primitive_deformation(0).unwrap();
    let (influences, offsets) = (blob.influences_of(deformation), blob.morph_offsets_of(deformation));
    for (at, vertex) in blob.vertices_of(&blob.primitives()[0]).enumerate() {
        assert_eq!(influences[at].joints[0], u16::from(vertex.position[1] > 0.1));
        let expected = [Vec3::from(vertex.position) * 0.5, Vec3::Y * 0.125, Vec3::X * 0.25];
        assert_eq!(offsets[9 * at..][..9], *bytemuck::cast_slice::<_, f32>(&expected));
    }
}

#[test]
fn the_program_inspects_and_exports_them() {
    for (name, _) in BLOBS {
        let scratch = Scratch::new();
        scratch.write(name, frozen(name).bytes());
        assert_eq!(scratch.run(&format!("inspect {name} --json")).exits(0).json()["format_version"], 1);
        scratch.run(&format!("export {name} --level 1 -o back.glb")).exits(0);
        assert!(shape(&bake_file(&scratch.path("back.glb"), &levels(1)), 0, 0) == shape(&frozen(name), 0, 1));
    }
}

/// Later bakers may decimate otherwise. They must read the golden, and find the same source and settings.
#[test]
fn the_golden_and_the_config_still_mean_the_same() {
    let project = testdata("frozen/v1-project");
    let mut batch = wsg_bake::Batch::new([&project]);
    batch.options.settings.max_texture_size = "4".parse().ok();
    let outcome = batch.check(&wsg_bake::Goldens::new(&project)).unwrap().remove(0);
    assert_eq!(outcome.result, Ok(wsg_bake::Status::Differs));

    let settings = outcome.differences[0].strip_prefix("the settings changed: ").unwrap();
    let (frozen, now) = settings.split_once(" -> ").unwrap();
    assert_eq!(frozen.replace("max-texture-size=8", "max-texture-size=4"), now);
    assert!(outcome.differences.iter().any(|line| line.ends_with("8x8 rgba8-srgb -> 4x4 rgba8-srgb")));
    // The rounding of the quantized mesh follows its bounds, which hold its coarser levels.
    let is_lost =
        |line: &String| line.contains("level 0") && !line.contains("plain") || line.ends_with(" is gone");
    assert!(!outcome.differences.iter().any(is_lost));
    assert_eq!(outcome.over_budget, [r#"mesh "plain", level 0: 80 triangles, over the budget of 50"#]);
}

/// The blobs of release 0.1.1, with their shared textures.
fn later_blobs() -> [Owned; 3] {
    ["budget", "impostor", "packed"].map(|name| {
        let read = |file: &str| fs::read(testdata("frozen/0.1.1/blobs").join(file)).unwrap();
        let mut blob = Owned::open(read(&format!("{name}.wsg"))).unwrap();
        blob.supply_textures(|file| Ok::<_, wsg_formats::FormatError>(read(file))).unwrap();
        blob.verify().unwrap();
        blob
    })
}

#[test]
fn the_later_blobs_are_unchanged_and_have_every_added_section() {
    let blobs = later_blobs();
    let checksums = [0x483d73601172fd9a, 0xe1ea40875bf14e8c, 0x56572589eb36ed90];
    assert_eq!(blobs.each_ref().map(Owned::checksum), checksums);
    let far = blobs.iter().map(|blob| verified(blob.far().unwrap().bytes().to_vec()));
    let tags: BTreeSet<_> = (blobs.iter().flat_map(section_tags))
        .chain(far.flat_map(|far| Vec::from_iter(section_tags(&far))))
        .collect();
    // `CHNK` lies within `ZTAB`.
    for tag in "CGRP CMSH COAT CPAG CPAR FARB FARM FARS IMPO LGHT TXID XTEX ZDAT ZTAB".split(' ') {
        assert!(tags.contains(tag), "{tag}");
    }
}

#[test]
fn their_lights_clearcoats_clusters_and_compressed_vertices_still_read() {
    let source = bake_file(&testdata("frozen/0.1.1/assets/packed.glb"), &levels(1));
    let [budget, impostor, packed] = later_blobs();
    for blob in [&budget, &impostor, &packed] {
        assert_eq!((blob.lights(), blob.clearcoats()), (source.lights(), source.clearcoats()));
        assert_eq!((blob.lights().len(), blob.clearcoats().len(), blob.far_members().len()), (1, 1, 2));
        assert_eq!(triangle_counts(blob, 0)[0], 576);
        let known = corners(&source, 0, 0);
        for corner in corners(blob, 0, 0) {
            let is_its_source = |it: &wsg_formats::Vertex| {
                Vec3::from(it.position).distance(corner.position.into()) < 1e-4
                    && Vec3::from(it.normal).distance(corner.normal.into()) < 1e-2
            };
            assert!(known.iter().any(is_its_source), "{corner:?}");
        }
    }
    for blob in [&impostor, &packed] {
        assert_eq!(blob.cluster_groups(0).len(), 2);
        assert!((0..2).all(|group| !blob.read_page(0, group).unwrap().is_empty()));
    }
    assert_eq!((budget.far_substitutes()[1].model_level, impostor.far().unwrap().impostors().len()), (2, 1));
}
