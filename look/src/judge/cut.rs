//! Picks a level for each mesh of a model, a cut, that looks right with the fewest triangles.

use std::collections::BinaryHeap;

use super::WHOLE_LIMIT;

/// Takes finer levels, those that help most for their triangles first, until the model looks right.
/// Returns each mesh and level that was given up.
///
/// For a mesh and level, `error` is what it adds to the model's squared `wrong`, and `triangles` to its triangles.
pub(super) fn refine(
    cut: &mut [usize],
    error: impl Fn(usize, usize) -> f64,
    triangles: impl Fn(usize, usize) -> usize,
) -> Vec<(usize, usize)> {
    let total: f64 = cut.iter().enumerate().map(|(mesh, &level)| error(mesh, level)).sum();
    let mut excess = total - WHOLE_LIMIT * WHOLE_LIMIT;
    // The best finer level to go to. The bits of a float that is not negative sort as it does.
    let best_step = |mesh: usize, from: usize| {
        let gain = |to: usize| {
            let added = triangles(mesh, to).saturating_sub(triangles(mesh, from)).max(1);
            (error(mesh, from) - error(mesh, to)) / added as f64
        };
        let gains = (0..from).map(|to| (gain(to), to)).filter(|&(gain, _)| gain > 0.0);
        gains.map(|(gain, to)| (gain.to_bits(), mesh, to)).max()
    };
    let (mut steps, mut given_up) = (BinaryHeap::new(), Vec::new());
    if excess > 0.0 {
        steps.extend(cut.iter().enumerate().filter_map(|(mesh, &level)| best_step(mesh, level)));
    }
    while let Some((_, mesh, to)) = steps.pop().filter(|_| excess > 0.0) {
        excess -= error(mesh, cut[mesh]) - error(mesh, to);
        given_up.extend((to + 1..=cut[mesh]).map(|level| (mesh, level)));
        cut[mesh] = to;
        steps.extend(best_step(mesh, to));
    }
    given_up
}
