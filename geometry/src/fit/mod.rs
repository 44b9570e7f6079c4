//! Fits a level to the source, which collapses alone never look back at.

mod attributes;
mod positions;
mod samples;

use self::attributes::Comparison;
use crate::mesh::{Channel, Mesh, Source};
use crate::tune::{t, timer};

/// Fits `mesh`, which is compact, and returns the drift of its attributes as a length.
///
/// `hosts` holds a face of `mesh` near each face of the source that is still represented, and is refined.
pub(crate) fn fit(source: &Source, mesh: &mut Mesh, hosts: &mut [u32]) -> f32 {
    for _ in 0..t(26, 1.0) as usize {
        positions::fit(&source.mesh, mesh, hosts);
    }
    let _tm = timer("attributes");
    let mut drift = 0.0_f32;
    for (block, channel) in source.channels.list.iter().enumerate() {
        if matches!(channel, Channel::Uvs | Channel::Normal | Channel::Color | Channel::Morph(_, 0)) {
            let comparison = Comparison { source, block };
            (0..t(24, 1.0) as usize).for_each(|_| comparison.improve(mesh, hosts));
            // What a morph loses is measured as a distance.
            if !matches!(channel, Channel::Morph(..)) {
                drift = drift.max(comparison.drift(mesh, hosts));
            }
        }
    }
    drift
}
