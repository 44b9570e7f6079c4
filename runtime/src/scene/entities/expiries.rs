//! The queue of the frames after which groups fall asleep.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A shorter queue is not worth sweeping.
const SHORTEST_SWEPT: usize = 64;

/// The last frame for which a group was wanted. A later expiry, or the removal of its model, makes it stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Expiry {
    pub until: u64,
    /// Of the group's model.
    pub slot: u32,
    pub group: usize,
}

/// A group that stays wanted adds an expiry in every frame, and a slow fade puts each far ahead. So stale ones are swept
/// out whenever the queue has doubled, which takes constant time for each on average.
#[derive(Debug, Default)]
pub(super) struct Expiries {
    heap: BinaryHeap<Reverse<Expiry>>,
    len_after_sweep: usize,
}

impl Expiries {
    /// Adds `expiry`, and may drop any for which `is_current` does not hold.
    pub fn push(&mut self, expiry: Expiry, is_current: impl Fn(Expiry) -> bool) {
        if self.heap.len() >= SHORTEST_SWEPT.max(2 * self.len_after_sweep) {
            self.heap.retain(|&Reverse(queued)| is_current(queued));
            self.len_after_sweep = self.heap.len();
        }
        self.heap.push(Reverse(expiry));
    }

    /// Takes the earliest expiry, if it lies before `frame`. It may be stale.
    pub fn pop_before(&mut self, frame: u64) -> Option<Expiry> {
        self.heap.peek().filter(|Reverse(earliest)| earliest.until < frame)?;
        self.heap.pop().map(|Reverse(earliest)| earliest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_that_stay_wanted_take_bounded_room_and_still_expire_in_order() {
        const GROUPS: usize = 100;
        const LINGER: u64 = 1_000_000;
        let (mut expiries, mut wanted_until) = (Expiries::default(), [0; GROUPS]);
        for frame in 0..1000 {
            // Group `n` is last wanted in frame `10 n`.
            for group in (0..GROUPS).filter(|&group| frame <= 10 * group as u64) {
                wanted_until[group] = frame + LINGER;
                let expiry = Expiry { until: frame + LINGER, slot: 0, group };
                expiries.push(expiry, |it| wanted_until[it.group] == it.until);
                assert!(expiries.heap.len() <= 2 * GROUPS, "{}", expiries.heap.len());
            }
            assert_eq!(expiries.pop_before(frame), None);
        }
        let due = std::iter::from_fn(|| expiries.pop_before(LINGER + 500));
        let current = due.filter(|it| wanted_until[it.group] == it.until).map(|it| it.group);
        assert_eq!(Vec::from_iter(current), Vec::from_iter(0..50));
    }
}
