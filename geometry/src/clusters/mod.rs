//! Levels within one mesh: a hierarchy of clusters, from which a renderer picks a cut without cracks.

mod builder;
mod contacts;
mod drift;
mod grouping;
pub(crate) mod hierarchy;
mod level_zero;
mod member;
mod order;
mod simplify;
mod sphere;
mod split;
mod switch;

use wsg_formats::Cluster;

use self::builder::Builder;
use self::grouping::Scope;
use crate::geometry::validate::validate_mesh;
use crate::{ClusterHierarchy, Geometry, GeometryError};

/// What a group aims for. Smaller ones follow the distance from the eye more closely, and lock more of their vertices.
const GROUP_TRIANGLES: usize = 16 * Cluster::MAX_TRIANGLES;
/// The share of its free triangles that a group keeps in a round after the first. With the locked ones, that is
/// a little under half.
const KEPT_SHARE: f64 = 0.4;
/// A cut of at most this many triangles is left as the root.
const ROOT_TRIANGLES: usize = 2 * Cluster::MAX_TRIANGLES;
/// A round that leaves more than this share of the triangles has stalled.
const STALLED_SHARE: f64 = 0.9;
/// The hierarchy ends after this many stalled rounds in a row.
const MOST_STALLS: usize = 3;

/// Options for [`build_clusters`]. The pins are those of [`LevelOptions`](crate::LevelOptions).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ClusterOptions {
    /// Pins every vertex on an open border.
    pub lock_borders: bool,
    /// Pins the border vertices at these positions, as [`border_points`](crate::border_points) gives them.
    /// If they lie on more than 16 separate parts, a group lets go of them once they need a tenth of its vertices.
    pub locked_points: Vec<[f32; 3]>,
    /// Pins the vertices at exactly these positions, on a border or not.
    pub pinned_points: Vec<[f32; 3]>,
    /// Goes from level 0 straight to a quarter of its triangles. That halves the bytes of the pages, and more
    /// triangles are drawn close by.
    pub skip_half_level: bool,
}

/// Builds the hierarchy of a mesh that does not deform, on rayon's current pool.
///
/// The triangles of `level_zero` are put in the order of their clusters, which suits a GPU's cache, and its vertices
/// in the order of their first use. Unused vertices go, and nothing else changes. It should have its final normals and
/// tangents, since [`pack_clustered`](crate::pack_clustered) must get it as it is left here.
///
/// ```
/// use wsg_geometry::{ClusterOptions, Level, build_clusters, pack_clustered, shapes};
///
/// let mut level_zero = vec![shapes::icosphere(1.0, 5)];
/// let hierarchy = build_clusters(&mut level_zero, &ClusterOptions::default())?;
/// assert!(hierarchy.cut(&level_zero, |_| false)[0].triangle_count() <= 256);
/// let mesh = pack_clustered(&[Level::new(level_zero)], &hierarchy, None)?;
/// assert_eq!(mesh.clusters.len(), hierarchy.groups().len());
/// # Ok::<(), wsg_geometry::GeometryError>(())
/// ```
pub fn build_clusters(
    level_zero: &mut [Geometry],
    options: &ClusterOptions,
) -> Result<ClusterHierarchy, GeometryError> {
    validate_mesh(level_zero)?;
    if level_zero.iter().any(Geometry::deforms) {
        return Err(GeometryError::Deforms);
    }
    let mut builder = Builder::new(level_zero, options);
    let (mut share, mut stalls) = (if options.skip_half_level { 0.25 } else { 0.5 }, 0);
    while !builder.fits_one_group(ROOT_TRIANGLES) && stalls < MOST_STALLS {
        let before = builder.triangle_count();
        builder.add_round(share, if stalls > 0 { Scope::Anywhere } else { Scope::Near });
        stalls = if builder.triangle_count() as f64 > STALLED_SHARE * before as f64 { stalls + 1 } else { 0 };
        share = KEPT_SHARE;
    }
    let (groups, runs) = builder.finish();
    level_zero::reorder(level_zero, runs);
    Ok(ClusterHierarchy {
        groups,
        triangle_counts: level_zero.iter().map(Geometry::triangle_count).collect(),
    })
}
