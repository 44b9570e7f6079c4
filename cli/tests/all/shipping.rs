//! Small outputs: compressed blobs, shared textures, and pruning.

use std::fs;
use std::sync::Mutex;

use wsg_formats::{Blob, BlobBuilder, Bulk, FormatError, TextureFormat};
use wsg_geometry::{Level, Precision, pack_mesh, shapes};
use wsg_testdata::{around_chunk, mutated, read_everything, resealed};

use crate::support::*;

/// Three models, of which two have the same texture.
fn kit() -> Scratch {
    let scratch = Scratch::with_models("kit", &["vase.obj", "vase.mtl", "enamel.png", "fern.glb"]);
    scratch.write("kit/urn.obj", scratch.read("kit/vase.obj"));
    scratch.write("wsg.toml", "levels = 2\nshared-textures = true");
    scratch
}

fn texture_files(scratch: &Scratch, folder: &str) -> Vec<String> {
    scratch.tree(folder).into_keys().filter(|name| name.ends_with(".wsgtex")).collect()
}

fn baked_count(run: Run) -> usize {
    run.json()["files"].as_array().unwrap().iter().filter(|file| file["status"] == "baked").count()
}

/// Each level's triangles with all their vertices' bytes, whatever their order.
fn contents(blob: &Owned) -> Vec<Vec<[Vec<u8>; 3]>> {
    let triangles = |(index, it): (usize, &wsg_formats::Primitive)| {
        let vertices: Vec<_> = blob.vertex_bytes()[it.vertex_range()].chunks(it.layout.stride()).collect();
        let influences =
            blob.primitive_deformation(index).map(|it| blob.influences_of(it)).unwrap_or_default();
        let corner = |at: u32| {
            [vertices[at as usize], influences.get(at as usize).map_or(&[], bytemuck::bytes_of)].concat()
        };
        let corners: Vec<_> = blob.indices_of(it).map(corner).collect();
        canonical(corners.as_chunks::<3>().0.iter().cloned())
    };
    blob.primitives().iter().enumerate().map(triangles).collect()
}

#[test]
fn a_compressed_blob_is_smaller_and_holds_the_same_on_any_thread_count() {
    let scratch = Scratch::with_models("in", &["showpiece.glb", "arm.glb", "rock.glb"]);
    let flags = "--levels 2 --clusters on --max-texture-size 128 --looks=false";
    scratch.run(&format!("in -o plain {flags}")).exits(0);
    for jobs in [1, 3] {
        scratch.run(&format!("in -o small{jobs} {flags} --compress --texture-loss 0 -j {jobs}")).exits(0);
    }
    assert!(scratch.tree("small1") == scratch.tree("small3"));
    for name in ["showpiece", "arm", "rock"] {
        let [plain, small] = ["plain", "small1"].map(|folder| scratch.blob(&format!("{folder}/{name}.wsg")));
        assert!(small.is_compressed() && 10 * small.bytes().len() < 6 * plain.bytes().len(), "{name}");
        assert!(contents(&plain) == contents(&small) && plain.texel_bytes() == small.texel_bytes(), "{name}");
        assert_eq!(
            (plain.nodes(), plain.clips(), plain.materials()),
            (small.nodes(), small.clips(), small.materials())
        );

        let tables = Blob::open_tables(small.bytes()).unwrap();
        tables.verify().unwrap();
        for primitive in small.primitives() {
            let range = primitive.index_range();
            assert!(*tables.read(Bulk::Indices, range.clone()).unwrap() == small.index_bytes()[range]);
        }
        for group in 0..small.cluster_groups(0).len() {
            assert_eq!(tables.read_page(0, group).unwrap(), small.read_page(0, group).unwrap());
        }
    }
    let summary = scratch.run("inspect small1/showpiece.wsg --json").exits(0).json();
    let sizes: Vec<u64> =
        summary["sizes"].as_object().unwrap().values().map(|it| it.as_u64().unwrap()).collect();
    assert_eq!(
        (sizes.iter().sum::<u64>(), summary["compressed"].as_bool()),
        (summary["bytes"].as_u64().unwrap(), Some(true))
    );
    scratch
        .run("inspect small1/showpiece.wsg")
        .exits(0)
        .prints("bytes, compressed")
        .prints("level 0, indices")
        .prints("clusters of");
    scratch.run("export small1/arm.wsg -o arm.glb").exits(0);
    scratch.run("diff small1/rock.wsg small3/rock.wsg").exits(0);
    scratch.run("in/rock.glb -o bare.wsg --levels 2 --looks=false --compress").exits(0);
    scratch.run("diff bare.wsg small1/rock.wsg").exits(3).prints("clusters: new, in");
}

#[test]
fn with_quantizing_too_positions_and_errors_stay_and_levels_shrink_by_more_than_level_zero() {
    let scratch = Scratch::with_models("in", &["showpiece.glb"]);
    let flags = "--levels 3 --quantize --clusters on --textures none --looks=false";
    let [plain, small] = [("plain.wsg", ""), ("small.wsg", "--compress")].map(|(name, more)| {
        scratch.run(&format!("in/showpiece.glb -o {name} {flags} {more}")).exits(0);
        scratch.blob(name)
    });
    for (index, mesh) in plain.meshes().iter().enumerate() {
        assert_eq!(plain.levels_of(mesh), small.levels_of(&small.meshes()[index]));
        assert!(
            (0..mesh.level_count as usize)
                .all(|level| shape(&plain, index, level) == shape(&small, index, level))
        );
    }
    let bytes_per_vertex = |level: usize| {
        let primitives =
            || small.meshes().iter().flat_map(|mesh| small.primitives_of(&small.levels_of(mesh)[level]));
        let bytes: u64 = primitives().map(|it| small.stored_size(Bulk::Vertices, it.vertex_range())).sum();
        bytes as f64 / primitives().map(|it| f64::from(it.vertex_count)).sum::<f64>()
    };
    assert!(bytes_per_vertex(1) < bytes_per_vertex(0), "{} and {}", bytes_per_vertex(1), bytes_per_vertex(0));
}

#[test]
fn a_reader_without_the_new_sections_must_refuse_such_blobs() {
    let scratch = kit();
    for (flags, tag) in [("--shared-textures", b"XTEX"), ("--compress", b"ZTAB")] {
        scratch.run(&format!("kit/vase.obj -o a.wsg {flags}")).exits(0);
        let mut bytes = scratch.read("a.wsg");
        let entry = bytes.windows(4).position(|it| it == tag).unwrap();
        bytes[entry] = b'_';
        assert!(matches!(Blob::open(resealed(&bytes)), Err(FormatError::UnknownRequiredSection { .. })));
    }
}

#[test]
fn damaged_compressed_blobs_and_chunks_are_refused_or_readable() {
    static CHUNKS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    let mut builder = BlobBuilder::new();
    builder.add_mesh(
        "",
        pack_mesh(&[Level::new(vec![shapes::icosphere(1.0, 2)])], Precision::Quantized).unwrap(),
    );
    for (format, size) in [(TextureFormat::Bc7, 256), (TextureFormat::Bc5, 256), (TextureFormat::Rgba8, 1024)]
    {
        builder
            .add_texture("", format, [16, 16], vec![(0..size).map(|it| (it * it / 7) as u8).collect()])
            .unwrap();
    }
    let keep = |pieces: &[u8]| {
        CHUNKS.lock().unwrap().push(pieces.to_vec());
        zstd::bulk::compress(pieces, 3)
    };
    let blob = builder.to_compressed_bytes(keep).unwrap();
    for seed in 0..2000 {
        let damaged = mutated(&blob, seed);
        assert!(damaged == blob || read_everything(&damaged).is_err());
        _ = read_everything(&resealed(&damaged));
    }
    // The last is the tables.
    for pieces in CHUNKS.lock().unwrap().split_last().unwrap().1 {
        let size = &pieces[8..10];
        let framed =
            [size, &(pieces.len() as u16).to_le_bytes(), &zstd::bulk::compress(pieces, 3).unwrap()].concat();
        for chunk in [[size, &[0; 2], pieces].concat(), framed] {
            read_everything(&around_chunk(&chunk)).unwrap();
            let refused = (0..1500)
                .filter(|&seed| read_everything(&around_chunk(&mutated(&chunk, seed))).is_err())
                .count();
            assert!((100..1500).contains(&refused), "{refused}");
        }
    }
}

#[test]
fn decoded_sizes_and_indices_are_checked() {
    let zstd = |bytes: &[u8]| zstd::bulk::compress(bytes, 1);
    let mut mesh = pack_mesh(&[Level::new(vec![shapes::icosphere(1.0, 2)])], Precision::Exact).unwrap();
    mesh.levels[0].primitives[0].indices[100..102].copy_from_slice(&999_u16.to_le_bytes());
    let mut builder = BlobBuilder::new();
    builder.add_mesh("", mesh);
    let mut bytes = builder.to_compressed_bytes(zstd).unwrap();
    assert!(matches!(Blob::open(&bytes), Err(FormatError::IndexOutOfRange { index: 999, .. })));
    let tables = Blob::open_tables(&bytes).unwrap();
    assert!(tables.read(Bulk::Indices, 0..6).is_err() && tables.read(Bulk::Vertices, 0..6).is_ok());

    let start = 32 + 2 * 32;
    bytes[start..start + 8].copy_from_slice(&(1_u64 << 40).to_le_bytes());
    assert!(matches!(
        Blob::open(resealed(&bytes)),
        Err(FormatError::DecodedSize { size: 0x100_0000_0000, .. })
    ));
}

#[test]
fn each_texture_is_stored_once_in_a_folder_that_can_be_moved() {
    let scratch = kit();
    scratch.run("kit -o whole --shared-textures=false").exits(0);
    for (flags, folder) in [("", "plain"), ("--compress --texture-loss 0", "small")] {
        for shard in ["1/2", "2/2"] {
            scratch.run(&format!("kit -o first {flags} --shard {shard}")).exits(0);
        }
        fs::rename(scratch.path("first"), scratch.path(folder)).unwrap();
        assert_eq!(baked_count(scratch.run(&format!("kit -o {folder} {flags} --json"))), 0);
        let own = |name: &str| scratch.blob(&format!("whole/{name}.wsg"));
        assert_eq!(
            texture_files(&scratch, folder).len(),
            own("vase").textures().len() + own("fern").textures().len()
        );
        for name in ["urn", "vase", "fern"] {
            let blob = wsg_bake::open_blob(&scratch.path(&format!("{folder}/{name}.wsg"))).unwrap();
            assert!(blob.has_shared_textures() && blob.texel_bytes() == own(name).texel_bytes());
        }
        scratch.run(&format!("verify {folder}/urn.wsg {folder}/fern.wsg")).exits(0);
    }
    for folder in ["whole", "plain"] {
        scratch.run(&format!("export {folder}/urn.wsg -o {folder}.glb")).exits(0);
    }
    assert!(scratch.read("whole.glb") == scratch.read("plain.glb"));

    scratch.run("check kit --golden goldens --update").exits(0);
    scratch.write("kit/enamel.png", wsg_testdata::png(32, |_, _| glam::DVec4::splat(0.5)));
    scratch.run("check kit --golden goldens").exits(3).prints("its texels differ");
    assert!(texture_files(&scratch, "goldens").is_empty());
}

#[test]
fn a_missing_or_wrong_texture_file_is_named_and_baked_again() {
    let scratch = kit();
    scratch.run("kit -o out --depfile out.d").exits(0);
    let summary = scratch.run("inspect out/urn.wsg --json").json();
    let name = summary["textures"][0]["file"].as_str().unwrap();
    let path = format!("out/{name}");
    assert!(scratch.text("out.d").contains(&format!("\n{path}:")));
    let (right, other) =
        (scratch.read(&path), texture_files(&scratch, "out").into_iter().find(|it| it != name).unwrap());
    let mut damaged = right.clone();
    damaged[right.len() - 40] ^= 1;
    for (bytes, cause) in [
        (None, "no such file"),
        (Some(scratch.read(&format!("out/{other}"))), "not the texture"),
        (Some(damaged), "not the texture"),
        (Some(right[..200].to_vec()), "truncated"),
    ] {
        fs::remove_file(scratch.path(&path)).unwrap();
        bytes.into_iter().for_each(|bytes| _ = scratch.write(&path, bytes));
        for command in ["verify out/urn.wsg", "export out/urn.wsg -o a.glb"] {
            scratch
                .run(command)
                .exits(1)
                .complains(&format!("out/urn.wsg: its texture file {name}: {cause}"));
        }
        scratch.run("inspect out/urn.wsg").exits(0);
        assert!(baked_count(scratch.run("kit -o out --json")) > 0 && scratch.read(&path) == right);
    }
}

#[test]
fn pruning_removes_only_what_a_bake_wrote_and_no_model_uses() {
    let scratch = kit();
    scratch.write("kit/more/fern.glb", scratch.read("kit/fern.glb"));
    scratch.run("kit -o out").exits(0);
    // No bake wrote this one, so it stays, and its texture too.
    scratch.write("out/mine.wsg", scratch.read("out/urn.wsg"));
    scratch.write("out/notes.wsgtex", "mine");
    let names =
        || scratch.tree("out").into_keys().filter(|it| !it.contains(".wsg-cache")).collect::<Vec<_>>();
    let before = names();
    scratch.run("kit -o out --prune").exits(0);
    scratch.run("kit typo -o out --prune").exits(1).complains("nothing was pruned");
    scratch.run("kit -o out --prune --shard 1/2").exits(2);
    scratch.run("kit/urn.obj -o out/urn.wsg --prune").exits(1).complains("only a folder");
    assert_eq!(names(), before);

    for gone in ["urn.obj", "vase.obj", "more/fern.glb"] {
        fs::remove_file(scratch.path(&format!("kit/{gone}"))).unwrap();
    }
    scratch.run("kit -o out --prune").exits(0).complains("urn.wsg: removed");
    let kept =
        |name: &&String| !name.starts_with("more/") && !["urn.wsg", "vase.wsg"].contains(&name.as_str());
    assert!(names().iter().eq(before.iter().filter(kept)));
    assert!(!scratch.path("out/.wsg-cache/urn.wsg.json").exists());

    scratch.write("out/mine.wsg", "damaged");
    scratch.run("kit -o out --prune").exits(1).complains("mine.wsg");
    fs::remove_file(scratch.path("out/mine.wsg")).unwrap();
    scratch.run("kit -o out --prune --shared-textures=false").exits(0);
    assert_eq!(names(), ["fern.wsg", "notes.wsgtex"]);
}

#[test]
fn pruning_keeps_the_textures_of_a_blob_under_any_name() {
    let scratch = kit();
    scratch.write("kit/.urn.obj", scratch.read("kit/urn.obj"));
    scratch.run("kit/.urn.obj -o out --prune").exits(0);
    scratch.run("verify out/.urn.wsg").exits(0);
    scratch.run("kit/urn.obj -o out/.drafts --prune").exits(0);
    scratch.write("out/._urn.wsg", "attributes");

    let mut path = scratch.path("out/.urn.wsg");
    for name in ["out/.old.WSG", "out/.wsg", "out/urn.wsg.bak", "out/urn"] {
        fs::rename(std::mem::replace(&mut path, scratch.path(name)), &path).unwrap();
        scratch.run("kit/fern.glb -o out --prune").exits(0);
        scratch.run(&format!("verify {name} out/.drafts/urn.wsg")).exits(0);
    }

    fs::remove_file(path).unwrap();
    let (before, damaged) = (texture_files(&scratch, "out"), scratch.write("out/.urn.wsg", "damaged"));
    scratch.run("kit/fern.glb -o out --prune").exits(1).complains(".urn.wsg");
    assert_eq!(texture_files(&scratch, "out"), before);
    fs::remove_file(damaged).unwrap();
    scratch.run("kit/fern.glb -o out --prune").exits(0).complains(".wsgtex: removed");
    assert_eq!(texture_files(&scratch, "out").len(), before.len() - 1);
    scratch.run("verify out/fern.wsg out/.drafts/urn.wsg").exits(0);
}

#[cfg(unix)]
#[test]
fn pruning_keeps_the_textures_of_a_blob_that_is_a_link() {
    let scratch = kit();
    scratch.run("kit/urn.obj -o out").exits(0);
    fs::rename(scratch.path("out/urn.wsg"), scratch.path("stored")).unwrap();
    std::os::unix::fs::symlink("../stored", scratch.path("out/urn.wsg")).unwrap();
    scratch.run("kit/urn.obj -o out --prune").exits(0).prints("up to date");
    scratch.run("verify out/urn.wsg").exits(0);
}

#[test]
fn a_budget_for_bytes_counts_the_shared_textures() {
    let scratch = kit();
    let file = scratch.run("kit/vase.obj -o out/vase.wsg --json").exits(0).json()["files"][0].take();
    let shared = scratch.read(&format!("out/{}", texture_files(&scratch, "out")[0])).len();
    assert_eq!(file["shared_texture_bytes"], shared);
    let total = scratch.read("out/vase.wsg").len() + shared;
    scratch.run("check kit/vase.obj --golden goldens --update").exits(0).prints("is new");
    for command in ["kit/vase.obj -o out/vase.wsg", "check kit/vase.obj --golden goldens"] {
        scratch.run(&format!("{command} --budget-bytes {total}")).exits(0);
        scratch
            .run(&format!("{command} --budget-bytes {}", total - 1))
            .exits(3)
            .prints("with its shared textures");
    }
}
