//! wsg
fn main() {}
