//! Pairing the meshes, materials, nodes and clips of two versions of a model.

use std::collections::{HashMap, VecDeque};

/// For each `new` name, the index of the same `old` one. Names that repeat are paired in order.
pub(crate) fn match_names<'a>(
    old: impl IntoIterator<Item = &'a str>,
    new: impl IntoIterator<Item = &'a str>,
) -> Vec<Option<usize>> {
    let mut unpaired: HashMap<_, VecDeque<_>> = HashMap::new();
    old.into_iter().enumerate().for_each(|(index, name)| unpaired.entry(name).or_default().push_back(index));
    new.into_iter().map(|name| unpaired.get_mut(name)?.pop_front()).collect()
}
