//! wsg
