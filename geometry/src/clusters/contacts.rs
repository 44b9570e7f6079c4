//! Where clusters touch: at equal positions, or across a crack too fine to be meant.

use foldhash::HashMap;
use glam::Vec3;
use rayon::prelude::*;

use super::member::Member;
use crate::Geometry;
use crate::frame::Frame;
use crate::math::parallel::{filled, split_mut};
use crate::source::WELD_TOLERANCE;
use crate::weld::{bits, weld_nearly};

/// Of more clusters at one point, only successive ones count as neighbours, since all pairs would be quadratic.
const MOST_TO_PAIR: usize = 8;
const MEMBERS_PER_TASK: usize = 32;

/// A position's hash. Two that collide are only locked without need.
fn fingerprint(position: Vec3) -> u64 {
    let mix = |hash: u64, axis: u32| {
        let product = (hash ^ u64::from(axis)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ product >> 29
    };
    bits(position).into_iter().fold(0x243f_6a88_85a3_08d3, mix)
}

/// For the fingerprints of border points that welding would join to another, that one's.
pub(super) struct Aliases(HashMap<u64, u64>);

impl Aliases {
    /// `members` are all of level 0.
    pub fn new(members: &[Member], level_zero: &[Geometry], frame: Frame) -> Self {
        // Around a point that is on no border, each neighbour comes as often ahead as behind.
        let unbalanced = |member: &Member| {
            let fingerprints: Vec<u64> = member.positions(level_zero).map(fingerprint).collect();
            let mut balances = vec![0_u32; fingerprints.len()];
            for triangle in &member.triangles {
                let hashes = triangle.map(|vertex| fingerprints[usize::from(vertex)] as u32);
                for side in 0..3 {
                    let balance = &mut balances[usize::from(triangle[side])];
                    *balance =
                        balance.wrapping_add(hashes[(side + 1) % 3]).wrapping_sub(hashes[(side + 2) % 3]);
                }
            }
            let points = member.positions(level_zero).map(bits).zip(balances);
            points.filter(|&(_, balance)| balance != 0).collect::<Vec<_>>()
        };
        let mut points: Vec<([u32; 3], u32)> =
            members.par_iter().with_min_len(MEMBERS_PER_TASK).flat_map_iter(unbalanced).collect();
        points.par_sort_unstable_by_key(|&([x, y, z], _)| {
            u128::from(x) << 64 | u128::from(y) << 32 | u128::from(z)
        });
        let border: Vec<Vec3> = (points.par_chunk_by(|a, b| a.0 == b.0))
            .filter(|copies| copies.iter().fold(0_u32, |sum, copy| sum.wrapping_add(copy.1)) != 0)
            .map(|copies| copies[0].0.map(f32::from_bits).into())
            .collect();
        let working = (0..).zip(border.iter().map(|&point| point * frame.scale));
        let pairs = weld_nearly(working, frame.min, frame.size * WELD_TOLERANCE);
        let of = |point: u32| fingerprint(border[point as usize]);
        Self(pairs.into_iter().map(|(from, to)| (of(from), of(to))).collect())
    }

    fn fingerprint(&self, position: Vec3) -> u64 {
        let own = fingerprint(position);
        self.0.get(&own).copied().unwrap_or(own)
    }
}

/// A vertex of a cluster.
#[derive(Clone, Copy, Default)]
struct Contact {
    point: u64,
    member: u32,
    /// In the cluster's geometry.
    vertex: u32,
}

/// The vertices at the points that several clusters have, by point and then by cluster.
pub(super) struct Contacts(Vec<Contact>);

impl Contacts {
    pub fn new(members: &[Member], level_zero: &[Geometry], aliases: &Aliases) -> Self {
        let sizes = || members.iter().map(|member| member.vertices.len());
        let mut all = filled(sizes().sum(), Contact::default());
        let lists = split_mut(&mut all, sizes()).into_par_iter().zip(members).enumerate();
        lists.with_min_len(MEMBERS_PER_TASK).for_each(|(index, (list, member))| {
            for (contact, (position, &vertex)) in
                list.iter_mut().zip(member.positions(level_zero).zip(&member.vertices))
            {
                *contact = Contact { point: aliases.fingerprint(position), member: index as u32, vertex };
            }
        });
        all.par_sort_unstable_by_key(|contact| u128::from(contact.point) << 32 | u128::from(contact.member));
        let shared = Self::by_point(&all).filter(|at| at[0].member != at[at.len() - 1].member);
        Self(shared.flatten_iter().copied().collect())
    }

    fn by_point(contacts: &[Contact]) -> impl ParallelIterator<Item = &[Contact]> {
        contacts.par_chunk_by(|a, b| a.point == b.point)
    }

    /// Each two clusters that touch, the lower first, and at how many points.
    pub fn neighbors(&self) -> Vec<([u32; 2], u32)> {
        let add_pairs = |mut pairs: Vec<u64>, at: &[Contact]| {
            let members =
                || at.chunk_by(|a, b| a.member == b.member).map(|copies| u64::from(copies[0].member));
            let reach = if members().count() > MOST_TO_PAIR { 1 } else { MOST_TO_PAIR };
            for (index, low) in members().enumerate().take(MOST_TO_PAIR * MOST_TO_PAIR) {
                pairs.extend(members().skip(index + 1).take(reach).map(|high| low << 32 | high));
            }
            pairs
        };
        let mut pairs: Vec<u64> = Self::by_point(&self.0).fold(Vec::new, add_pairs).flatten_iter().collect();
        pairs.par_sort_unstable();
        let counted = |copies: &[u64]| ([(copies[0] >> 32) as u32, copies[0] as u32], copies.len() as u32);
        pairs.par_chunk_by(|a, b| a == b).map(counted).collect()
    }

    /// For each group, the positions that it shares with another, in no order and not only once.
    pub fn locks(
        &self,
        members: &[Member],
        level_zero: &[Geometry],
        (group_of, group_count): (&[u32], usize),
    ) -> Vec<Vec<[f32; 3]>> {
        let group = |contact: &Contact| group_of[contact.member as usize];
        let between_groups = |at: &&[Contact]| at.iter().any(|contact| group(contact) != group(&at[0]));
        let mut locked: Vec<(u32, [f32; 3])> = Self::by_point(&self.0)
            .filter(between_groups)
            .flatten_iter()
            .map(|it| {
                (group(it), members[it.member as usize].geometry(level_zero).positions[it.vertex as usize])
            })
            .collect();
        locked.par_sort_unstable_by_key(|lock| lock.0);
        let start = |group: usize| locked.partition_point(|lock| (lock.0 as usize) < group);
        let of_group =
            |group: usize| locked[start(group)..start(group + 1)].iter().map(|lock| lock.1).collect();
        (0..group_count).into_par_iter().map(of_group).collect()
    }
}
