//! A cluster while the hierarchy is built, and the geometry that several make together.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use glam::Vec3;
use wsg_formats::Cluster;

use super::order;
use super::sphere::Sphere;
use super::split::{Item, into_cells};
use crate::Geometry;
use crate::limits::NONE;
use crate::math::lanes::{EMPTY, join, row, vector};
use crate::weld::bits;

/// One primitive of what replaces a group.
pub(super) struct Replacement {
    pub geometry: Geometry,
    /// The group, counted in the order of making.
    pub group: usize,
}

/// A cluster that is, or will be, a member of a group.
pub(super) struct Member {
    pub primitive: usize,
    /// What it is a part of. None in level 0.
    pub replacement: Option<Arc<Replacement>>,
    /// Indices into its geometry, in the order of their first use.
    pub vertices: Vec<u32>,
    /// Indices into `vertices`.
    pub triangles: Vec<[u16; 3]>,
    /// Around its box.
    pub sphere: Sphere,
}

impl Member {
    /// Cuts some triangles of one primitive into as few clusters as can hold them. `items` number them from `first_number`.
    pub fn split(
        (primitive, geometry): (usize, &Geometry),
        items: &mut [Item],
        first_number: usize,
    ) -> impl Iterator<Item = Self> {
        let count = items.len().div_ceil(Cluster::MAX_TRIANGLES);
        into_cells(items, count, 1).into_iter().map(move |cell| {
            cell.sort_unstable_by_key(|item| item.number);
            let triangles = cell.iter().map(|item| geometry.triangles()[item.number as usize - first_number]);
            Self::new(primitive, geometry, triangles)
        })
    }

    fn new(primitive: usize, geometry: &Geometry, triangles: impl Iterator<Item = [u32; 3]>) -> Self {
        let (vertices, triangles) = renumbered(triangles);
        let mut triangles = order::for_cache(&triangles, vertices.len());
        let (mut new_of, mut ordered) = (vec![u16::MAX; vertices.len()], Vec::with_capacity(vertices.len()));
        for corner in triangles.as_flattened_mut() {
            let new = &mut new_of[usize::from(*corner)];
            if *new == u16::MAX {
                *new = ordered.len() as u16;
                ordered.push(vertices[usize::from(*corner)]);
            }
            *corner = *new;
        }
        let point = |&vertex: &u32| [row(geometry.positions[vertex as usize].into(), 0.0); 2];
        let [min, max] = vertices.iter().map(point).fold(EMPTY, join).map(vector);
        let sphere = Sphere { center: min.midpoint(max), radius: 0.5 * min.distance(max) };
        Self { primitive, replacement: None, vertices: ordered, triangles, sphere }
    }

    /// What its `vertices` are indices into.
    pub fn geometry<'a>(&'a self, level_zero: &'a [Geometry]) -> &'a Geometry {
        self.replacement.as_ref().map_or(&level_zero[self.primitive], |replacement| &replacement.geometry)
    }

    /// One for each of its vertices.
    pub fn positions<'a>(&'a self, level_zero: &'a [Geometry]) -> impl Iterator<Item = Vec3> + Clone {
        let positions = &self.geometry(level_zero).positions;
        self.vertices.iter().map(|&vertex| positions[vertex as usize].into())
    }
}

/// The distinct vertices of a cluster's triangles, and the triangles as indices among those.
fn renumbered(triangles: impl Iterator<Item = [u32; 3]>) -> (Vec<u32>, Vec<[u16; 3]>) {
    // An open hash table, which a cluster cannot fill to half.
    const SLOT_BITS: u32 = (8 * Cluster::MAX_TRIANGLES).ilog2();
    let (mut slots, mut vertices) = ([u16::MAX; 1 << SLOT_BITS], Vec::with_capacity(Cluster::MAX_TRIANGLES));
    let mut local = |vertex: u32| {
        let mut slot = (vertex.wrapping_mul(0x9e37_79b9) >> (32 - SLOT_BITS)) as usize;
        loop {
            match vertices.get(usize::from(slots[slot])) {
                Some(&known) if known == vertex => return slots[slot],
                Some(_) => slot = (slot + 1) % slots.len(),
                None => {
                    slots[slot] = vertices.len() as u16;
                    vertices.push(vertex);
                    return slots[slot];
                }
            }
        }
    };
    let triangles = triangles.map(|[a, b, c]| [local(a), local(b), local(c)]).collect();
    (vertices, triangles)
}

pub(super) fn triangle_count(members: &[Member]) -> usize {
    members.iter().map(|member| member.triangles.len()).sum()
}

/// The triangles of some clusters of one primitive, in order, with equal vertices shared.
pub(super) fn merged<'a>(
    members: impl Iterator<Item = &'a Member> + Clone,
    level_zero: &[Geometry],
) -> Geometry {
    let most: usize = members.clone().map(|member| member.vertices.len()).sum();
    let (mut last_at, mut indices) = (HashMap::with_capacity(most), Vec::with_capacity(6 * most));
    let (mut sources, mut earlier) = (Vec::with_capacity(most), Vec::with_capacity(most));
    let mut new_of = Vec::new();
    for member in members {
        let geometry = member.geometry(level_zero);
        new_of.clear();
        for source in member.vertices.iter().map(|&vertex| (geometry, vertex as usize)) {
            let last = last_at.entry(bits(geometry.positions[source.1].into())).or_insert(NONE);
            let mut known = *last;
            while known != NONE && !are_equal(sources[known as usize], source) {
                known = earlier[known as usize];
            }
            if known == NONE {
                known = sources.len() as u32;
                sources.push(source);
                earlier.push(std::mem::replace(last, known));
            }
            new_of.push(known);
        }
        indices.extend(member.triangles.as_flattened().iter().map(|&corner| new_of[usize::from(corner)]));
    }
    Geometry {
        positions: sources.iter().map(|&(geometry, vertex)| geometry.positions[vertex]).collect(),
        normals: collected(&sources, |geometry| &geometry.normals),
        tangents: collected(&sources, |geometry| &geometry.tangents),
        uv0: collected(&sources, |geometry| &geometry.uv0),
        uv1: collected(&sources, |geometry| &geometry.uv1),
        colors: collected(&sources, |geometry| &geometry.colors),
        indices,
        ..Geometry::default()
    }
}

/// An attribute of vertices whose geometries all have it, or all lack it.
fn collected<T: Copy>(
    sources: &[(&Geometry, usize)],
    attribute: impl Fn(&Geometry) -> &Option<Vec<T>>,
) -> Option<Vec<T>> {
    attribute(sources.first()?.0).as_ref()?;
    let mut values = Vec::with_capacity(sources.len());
    values
        .extend(sources.iter().filter_map(|&(geometry, vertex)| Some(attribute(geometry).as_ref()?[vertex])));
    Some(values)
}

/// Whether two vertices at one position have the same attributes.
fn are_equal((a, at): (&Geometry, usize), (b, bt): (&Geometry, usize)) -> bool {
    fn equal<T: PartialEq>(a: &Option<Vec<T>>, at: usize, b: &Option<Vec<T>>, bt: usize) -> bool {
        a.as_ref().map(|values| &values[at]) == b.as_ref().map(|values| &values[bt])
    }
    std::ptr::eq(a, b) && at == bt
        || equal(&a.normals, at, &b.normals, bt)
            && equal(&a.uv0, at, &b.uv0, bt)
            && equal(&a.uv1, at, &b.uv1, bt)
            && equal(&a.tangents, at, &b.tangents, bt)
            && equal(&a.colors, at, &b.colors, bt)
}
