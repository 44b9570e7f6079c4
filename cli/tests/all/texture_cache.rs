//! No texture is encoded twice, and the cache never changes a result.

use std::fs;

use glam::dvec4;
use wsg_bake::{Batch, ByteSize, Goldens, Outcome, Status, TextureCache};
use wsg_testdata::{noise, png, textured_square};

use crate::support::*;
use crate::textures::atlas;

fn write_model(scratch: &Scratch, name: &str, cells: i64) {
    let image = png(32, |u, v| dvec4(noise(u, v, cells), u, v, noise(v, u, 3)));
    scratch.write(&format!("assets/{name}.glb"), textured_square(&image).glb());
}

fn cached_batch(scratch: &Scratch) -> Batch {
    let mut batch = Batch::new([scratch.path("assets")]);
    (batch.options, batch.texture_cache) = (levels(1), Some(TextureCache::new(scratch.path("cache"))));
    batch
}

#[track_caller]
fn encodings(outcomes: &[Outcome]) -> usize {
    assert!(outcomes.iter().all(Outcome::passed), "{outcomes:#?}");
    outcomes.iter().map(|outcome| outcome.encoded_textures).sum()
}

/// Bakes anew, and counts the encodings.
#[track_caller]
fn bake_again(scratch: &Scratch, batch: &Batch) -> usize {
    _ = fs::remove_dir_all(scratch.path("out"));
    encodings(&batch.bake(Some(&scratch.path("out"))).unwrap())
}

#[test]
fn models_that_share_an_image_encode_it_once_even_without_a_cache() {
    let scratch = Scratch::new();
    (0..12).for_each(|index| write_model(&scratch, &index.to_string(), 4 + index % 2));
    let mut batch = cached_batch(&scratch);
    batch.texture_cache = None;
    for jobs in [1, 8] {
        batch.jobs = jobs.try_into().ok();
        assert_eq!(bake_again(&scratch, &batch), 2);
        assert!(scratch.read("out/11.wsg") == bake_file(&scratch.path("assets/11.glb"), &levels(1)).bytes());
    }
}

#[test]
fn a_kit_shares_an_atlas_with_a_background_and_its_sole_users_get_their_own() {
    let scratch = Scratch::new();
    let batch = cached_batch(&scratch);
    let add = |name: &str, left: f64, scale: [f64; 2], expected: usize| {
        let model =
            scratch.write(&format!("assets/{name}.glb"), atlas([left / 16.0, 3.0 / 16.0], scale).glb());
        assert_eq!(bake_again(&scratch, &batch), expected, "{name}");
        assert!(scratch.read(&format!("out/{name}.wsg")) == bake_file(&model, &levels(1)).bytes(), "{name}");
    };
    add("chair", 3.0, [0.1; 2], 1);
    add("table", 9.0, [0.1; 2], 0);
    add("red", 3.0, [0.25, 0.625], 1);
    add("both", 3.0, [0.625; 2], 1);
    add("red-again", 3.0, [0.25, 0.625], 0);
}

#[test]
fn a_damaged_shared_image_fails_each_of_its_models() {
    let (scratch, image) = (Scratch::new(), png(64, |u, v| dvec4(noise(u, v, 9), u, v, 1.0)));
    let model = textured_square(&image[..image.len() / 2]).glb();
    (0..6).for_each(|index| _ = scratch.write(&format!("assets/{index}.glb"), &model));
    scratch.run("assets -o out --jobs 4").exits(1).prints("6 failed");
}

#[test]
fn only_what_shapes_a_texture_encodes_it_again() {
    let scratch = Scratch::new();
    write_model(&scratch, "a", 4);
    let mut batch = cached_batch(&scratch);
    assert_eq!(bake_again(&scratch, &batch), 1);
    let mut step = |expected: usize, change: &dyn Fn(&mut Batch)| {
        change(&mut batch);
        assert_eq!(bake_again(&scratch, &batch), expected);
        assert!(
            scratch.read("out/a.wsg") == bake_file(&scratch.path("assets/a.glb"), &batch.options).bytes()
        );
    };
    step(0, &|batch| batch.options.settings.quantize = Some(true));
    step(1, &|batch| batch.options.settings.texture_quality = "best".parse().ok());
    step(1, &|batch| batch.options.settings.max_texture_size = "12".parse().ok());
    step(1, &|batch| batch.options.settings.textures = "rgba".parse().ok());
    step(0, &|_| {});
    step(1, &|_| write_model(&scratch, "a", 5));
    for material in
        [r#"{"alphaMode":"BLEND"}"#, r#"{"alphaMode":"MASK"}"#, r#"{"alphaMode":"MASK","alphaCutoff":0.3}"#]
    {
        step(1, &|_| {
            let mut gltf = textured_square(&png(32, |u, v| dvec4(u, v, 0.0, noise(u, v, 5))));
            gltf.json["materials"][0] = serde_json::from_str(material).unwrap();
            gltf.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["index"] = 0.into();
            scratch.write("assets/a.glb", gltf.glb());
        });
    }
    step(1, &|batch| batch.force = true);
}

#[test]
fn a_damaged_or_swapped_entry_only_costs_an_encoding() {
    let scratch = Scratch::new();
    write_model(&scratch, "a", 4);
    write_model(&scratch, "b", 5);
    let batch = cached_batch(&scratch);
    bake_again(&scratch, &batch);
    let (baked, entries) = (scratch.tree("out"), Vec::from_iter(scratch.tree("cache")));
    let [(name, whole), (_, other)] = &entries[..] else { panic!("{} entries", entries.len()) };
    let mut flipped = whole.clone();
    flipped[100] ^= 1;
    for damaged in [&flipped, &whole[..whole.len() - 1], &[], other] {
        scratch.write(&format!("cache/{name}"), damaged);
        assert_eq!(bake_again(&scratch, &batch), 1);
        assert!(scratch.tree("out") == baked && scratch.read(&format!("cache/{name}")) == *whole);
    }
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    scratch.write("cache", "a file, so that nothing can be written");
    assert_eq!(bake_again(&scratch, &batch), 2);
}

#[test]
fn the_cache_stays_within_its_size_and_keeps_what_was_used_last() {
    let scratch = Scratch::new();
    let mut batch = cached_batch(&scratch);
    scratch.write("cache/notes.txt", [0; 9000]);
    // Room for two entries of 32x32.
    batch.texture_cache.as_mut().unwrap().size = ByteSize(3000);
    for (cells, expected) in [(3, 1), (4, 1), (3, 0), (5, 1), (3, 0), (4, 1)] {
        write_model(&scratch, "a", cells);
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert_eq!(bake_again(&scratch, &batch), expected);
        assert!((9001..=12_000).contains(&scratch.tree("cache").values().map(Vec::len).sum::<usize>()));
    }
}

#[test]
fn check_uses_the_cache_but_never_writes_among_assets_or_goldens() {
    let scratch = Scratch::new();
    write_model(&scratch, "a", 4);
    let (mut batch, mut goldens) = (cached_batch(&scratch), Goldens::new(scratch.path("goldens")));
    goldens.update = true;
    assert_eq!(encodings(&batch.check(&goldens).unwrap()), 1);
    goldens.update = false;
    let before = scratch.tree("");
    assert_eq!(encodings(&batch.check(&goldens).unwrap()), 0);
    for folder in ["assets/.cache", "goldens/.cache"] {
        batch.texture_cache = Some(TextureCache::new(scratch.path(folder)));
        assert_eq!(encodings(&batch.check(&goldens).unwrap()), 1);
    }
    assert!(scratch.tree("") == before);
    write_model(&scratch, "a", 5);
    assert_eq!(cached_batch(&scratch).check(&goldens).unwrap()[0].result, Ok(Status::Differs));
}

#[test]
fn the_program_has_a_cache_of_the_users_and_another_build_takes_nothing_from_it() {
    let scratch = Scratch::new();
    write_model(&scratch, "a", 4);
    let entries = || tree(scratch.user_cache.path()).len();
    scratch.run("assets -o 1 --no-texture-cache").exits(0);
    scratch.run("assets -o 2 --texture-cache cache --texture-cache-size 1MB").exits(0);
    assert_eq!((entries(), scratch.tree("cache").len()), (0, 1));
    scratch.run("assets -o 3").exits(0);
    scratch.run("check assets --golden g --update --levels 2").exits(0);
    assert_eq!(entries(), 1);

    // This test and the program are two builds of the baker.
    assert_eq!(bake_again(&scratch, &cached_batch(&scratch)), 1);
}
