//! How `wsg-bake` and `wsg-view` write their outputs: whole or not at all, and never over a source.
//!
//! It serves those two programs, and its API is not covered by their promise of compatibility.

mod digest;
mod interrupt;
mod partial;
mod paths;
mod stamp;

pub use digest::{Digest, Digesting, digest, digest_stream};
pub use interrupt::clean_up_on_interrupt;
pub use partial::{PartialFile, remove_abandoned};
pub use paths::{folder_of, real_path, relative_path, with_suffix, without_suffix};
pub use stamp::{STAMP_FOLDER, Sources, is_source_of, stamp_path};
