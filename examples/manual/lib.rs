//! Makes the Rust snippets of the manual into doctests, so that they keep compiling.
//!
//! List a page here when it gets its first snippet. Those of `docs/bevy.md` are tested in `integrations/bevy`.

#[cfg(doctest)]
#[doc = include_str!("../../docs/bloom.md")]
mod bloom {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/clusters.md")]
mod clusters {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/clusters-method.md")]
mod clusters_method {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/decimation.md")]
mod decimation {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/frame.md")]
mod frame {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/golden-tests.md")]
mod golden_tests {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/level-choice.md")]
mod level_choice {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/loader.md")]
mod loader {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/quick-start.md")]
mod quick_start {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/runtime.md")]
mod runtime {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/shipping.md")]
mod shipping {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/baking.md")]
mod baking {}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}
