//! What can be wrong with geometry, or with what is asked of it.

use wsg_formats::MAX_LEVELS;

use crate::limits::{MAX_PRIMITIVES, MAX_TRIANGLES};

/// Invalid geometry or options.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum GeometryError {
    #[error("there are no triangles")]
    Empty,
    #[error("{count} indices do not make whole triangles")]
    PartialTriangle { count: usize },
    #[error("index {index} is out of range: there are {vertex_count} vertices")]
    IndexOutOfRange { index: u32, vertex_count: usize },
    #[error("there are {count} {attribute} for {vertex_count} positions")]
    AttributeCount { attribute: &'static str, count: usize, vertex_count: usize },
    #[error("the {attribute} hold NaN or infinity at vertex {vertex}")]
    NotFinite { attribute: &'static str, vertex: usize },
    #[error("the position of vertex {vertex} is more than 1e18 from the origin")]
    TooFar { vertex: usize },
    #[error(
        "{triangles} triangles and {vertices} vertices; a mesh holds up to {MAX_TRIANGLES} triangles and three times as many vertices"
    )]
    TooLarge { triangles: usize, vertices: usize },
    #[error("the joint weights of vertex {vertex} are negative, or sum to {sum} and not to 1")]
    Weights { vertex: usize, sum: f32 },
    #[error("pose {pose} holds NaN or infinity")]
    Pose { pose: usize },
    #[error("{count} primitives; a mesh holds up to {MAX_PRIMITIVES}")]
    TooManyPrimitives { count: usize },
    #[error("{count} levels; a mesh has 1 to {MAX_LEVELS}")]
    LevelCount { count: usize },
    #[error("a ratio of {ratio}; each lies between 0 and 1, and below the one before it")]
    Ratio { ratio: f32 },
    #[error("an error limit of {limit}; it must be zero or more")]
    ErrorLimit { limit: f32 },
    #[error("a face weight of {weight}; each must be positive and finite")]
    FaceWeight { weight: f32 },
    #[error("a mesh with a skin or morph targets cannot have clusters")]
    Deforms,
    #[error("the clusters were built for another level 0")]
    ForeignHierarchy,
}
