//! What frames cost.

use std::time::Duration;

use wsg_formats::MAX_LEVELS;

/// How much was drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Instances of meshes.
    pub instances: u64,
    /// The triangles of all the instances.
    pub triangles: u64,
}

/// What frames cost. The fields from `measured_frame` on come from the GPU, and are a few frames old.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FrameStats {
    /// The frames rendered so far.
    pub frame: u64,
    /// The time that the last frame took to upload, record and submit. For a [`Frame`](crate::Frame), it is the
    /// time in its own calls: finishing and submitting the encoder is left out.
    pub cpu_time: Duration,
    /// The bytes of entities, poses and tints that the last frame uploaded.
    pub uploaded_bytes: u64,
    /// The last frame's multi-draw calls, in all passes.
    pub draw_calls: u32,
    /// The indirect draws that those calls stood for, the empty ones too.
    pub indirect_draws: u32,
    /// The blended instances that the CPU tested or sorted for the last frame.
    pub sorted_instances: u32,
    /// The pipelines for meshes that the last frame had to compile.
    pub compiled_pipelines: u32,
    /// How often the last frame bound a material, in all passes.
    pub material_switches: u32,
    /// The frame that the fields below are about; 0 while there is none yet.
    pub measured_frame: u64,
    /// What the camera's passes drew at each level. Far levels count as the last one, and an instance that fades
    /// counts at both its levels.
    pub levels: [Tally; MAX_LEVELS],
    /// The proxies among those.
    pub proxies: Tally,
    /// The impostors among those.
    pub impostors: Tally,
    /// What the cascades drew, added up.
    pub shadows: Tally,
    /// From the start of the first pass to the end of the last. `None` without `TIMESTAMP_QUERY`.
    pub gpu_time: Option<Duration>,
    /// The name and the time of each pass that ran, in order. Empty without `TIMESTAMP_QUERY`.
    pub passes: Vec<(&'static str, Duration)>,
}

impl FrameStats {
    /// What the camera's passes drew, over all levels.
    pub fn drawn(&self) -> Tally {
        Tally {
            instances: self.levels.iter().map(|level| level.instances).sum(),
            triangles: self.levels.iter().map(|level| level.triangles).sum(),
        }
    }
}
