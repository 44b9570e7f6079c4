//! What can go wrong, and where.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file does not exist.
    NotFound,
    /// A file could not be read or written.
    Io,
    /// A file is damaged, or breaks the rules of its format.
    Invalid,
    /// A file is sound, but needs something that is not implemented.
    Unsupported,
    /// A file passes one of the stated limits.
    Limit,
    /// A model refers to a file that it may not read.
    Forbidden,
    /// The options, or a `wsg.toml`, cannot be followed.
    Settings,
    /// There were warnings, and [`Options::strict`](crate::Options::strict) is set.
    Strict,
    /// A fault in the baker itself.
    Internal,
}

/// A failure. Displays as the file, the part of it, and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct Error {
    path: PathBuf,
    fault: Fault,
}

impl Error {
    /// The file that is at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.fault.kind
    }
}

/// A failure on its way up, gathering context, before it meets its file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub kind: ErrorKind,
    message: String,
}

pub(crate) type Fallible<T> = Result<T, Fault>;

impl Fault {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn in_file(self, path: &Path) -> Error {
        Error { path: path.to_owned(), fault: self }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::NotFound => Self::new(ErrorKind::NotFound, "no such file"),
            _ => Self::new(ErrorKind::Io, error),
        }
    }
}

impl From<wsg_geometry::GeometryError> for Fault {
    fn from(error: wsg_geometry::GeometryError) -> Self {
        Self::invalid(error)
    }
}

impl From<wsg_formats::FormatError> for Fault {
    fn from(error: wsg_formats::FormatError) -> Self {
        Self::invalid(error)
    }
}

/// Says where a failure happened.
pub(crate) trait Locate<T> {
    fn at<P: Display>(self, context: impl FnOnce() -> P) -> Fallible<T>;
    fn in_file(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<Fault>> Locate<T> for Result<T, E> {
    fn at<P: Display>(self, context: impl FnOnce() -> P) -> Fallible<T> {
        self.map_err(Into::into)
            .map_err(|fault| Fault::new(fault.kind, format_args!("{}: {fault}", context())))
    }

    fn in_file(self, path: &Path) -> Result<T, Error> {
        self.map_err(|error| error.into().in_file(path))
    }
}

/// Returns a [`Fault`] of the given kind, or of kind `Invalid`.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::error::Fault::new($crate::ErrorKind::$kind, format_args!($($message)+)))
    };
    ($($message:tt)+) => {
        $crate::error::fail!(Invalid, $($message)+)
    };
}
pub(crate) use fail;

pub(crate) fn damaged_image(cause: impl Display) -> Fault {
    Fault::invalid(format_args!("the image is damaged: {cause}"))
}

/// How messages refer to a record: `mesh "hull"`, or `mesh 3` if it has no name.
pub(crate) fn label(kind: &str, index: usize, name: &str) -> String {
    if name.is_empty() { format!("{kind} {index}") } else { format!("{kind} \"{name}\"") }
}
