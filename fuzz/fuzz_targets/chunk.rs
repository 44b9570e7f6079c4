//! Any bytes as a compressed chunk with the right checksums: it decodes, or is refused.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = wsg_testdata::read_everything(&wsg_testdata::around_chunk(bytes));
});
