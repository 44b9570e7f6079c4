//! The entities that have blended primitives, in clumps of neighbours, so that a view can pass over the unseen
//! ones without visiting them.

use glam::Vec3;

use crate::scene::records::{Instance, NONE};
use crate::{Scene, Sphere};

const CLUMP: usize = 64;

/// This many moves scatter the clumps about as much as one newcomer does.
const MOVES_PER_NEWCOMER: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub slot: u32,
    /// None while it is hidden.
    pub shown: Option<Shown>,
    is_touched: bool,
}

/// All that sorting needs of an entity, which spares it a cache miss on the entity's record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shown {
    /// Enlarged as far as a glowing mesh can be.
    pub sphere: Sphere,
    pub mesh: u32,
    pub mirrored: bool,
}

/// What holds a run of members.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clump {
    pub sphere: Sphere,
    pub largest_radius: f32,
}

#[derive(Debug, Default)]
pub(crate) struct BlendedSet {
    /// Counts the changes, so that a view knows whether its order still holds.
    pub version: u64,
    members: Vec<Member>,
    /// Each slot's index in `members`, or `NONE`. Slots past the end have none.
    index_of: Vec<u32>,
    clumps: Vec<Option<Clump>>,
    /// The indices of the members whose spheres are out of date. Some may be past the end.
    touched: Vec<usize>,
    /// The moves since the members were last put next to their neighbours.
    disorder: usize,
}

impl BlendedSet {
    /// Each clump that has a visible member, with all its members.
    pub fn clumps(&self) -> impl Iterator<Item = (Clump, &[Member])> {
        self.clumps
            .iter()
            .zip(self.members.chunks(CLUMP))
            .filter_map(|(clump, members)| Some(((*clump)?, members)))
    }

    pub fn insert(&mut self, slot: u32) {
        self.index_of.resize(self.index_of.len().max(slot as usize + 1), NONE);
        self.index_of[slot as usize] = self.members.len() as u32;
        self.members.push(Member { slot, shown: None, is_touched: false });
        self.disorder += MOVES_PER_NEWCOMER;
        self.touch(slot);
    }

    pub fn remove(&mut self, slot: u32) {
        let Some(index) = self.index(slot) else { return };
        self.members.swap_remove(index);
        self.index_of[slot as usize] = NONE;
        self.version += 1;
        if let Some(moved) = self.members.get_mut(index) {
            (self.index_of[moved.slot as usize], moved.is_touched) = (index as u32, true);
            self.touched.push(index);
            self.disorder += MOVES_PER_NEWCOMER;
        }
    }

    fn index(&self, slot: u32) -> Option<usize> {
        self.index_of.get(slot as usize).filter(|&&index| index != NONE).map(|&index| index as usize)
    }

    /// Has a member's sphere worked out again. Any other slot is passed over.
    pub fn touch(&mut self, slot: u32) {
        if let Some(index) = self.index(slot)
            && !std::mem::replace(&mut self.members[index].is_touched, true)
        {
            self.touched.push(index);
        }
    }

    pub fn touch_if(&mut self, is_changed: impl Fn(u32) -> bool) {
        for index in 0..self.members.len() {
            Some(self.members[index].slot)
                .filter(|&slot| is_changed(slot))
                .into_iter()
                .for_each(|slot| self.touch(slot));
        }
    }

    fn refit(&mut self, shown_as: impl Fn(u32) -> Option<Shown>) {
        self.touched.retain(|&index| index < self.members.len());
        self.version += u64::from(!self.touched.is_empty());
        self.disorder += self.touched.len();
        for index in &mut self.touched {
            let member = &mut self.members[*index];
            (member.shown, member.is_touched) = (shown_as(member.slot), false);
            *index /= CLUMP;
        }
        self.clumps.resize(self.members.len().div_ceil(CLUMP), None);
        if self.disorder * 2 > self.members.len() * MOVES_PER_NEWCOMER {
            self.disorder = 0;
            gather_neighbours(&mut self.members);
            self.members
                .iter()
                .zip(0..)
                .for_each(|(member, index)| self.index_of[member.slot as usize] = index);
            self.touched.clear();
            self.touched.extend(0..self.clumps.len());
        }
        self.touched.sort_unstable();
        self.touched.dedup();
        for clump in self.touched.drain(..) {
            self.clumps[clump] = self.members.chunks(CLUMP).nth(clump).and_then(clump_around);
        }
    }
}

/// The lowest and the highest of the visible members' centres.
fn span(members: &[Member]) -> Option<[Vec3; 2]> {
    let centers = members.iter().filter_map(|member| Some([member.shown?.sphere.center; 2]));
    centers.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

fn clump_around(members: &[Member]) -> Option<Clump> {
    let [min, max] = span(members)?;
    let largest_radius =
        members.iter().filter_map(|member| Some(member.shown?.sphere.radius)).fold(0.0, f32::max);
    let sphere = Sphere { center: min.midpoint(max), radius: min.distance(max) / 2.0 + largest_radius };
    Some(Clump { sphere, largest_radius })
}

/// Orders members as the leaves of a k-d tree, split between whole clumps.
fn gather_neighbours(members: &mut [Member]) {
    let Some([min, max]) = span(members).filter(|_| members.len() > CLUMP) else { return };
    let axis = (max - min).max_position();
    let along = |member: &Member| member.shown.map_or(f32::INFINITY, |it| it.sphere.center[axis]);
    let middle = members.len().div_ceil(CLUMP) / 2 * CLUMP;
    members.select_nth_unstable_by(middle, |a, b| along(a).total_cmp(&along(b)));
    let (low, high) = members.split_at_mut(middle);
    gather_neighbours(low);
    gather_neighbours(high);
}

impl Scene {
    /// Takes in the instances that are about to be uploaded; or all of them, if the blending of a mesh has changed.
    pub(crate) fn follow_blended(&mut self) {
        let blending_changed = std::mem::take(&mut self.assets.tables.blending_changed);
        let mut set = std::mem::take(&mut self.entities.blended);
        let instances = &self.entities.instances;
        let effects_of = |mesh| self.assets.meshes.at(mesh).map(|(_, mesh)| mesh.usage.material_effects);
        if blending_changed {
            set = BlendedSet { version: set.version + 1, ..BlendedSet::default() };
            let blended =
                instances.records().iter().filter(|it| effects_of(it.mesh).is_some_and(|it| it.blended));
            blended.for_each(|record| set.insert(record.slot));
        } else if instances.store.changed().nth(set.members.len()).is_some() {
            set.touch_if(|slot| self.entities.has_changed(slot));
        } else if !set.members.is_empty() {
            self.entities.changed().for_each(|slot| set.touch(slot));
        }
        set.refit(|slot| {
            let record = &self.entities.instance_in_world(slot);
            let sphere = self.shown_sphere(record)?;
            let sphere =
                Sphere { radius: sphere.radius * effects_of(record.mesh)?.most_enlargement, ..sphere };
            Some(Shown { sphere, mesh: record.mesh, mirrored: record.has(Instance::MIRRORED) })
        });
        self.entities.blended = set;
    }
}
