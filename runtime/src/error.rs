//! What can go wrong at run time.

use std::path::{Path, PathBuf};

use wsg_formats::{AttributeSet, FormatError, MAX_LEVELS};

/// Any failure of the runtime. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: {cause}", path.display())]
    Format { path: PathBuf, cause: FormatError },
    #[error("the blob cannot be read: {0}")]
    Blob(FormatError),
    #[cfg(feature = "renderer")]
    #[error(transparent)]
    Geometry(#[from] wsg_geometry::GeometryError),
    #[error("cannot pack the mesh: {0}")]
    Packing(FormatError),
    #[error("no graphics adapter was found; on Linux, mesa-vulkan-drivers has a software one ({0})")]
    NoAdapter(wgpu::RequestAdapterError),
    #[error("the graphics adapter refused a device: {0}")]
    NoDevice(wgpu::RequestDeviceError),
    #[error("the device lacks {0}")]
    Unsupported(String),
    #[error("{what}: {needed} needed, but the limit on this device is {limit}")]
    Limit { what: &'static str, needed: u64, limit: u64 },
    #[error("{what}: the device is out of memory")]
    OutOfMemory { what: &'static str },
    #[error("the device stopped answering: {0}")]
    Device(String),
    #[error("cannot show a window: {0}")]
    Window(String),
    #[error("cannot draw into {width}x{height} pixels")]
    EmptyTarget { width: u32, height: u32 },
    #[error("the target must be a single-sampled colour attachment; this one is {0:?}")]
    BadTarget(wgpu::TextureFormat),
    #[error("cannot read it back: {0}")]
    Unreadable(&'static str),
    #[error("the {0} is out of range or not a number")]
    OutOfRange(&'static str),
    #[error("the {0} has been removed")]
    Stale(&'static str),
    #[error("there is no {kind} named {name:?}")]
    UnknownName { kind: &'static str, name: String },
    #[error("there already is a {kind} named {name:?}")]
    DuplicateName { kind: &'static str, name: String },
    #[error("the {0} belongs to a loaded model, and goes when that is unloaded")]
    OwnedByModel(&'static str),
    #[error("the entity is not a spawned model, so it has no nodes and no clips")]
    NotAModel,
    #[error("the {0} is still in use")]
    InUse(&'static str),
    #[error("cannot set level {level} of a mesh with {count}: levels have no gaps, and stop at {MAX_LEVELS}")]
    LevelGap { level: usize, count: usize },
    #[error("the level has the attributes {given:?}, but its mesh has {expected:?}")]
    AttributeMismatch { expected: AttributeSet, given: AttributeSet },
    #[error("{given} {what} were given, but {expected} are needed")]
    Count { what: &'static str, expected: usize, given: usize },
    #[error("the {0} belongs to another scene")]
    OtherScene(&'static str),
    #[error("the {0} was made on another device")]
    OtherDevice(&'static str),
    #[error("the target's view must show one mip of one layer of a 2D texture on the renderer's device")]
    BadView,
    #[error("the frame's {0}")]
    StageOrder(&'static str),
}

impl From<FormatError> for Error {
    fn from(cause: FormatError) -> Self {
        Self::Blob(cause)
    }
}

impl Error {
    /// Names the file that a blob came from.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        match self {
            Self::Blob(cause) => Self::Format { path: path.into(), cause },
            other => other,
        }
    }

    pub(crate) fn check_limit(what: &'static str, needed: u64, limit: u64) -> Result<(), Self> {
        if needed <= limit { Ok(()) } else { Err(Self::Limit { what, needed, limit }) }
    }

    pub(crate) fn check_range(what: &'static str, valid: bool) -> Result<(), Self> {
        if valid { Ok(()) } else { Err(Self::OutOfRange(what)) }
    }

    pub(crate) fn check_count(what: &'static str, expected: usize, given: usize) -> Result<(), Self> {
        if expected == given { Ok(()) } else { Err(Self::Count { what, expected, given }) }
    }
}
