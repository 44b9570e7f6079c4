//! Gathers clusters into groups with short borders.
//!
//! A border counts by its vertices. One that was locked has more of them, so it tends to end up inside a group.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wsg_formats::{Cluster, ClusterGroup};

use super::GROUP_TRIANGLES;
use super::member::Member;
use super::sphere::Sphere;
use super::split::{Item, into_cells};

/// Clusters that do not touch, but follow each other in space, count as sharing this many vertices.
const NEARNESS: f32 = 0.5;
/// Sets that do not touch are only joined if the sphere around both is at most this many times the sum of theirs.
const LARGEST_GAP: f32 = 1.5;
/// Sweeps in which single clusters change groups.
const REFINEMENTS: usize = 3;

/// Which clusters may share a group.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Near,
    /// As many as the format allows, however far apart. That makes spheres large, so it is a last resort.
    Anywhere,
}

impl Scope {
    /// A set with this many triangles looks for no more, and none gets more than twice as many.
    fn enough_triangles(self) -> usize {
        match self {
            Self::Near => GROUP_TRIANGLES * 3 / 4,
            Self::Anywhere => ClusterGroup::MAX_CLUSTERS * Cluster::MAX_TRIANGLES,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    triangles: usize,
    clusters: usize,
}

impl Size {
    fn of(member: &Member) -> Self {
        Self { triangles: member.triangles.len(), clusters: 1 }
    }

    fn plus(self, other: Self) -> Self {
        Self { triangles: self.triangles + other.triangles, clusters: self.clusters + other.clusters }
    }

    fn minus(self, other: Self) -> Self {
        Self { triangles: self.triangles - other.triangles, clusters: self.clusters - other.clusters }
    }

    fn fits(self, scope: Scope) -> bool {
        self.triangles <= 2 * scope.enough_triangles() && self.clusters <= ClusterGroup::MAX_CLUSTERS
    }
}

/// A group in the making.
#[derive(Default)]
struct Set {
    size: Size,
    sphere: Sphere,
    /// Clusters outside it, or that were, each with a count of shared vertices.
    neighbors: Vec<(u32, u32)>,
}

/// Each cluster's group, and the number of groups. `touching` has pairs of clusters and their shared vertices.
pub(super) fn partition(members: &[Member], touching: &[([u32; 2], u32)], scope: Scope) -> (Vec<u32>, usize) {
    let mut items: Vec<Item> =
        (0..members.len()).map(|at| Item::new(members[at].sphere.center, at)).collect();
    into_cells(&mut items, members.len(), 1);
    let nearby = (1..=2).flat_map(|step| items.iter().zip(items.iter().skip(step)));
    let mut neighbors = vec![Vec::new(); members.len()];
    for ([a, b], shared) in touching.iter().copied().chain(nearby.map(|(a, b)| ([a.number, b.number], 0))) {
        neighbors[a as usize].push((b, shared));
        neighbors[b as usize].push((a, shared));
    }
    let mut group_of = agglomerate(members, &neighbors, scope);
    refine(members, &neighbors, &mut group_of, scope);

    let (mut numbers, mut count) = (vec![None; members.len()], 0);
    for item in &items {
        let group = &mut group_of[item.number as usize];
        *group = *numbers[*group as usize].get_or_insert_with(|| (count, count += 1).0);
    }
    (group_of, count as usize)
}

/// Adds up the shared vertices of equal neighbours.
fn sum_up(neighbors: &mut Vec<(u32, u32)>) {
    neighbors.sort_unstable();
    neighbors.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
}

/// Joins the smallest set to its best neighbour, again and again. Returns for each cluster one that names its set.
fn agglomerate(members: &[Member], neighbors: &[Vec<(u32, u32)>], scope: Scope) -> Vec<u32> {
    let set = |(member, neighbors): (&Member, &Vec<_>)| Set {
        size: Size::of(member),
        sphere: member.sphere,
        neighbors: neighbors.clone(),
    };
    let mut sets: Vec<Set> = members.iter().zip(neighbors).map(set).collect();
    let mut joined_to: Vec<u32> = (0..members.len() as u32).collect();
    let root = |joined_to: &[u32], mut set: u32| {
        while joined_to[set as usize] != set {
            set = joined_to[set as usize];
        }
        set
    };
    let mut queue: BinaryHeap<_> =
        (0..).zip(&sets).map(|(at, set)| Reverse((set.size.triangles, at))).collect();
    while let Some(Reverse((triangles, index))) = queue.pop() {
        let is_stale = sets[index as usize].size.triangles != triangles;
        if is_stale || triangles >= scope.enough_triangles() {
            continue;
        }
        let mut own = std::mem::take(&mut sets[index as usize]);
        own.neighbors.iter_mut().for_each(|neighbor| neighbor.0 = root(&joined_to, neighbor.0));
        own.neighbors.retain(|neighbor| neighbor.0 != index);
        sum_up(&mut own.neighbors);
        let scored =
            |&(other, shared): &(u32, u32)| Some((score(&own, &sets[other as usize], shared, scope)?, other));
        match own.neighbors.iter().filter_map(scored).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, best)) => {
                let other = &mut sets[best as usize];
                (other.size, other.sphere) = (other.size.plus(own.size), other.sphere.joined(own.sphere));
                other.neighbors.append(&mut own.neighbors);
                joined_to[index as usize] = best;
                queue.push(Reverse((other.size.triangles, best)));
            }
            None => sets[index as usize] = own,
        }
    }
    (0..members.len() as u32).map(|member| root(&joined_to, member)).collect()
}

/// How much speaks for joining two sets, if they may be.
fn score(own: &Set, other: &Set, shared: u32, scope: Scope) -> Option<f32> {
    let (radius, radii) = (own.sphere.joined(other.sphere).radius, [own.sphere.radius, other.sphere.radius]);
    let is_near = shared > 0 || scope == Scope::Anywhere || radius <= LARGEST_GAP * (radii[0] + radii[1]);
    let per_side = |set: &Set| 1.0 / (set.size.triangles as f32).sqrt();
    let roundness = (libm::hypotf(radii[0], radii[1]) + f32::MIN_POSITIVE) / (radius + f32::MIN_POSITIVE);
    (is_near && own.size.plus(other.size).fits(scope))
        .then(|| (shared as f32 + NEARNESS) * (per_side(own) + per_side(other)) * roundness)
}

/// Moves each cluster to the group with which it shares most, where there is room.
fn refine(members: &[Member], neighbors: &[Vec<(u32, u32)>], group_of: &mut [u32], scope: Scope) {
    let mut sizes = vec![Size::default(); members.len()];
    for (member, &group) in members.iter().zip(&*group_of) {
        sizes[group as usize] = sizes[group as usize].plus(Size::of(member));
    }
    let mut around = Vec::new();
    for index in (0..REFINEMENTS).flat_map(|_| 0..members.len()) {
        let (own, size) = (group_of[index], Size::of(&members[index]));
        around.clear();
        around.extend(neighbors[index].iter().map(|&(other, shared)| (group_of[other as usize], shared)));
        sum_up(&mut around);
        let has_room =
            |&&(group, _): &&(u32, u32)| group == own || sizes[group as usize].plus(size).fits(scope);
        let best = around.iter().filter(has_room).max_by_key(|&&(group, shared)| (shared, group == own));
        if let Some(&(best, 1..)) = best {
            sizes[own as usize] = sizes[own as usize].minus(size);
            sizes[best as usize] = sizes[best as usize].plus(size);
            group_of[index] = best;
        }
    }
}
