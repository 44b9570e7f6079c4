//! The hierarchy in the making: the groups so far, and the clusters that no group holds yet.

use std::sync::Arc;

use rayon::prelude::*;
use wsg_formats::{Cluster, ClusterGroup, ClusterSource};

use super::contacts::{Aliases, Contacts};
use super::grouping::{self, Scope};
use super::hierarchy::{HierarchyGroup, HierarchyPart};
use super::member::{Member, Replacement, merged, triangle_count};
use super::simplify::{Simplified, Simplifier};
use super::sphere::Sphere;
use super::split::Item;
use super::{ClusterOptions, level_zero};
use crate::Geometry;

/// A switch error is this many times the root mean square of the drift. Pictures of real models ask for
/// a third to twice as much.
const SWITCH_PER_DRIFT: f32 = 6.0;
/// It is at least this share of a step's largest distance, since a mean hides a lost spike.
const SWITCH_PER_ERROR: f32 = 0.75;

pub(super) struct Builder<'a> {
    level_zero: &'a [Geometry],
    simplifier: Simplifier,
    aliases: Aliases,
    /// Finest first, and without their parents.
    groups: Vec<PendingGroup>,
    /// The coarsest cut so far.
    waiting: Vec<Member>,
    /// Until the first round: the group of each cluster that waits.
    first_groups: Option<(Vec<u32>, usize)>,
    /// For each primitive, the clusters of level 0 that groups hold, and the count of their triangles.
    runs: Vec<(Vec<Member>, u32)>,
}

/// A group whose parents are not known yet.
struct PendingGroup {
    group: HierarchyGroup,
    /// The mean square by which its replacement has drifted from level 0.
    squared_drift: f64,
}

/// What became of some clusters in a round.
enum RoundResult {
    Kept(Vec<Member>),
    /// The group, its clusters of level 0, and for each primitive its replacement with the clusters of that.
    Replaced(PendingGroup, Vec<Member>, Vec<(Geometry, Vec<Member>)>),
}

impl<'a> Builder<'a> {
    pub fn new(level_zero: &'a [Geometry], options: &ClusterOptions) -> Self {
        let (simplifier, groups) =
            rayon::join(|| Simplifier::new(level_zero, options), || level_zero::split(level_zero));
        let group_of =
            (0..).zip(&groups).flat_map(|(group, members)| std::iter::repeat_n(group, members.len()));
        let first_groups = Some((group_of.collect(), groups.len()));
        let waiting: Vec<Member> = groups.into_iter().flatten().collect();
        let aliases = Aliases::new(&waiting, level_zero, simplifier.frame);
        let runs = level_zero.iter().map(|_| Default::default()).collect();
        Self { level_zero, simplifier, aliases, groups: Vec::new(), waiting, first_groups, runs }
    }

    /// The triangles of the coarsest cut so far.
    pub fn triangle_count(&self) -> usize {
        triangle_count(&self.waiting)
    }

    /// Whether that cut could be one group of at most this many `triangles`.
    pub fn fits_one_group(&self, triangles: usize) -> bool {
        self.waiting.len() <= ClusterGroup::MAX_CLUSTERS && self.triangle_count() <= triangles
    }

    /// The clusters that wait, as groups, each with the points that it shares with others.
    fn take_groups(&mut self, scope: Scope) -> Vec<(Vec<Member>, Vec<[f32; 3]>)> {
        let waiting = std::mem::take(&mut self.waiting);
        let contacts = Contacts::new(&waiting, self.level_zero, &self.aliases);
        let (group_of, count) = (self.first_groups.take())
            .unwrap_or_else(|| grouping::partition(&waiting, &contacts.neighbors(), scope));
        let locks = contacts.locks(&waiting, self.level_zero, (&group_of, count));
        let mut groups: Vec<_> = locks.into_iter().map(|locks| (Vec::new(), locks)).collect();
        waiting.into_iter().zip(group_of).for_each(|(member, group)| groups[group as usize].0.push(member));
        groups.iter_mut().for_each(|(members, _)| members.sort_by_key(|member| member.primitive));
        groups
    }

    /// Groups the clusters that wait, and replaces each group by about a `share` of its triangles. The clusters of a
    /// group that gains too little wait for other neighbours.
    pub fn add_round(&mut self, share: f64, scope: Scope) {
        let groups = self.take_groups(scope).into_par_iter().with_max_len(1);
        let outcomes: Vec<RoundResult> =
            groups.map(|(members, locks)| self.replace(members, locks, share, scope)).collect();
        for outcome in outcomes {
            match outcome {
                RoundResult::Kept(members) => self.waiting.extend(members),
                RoundResult::Replaced(pending, runs, replacements) => {
                    for (geometry, members) in replacements {
                        let replacement = Arc::new(Replacement { geometry, group: self.groups.len() });
                        let members = members.into_iter();
                        self.waiting.extend(
                            members.map(|member| Member { replacement: Some(replacement.clone()), ..member }),
                        );
                    }
                    self.add_group(pending, runs);
                }
            }
        }
    }

    fn replace(&self, members: Vec<Member>, locks: Vec<[f32; 3]>, share: f64, scope: Scope) -> RoundResult {
        let by_primitive = || members.chunk_by(|a, b| a.primitive == b.primitive);
        let primitives: Vec<usize> = by_primitive().map(|members| members[0].primitive).collect();
        let geometries: Vec<Geometry> =
            by_primitive().map(|members| merged(members.iter(), self.level_zero)).collect();
        let Some(Simplified { primitives: replacements, error, squared_drift }) =
            self.simplifier.simplify((&primitives, &geometries), locks, share, scope)
        else {
            return RoundResult::Kept(members);
        };
        let mut pending = self.describe(&members, geometries);
        pending.squared_drift += squared_drift;
        let (group, drift) = (&mut pending.group, pending.squared_drift.sqrt() as f32);
        // By the triangle inequality.
        group.error = if error > 0.0 { (group.error + error).next_up().min(f32::MAX) } else { group.error };
        group.switch_error =
            group.switch_error.max(SWITCH_PER_DRIFT * drift).max(SWITCH_PER_ERROR * error).min(f32::MAX);

        let split = |(primitive, geometry): (usize, Geometry)| {
            let mut items: Vec<Item> = Item::of_triangles(&geometry, 0).collect();
            let members = Member::split((primitive, &geometry), &mut items, 0).collect();
            (geometry, members)
        };
        let left =
            primitives.into_iter().zip(replacements).filter(|(_, geometry)| !geometry.indices.is_empty());
        let replacements = left.map(split).collect();
        RoundResult::Replaced(
            pending,
            members.into_iter().filter(|member| member.replacement.is_none()).collect(),
            replacements,
        )
    }

    /// The group of `members`, with the errors of its children. `geometries` are its primitives, or none.
    /// Its runs of level 0 all start at zero yet.
    fn describe(&self, members: &[Member], geometries: Vec<Geometry>) -> PendingGroup {
        let finer = |member: &Member| Some(member.replacement.as_ref()?.group);
        let mut children: Vec<usize> = members.iter().filter_map(finer).collect();
        children.sort_unstable();
        children.dedup();
        let children = || children.iter().map(|&child| &self.groups[child].group);
        let spheres: Vec<Sphere> =
            children().map(|child| Sphere { center: child.center.into(), radius: child.radius }).collect();
        let sphere =
            Sphere::around(&spheres, members.iter().flat_map(|member| member.positions(self.level_zero)));

        let cluster = |member: &Member| Cluster {
            triangle_count: member.triangles.len() as u32,
            source: finer(member).map_or(ClusterSource::LevelZero { first_triangle: 0 }, |group| {
                ClusterSource::Simplified { finer_group: group as u32 }
            }),
        };
        let mut geometries = geometries.into_iter();
        let part = |members: &[Member]| {
            let simplified = members.iter().filter(|member| member.replacement.is_some());
            let whole = geometries.next().filter(|_| simplified.clone().count() == members.len());
            HierarchyPart {
                primitive: members[0].primitive,
                clusters: members.iter().map(cluster).collect(),
                simplified: whole.unwrap_or_else(|| merged(simplified, self.level_zero)),
            }
        };
        let inherited =
            |member: &Member| Some(self.groups[finer(member)?].squared_drift * member.triangles.len() as f64);
        PendingGroup {
            group: HierarchyGroup {
                center: sphere.center.to_array(),
                radius: sphere.radius,
                error: children().map(|child| child.error).fold(0.0, f32::max),
                switch_error: children().map(|child| child.switch_error).fold(0.0, f32::max),
                parents: Vec::new(),
                parts: members.chunk_by(|a, b| a.primitive == b.primitive).map(part).collect(),
            },
            squared_drift: members.iter().filter_map(inherited).sum::<f64>() / triangle_count(members) as f64,
        }
    }

    /// `runs` are its clusters of level 0, which now get their first triangles there.
    fn add_group(&mut self, mut pending: PendingGroup, runs: Vec<Member>) {
        let clusters = pending.group.parts.iter_mut().flat_map(|part| &mut part.clusters);
        let of_level_zero =
            clusters.filter(|cluster| matches!(cluster.source, ClusterSource::LevelZero { .. }));
        for (cluster, member) in of_level_zero.zip(runs) {
            let (runs, next) = &mut self.runs[member.primitive];
            cluster.source = ClusterSource::LevelZero { first_triangle: *next };
            *next += cluster.triangle_count;
            runs.push(member);
        }
        self.groups.push(pending);
    }

    /// Makes roots of the clusters that wait. Returns all groups, coarsest first, and each primitive's runs.
    pub fn finish(mut self) -> (Vec<HierarchyGroup>, Vec<Vec<Member>>) {
        for (mut members, _) in self.take_groups(Scope::Anywhere) {
            let pending = self.describe(&members, Vec::new());
            members.retain(|member| member.replacement.is_none());
            self.add_group(pending, members);
        }
        let mut groups: Vec<HierarchyGroup> =
            self.groups.into_iter().rev().map(|pending| pending.group).collect();
        let mut parents = vec![Vec::new(); groups.len()];
        for (index, group) in (0..).zip(&mut groups) {
            for cluster in group.parts.iter_mut().flat_map(|part| &mut part.clusters) {
                if let ClusterSource::Simplified { finer_group } = &mut cluster.source {
                    *finer_group = parents.len() as u32 - 1 - *finer_group;
                    let parents = &mut parents[*finer_group as usize];
                    parents.extend((parents.last() != Some(&index)).then_some(index));
                }
            }
        }
        groups.iter_mut().zip(parents).for_each(|(group, parents)| group.parents = parents);
        (groups, self.runs.into_iter().map(|(runs, _)| runs).collect())
    }
}
