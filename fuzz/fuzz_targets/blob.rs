//! Any bytes as a blob: opening fails, or everything in it can be read.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = wsg_testdata::read_everything(&wsg_testdata::resealed(bytes));
});
