//! How large a mesh may be.

/// The most triangles in one mesh, over all its primitives.
pub const MAX_TRIANGLES: usize = 1 << 28;

/// A face of the working form has 24 bits for its primitive.
pub(crate) const MAX_PRIMITIVES: usize = 1 << 24;

/// No corner, vertex or face. The limits leave it free.
pub(crate) const NONE: u32 = u32::MAX;
