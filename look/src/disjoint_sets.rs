//! Union-find, for the stages that group corners, vertices or parts.

/// Sets of the numbers from 0 on. Each is named by its lowest member, so the order of the joins leaves no trace.
#[derive(Debug, Default)]
pub struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    /// Puts each of `count` members into a set of its own.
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
}
