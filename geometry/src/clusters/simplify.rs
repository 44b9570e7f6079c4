//! Makes the replacement of one group.

use foldhash::{HashMap, HashSet};
use glam::Vec3;
use wsg_formats::{Attribute, Cluster};

use super::grouping::Scope;
use super::{ClusterOptions, drift};
use crate::Geometry;
use crate::chain::Reduction;
use crate::cleanup::MOST_PARTS_OF_A_TILE;
use crate::frame::Frame;
use crate::geometry::triangle_count;
use crate::measure::Reference;
use crate::mesh::{Channels, Vertex};
use crate::source::{Constraints, Source};
use crate::weld::bits;

/// A replacement with more than this share of its group's triangles is not worth storing.
const WORTHWHILE_SHARE: f64 = 0.85;
/// Clean-up spares what is large beside the mesh, and ends a chain instead. A stalled hierarchy must go on, so it
/// passes the mesh off as this many times its size.
const LAST_RESORT_SIZE: f32 = 4.0;
/// An attribute of a locked vertex that is this near to what it was has only been rounded.
const ROUNDING: f32 = 2e-3;

/// What all groups of a mesh share, so that neighbours weigh their collapses alike.
pub(super) struct Simplifier {
    pub frame: Frame,
    channels: Channels,
    lock_borders: bool,
    pinned_points: HashSet<[u32; 3]>,
    /// Those that are only held like junctions.
    shared_points: HashSet<[u32; 3]>,
}

/// What replaces a group. Lengths are in mesh units, and measured from the group's own clusters.
pub(super) struct Simplified {
    /// One for each primitive of the group. Not all are empty.
    pub primitives: Vec<Geometry>,
    /// A bound on the two-sided distance.
    pub error: f32,
    /// The mean of the squared drift of positions and attributes.
    pub squared_drift: f64,
}

impl Simplifier {
    pub fn new(level_zero: &[Geometry], options: &ClusterOptions) -> Self {
        let frame = Frame::new(level_zero);
        let set = |points: &[[f32; 3]]| points.iter().map(|&point| bits(point.into())).collect();
        let is_soup = is_soup(level_zero, frame, &options.locked_points);
        let (pins, junctions) = if is_soup {
            (&[][..], &options.locked_points[..])
        } else {
            (&options.locked_points[..], &[][..])
        };
        Self {
            frame,
            channels: Channels::new(level_zero, frame.scale, &[]),
            lock_borders: options.lock_borders,
            pinned_points: set(&[&options.pinned_points, pins].concat()),
            shared_points: set(junctions),
        }
    }

    /// Reduces `geometries`, which are parts of these `primitives`, to about a `share` of their triangles.
    /// Gives none if locks or topology leave too little to gain.
    pub fn simplify(
        &self,
        (primitives, geometries): (&[usize], &[Geometry]),
        mut pinned_points: Vec<[f32; 3]>,
        share: f64,
        scope: Scope,
    ) -> Option<Simplified> {
        let among = |set: &HashSet<[u32; 3]>| -> Vec<[f32; 3]> {
            let points = geometries.iter().filter(|_| !set.is_empty()).flat_map(|it| &it.positions);
            points.copied().filter(|&point| set.contains(&bits(point.into()))).collect()
        };
        pinned_points.extend(among(&self.pinned_points));
        let constraints = Constraints {
            pin_borders: self.lock_borders,
            pinned_points: &pinned_points,
            shared_points: &among(&self.shared_points),
            face_weights: &[],
        };
        let mut source =
            Source::new(geometries, self.frame, self.channels.stored_for(primitives), constraints);
        for vertex in source.mesh.vertices.iter_mut().filter(|vertex| vertex.flags & Vertex::SHARED != 0) {
            vertex.flags = vertex.flags & !Vertex::SHARED | Vertex::JUNCTION;
        }
        if scope == Scope::Anywhere {
            source.frame.size *= LAST_RESORT_SIZE;
        }
        let most = (triangle_count(geometries) as f64 * WORTHWHILE_SHARE) as usize;
        if source.mesh.face_count == 0 {
            return (most > 0).then(|| point_for(geometries));
        }
        let pins = source.mesh.vertices.iter().filter(|vertex| vertex.flags & Vertex::PINNED != 0).count();
        let target = target(source.mesh.face_count, pins, share);
        if target > most {
            return None;
        }
        let reference = Reference::new(source);
        let (reduction, source) = (Reduction::new(&reference, target), &reference.source);
        if reduction.mesh().face_count > most {
            return None;
        }
        let mut primitives = source.export(reduction.mesh(), geometries);
        let pinned_points: HashSet<_> = pinned_points.into_iter().map(|point| bits(point.into())).collect();
        for (replacement, original) in primitives.iter_mut().zip(geometries) {
            restore_pins(replacement, original, &pinned_points);
        }
        let scale = f64::from(self.frame.scale);
        Some(Simplified {
            primitives,
            error: reduction.measure(),
            squared_drift: drift::mean_square(source, &reduction) / (scale * scale),
        })
    }
}

/// Whether `shared_points` lie on so many parts that the mesh is no tile. One group is too little to tell by.
fn is_soup(level_zero: &[Geometry], frame: Frame, shared_points: &[[f32; 3]]) -> bool {
    if shared_points.is_empty() {
        return false;
    }
    let constraints = Constraints { shared_points, ..Constraints::default() };
    let mesh = Source::new(level_zero, frame, Channels::default(), constraints).mesh;
    let shared = mesh.vertices.iter().filter(|vertex| vertex.flags & Vertex::SHARED != 0);
    let parts: HashSet<u32> = shared.map(|vertex| mesh.faces[vertex.corner.face()].part).collect();
    parts.len() > MOST_PARTS_OF_A_TILE
}

/// Each pin needs about one face, which is then of no use to the shape. So only the other faces are shared out.
fn target(faces: usize, pins: usize, share: f64) -> usize {
    let needed = faces.min(pins);
    let target = needed + ((faces - needed) as f64 * share).ceil() as usize;
    // A target near a whole number of clusters fills them.
    let full = (target + Cluster::MAX_TRIANGLES / 2) / Cluster::MAX_TRIANGLES * Cluster::MAX_TRIANGLES;
    if full.abs_diff(target) <= target / 8 { full.min(faces) } else { target }
}

/// The replacement of triangles that all lack an area, since no group may vanish.
fn point_for(geometries: &[Geometry]) -> Simplified {
    let mut primitives = vec![Geometry::default(); geometries.len()];
    primitives[0] = geometries[0].gather(&[0], vec![0; 3]);
    Simplified { primitives, error: 0.0, squared_drift: 0.0 }
}

/// Gives pinned vertices the very bits that they had. The working form joins and normalises attributes that are
/// equal but for rounding.
fn restore_pins(replacement: &mut Geometry, original: &Geometry, pinned_points: &HashSet<[u32; 3]>) {
    if original.attribute_values().count() == 1 {
        return;
    }
    let mut originals: HashMap<[u32; 3], Vec<usize>> = HashMap::default();
    for (vertex, point) in original.positions.iter().map(|&point| bits(point.into())).enumerate() {
        if pinned_points.contains(&point) {
            originals.entry(point).or_default().push(vertex);
        }
    }
    for vertex in 0..replacement.positions.len() {
        let Some(candidates) = originals.get(&bits(Vec3::from(replacement.positions[vertex]))) else {
            continue;
        };
        let scored = candidates
            .iter()
            .map(|&candidate| (differences(replacement, vertex, original, candidate), candidate));
        let near = scored.filter(|([others, _], _)| *others <= ROUNDING);
        if let Some((_, from)) = near.min_by(|a, b| (a.0[0] + a.0[1]).total_cmp(&(b.0[0] + b.0[1]))) {
            copy(&mut replacement.normals, vertex, &original.normals, from);
            copy(&mut replacement.tangents, vertex, &original.tangents, from);
            copy(&mut replacement.uv0, vertex, &original.uv0, from);
            copy(&mut replacement.uv1, vertex, &original.uv1, from);
            copy(&mut replacement.colors, vertex, &original.colors, from);
        }
    }
}

fn copy<T: Copy>(to: &mut Option<Vec<T>>, vertex: usize, from: &Option<Vec<T>>, source: usize) {
    to.iter_mut().zip(from).for_each(|(to, from)| to[vertex] = from[source]);
}

/// The largest difference between two vertices in all but their tangents, and that in their tangents. Those may differ
/// by more than rounding, as they are made perpendicular to the normals.
fn differences(a: &Geometry, at: usize, b: &Geometry, bt: usize) -> [f32; 2] {
    let mut largest = [0.0_f32; 2];
    for ((attribute, width, ours), (.., theirs)) in a.attribute_values().zip(b.attribute_values()) {
        let largest = &mut largest[usize::from(attribute == Attribute::Tangent)];
        let lanes = ours[at * width..][..width].iter().zip(&theirs[bt * width..]);
        *largest = lanes.map(|(ours, theirs)| (ours - theirs).abs()).fold(*largest, f32::max);
    }
    largest
}
