//! Union-find, for the stages that group corners, vertices or parts.

use wsg_geometry::Geometry;

/// Sets of the numbers from 0 on. Each is named by its lowest member, so the order of the joins leaves no trace.
#[derive(Debug, Default)]
pub struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    /// Each of `count` members in a set of its own.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    /// The vertices of `geometry`, joined by its triangles.
    pub fn of_vertices(geometry: &Geometry) -> Self {
        let mut sets = Self::new(geometry.positions.len());
        for [a, b, c] in geometry.triangles().iter().map(|triangle| triangle.map(|vertex| vertex as usize)) {
            sets.join(a, b);
            sets.join(a, c);
        }
        sets
    }

    /// Starts again with each of `count` members in a set of its own, in the same memory.
    pub fn reset(&mut self, count: usize) {
        self.parents.clear();
        self.parents.extend(0..count);
    }

    /// Makes one set of those that hold `a` and `b`.
    pub fn join(&mut self, a: usize, b: usize) {
        let [a, b] = [a, b].map(|member| self.lowest(member));
        self.parents[a.max(b)] = a.min(b);
    }

    /// The lowest member of the set that holds `member`.
    pub fn lowest(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    /// The rising members of each set, by rising lowest member.
    pub fn into_sets(mut self) -> Vec<Vec<usize>> {
        let mut sets = vec![Vec::new(); self.parents.len()];
        for member in 0..sets.len() {
            sets[self.lowest(member)].push(member);
        }
        sets.retain(|set| !set.is_empty());
        sets
    }
}
