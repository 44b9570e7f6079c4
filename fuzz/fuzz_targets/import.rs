//! Any bytes as a model or an image: baking fails, or gives a blob that verifies.

#![no_main]

use wsg_bake::{ConfigSource, Levels, Options};

/// Going by the contents lets ordinary files be the seeds.
fn as_file(bytes: &[u8]) -> (&'static str, Vec<u8>) {
    let name = match bytes {
        [0x89 | 0xff | 0xab, ..] | [b'R', b'I', ..] | [b'B', b'M', ..] => {
            return ("image.glb", wsg_testdata::textured_square(bytes).glb());
        }
        [b'{', ..] | [b'g', b'l', ..] => "model.glb",
        [b'p', ..] => "model.ply",
        [b's' | 0, ..] => "model.stl",
        _ => "model.obj",
    };
    (name, bytes.to_vec())
}

libfuzzer_sys::fuzz_target!(
    // All on this thread, so that coverage repeats.
    init: rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap(),
    |bytes: &[u8]| {
        let (name, bytes) = as_file(bytes);
        let mut options = Options::default();
        options.config = ConfigSource::None;
        options.settings.levels = Some(Levels::Count(2));
        options.settings.max_texture_size = "16".parse().ok();
        // No such folder exists, so no other file is ever read.
        if let Ok(baked) = wsg_bake::bake_bytes(format!("no-such-folder/{name}"), bytes, &options) {
            wsg_testdata::read_everything(&baked.to_bytes().unwrap()).unwrap();
        }
    }
);
