//! Writes `testdata/models/` anew: `cargo run -p wsg-testdata`.

use std::path::Path;

fn main() -> std::io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../models");
    std::fs::create_dir_all(&folder)?;
    wsg_testdata::files().into_iter().try_for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes))
}
