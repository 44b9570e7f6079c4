//! Fits a level to a finer one, its reference, which collapses alone never look back at.

mod attributes;
mod creases;
mod moments;
mod peaks;
mod positions;
mod samples;

use wide::f32x4;

use self::attributes::AttributeFit;
pub(crate) use self::peaks::Peak;
use self::samples::{FacesOver, sweep};
use crate::math::hull::Hull;
use crate::math::lanes::Vec3x4;
use crate::math::parallel::slots;
use crate::measure::Surface;
use crate::mesh::{Channel, Channels, Mesh, NONE};

/// A vertex with more faces stays put: moving it would sweep each of them across many of the reference's.
const MOST_FACES: usize = 64;
/// Blocks that one sweep over the samples serves. More would need too much memory for each face.
const BLOCKS_AT_ONCE: usize = 4;
/// A face may turn by 45 degrees.
const LEAST_COSINE_SQUARED: f32 = 0.5;
/// A face may lose two thirds of its area.
const LEAST_SQUARED_AREA_KEPT: f32 = 0.1;

/// What is left between a level and its reference.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fitted {
    /// The largest distance that was found.
    pub peak: Peak,
    /// How far the attributes had slid, as a length.
    pub attribute_drift: f32,
}

/// A bit for each face whose normal was `old`, and that has turned or shrunk too much.
#[inline(always)]
fn toppled(old: Vec3x4, new: Vec3x4) -> u32 {
    let (along, old_squared, new_squared) = (new.dot(old), old.length_squared(), new.length_squared());
    let same = (new - old).length_squared().simd_eq(f32x4::ZERO);
    let upright = (along * (along.abs() / old_squared)).simd_gt(new_squared * LEAST_COSINE_SQUARED)
        & new_squared.simd_gt(old_squared * LEAST_SQUARED_AREA_KEPT);
    (!(same | upright)).to_bitmask()
}

/// Fits `mesh`, which was just compacted.
///
/// `level_face_of` holds a face of `mesh` near each face of `reference` that is still represented, and is refined.
pub(crate) fn fit(
    reference: Surface,
    channels: &Channels,
    hull: &Hull,
    mesh: &mut Mesh,
    level_face_of: &mut [u32],
    hardens_edges: bool,
) -> Fitted {
    let is_fitted = |&block: &usize| {
        matches!(channels.list[block], Channel::Uvs | Channel::Normal | Channel::Color | Channel::Morph(_, 0))
    };
    let blocks: Vec<usize> = (0..channels.stride()).filter(is_fitted).collect();
    let (mut systems, mut attribute_drift) = (Vec::new(), 0.0_f32);
    let mut over = FacesOver { faces: level_face_of, vertices: slots(reference.mesh.vertices.len(), NONE) };
    // Each sweep finds the same positions' systems; the last one's are used.
    for blocks in blocks.chunks(BLOCKS_AT_ONCE).chain(blocks.is_empty().then_some(&[][..])) {
        let attributes = AttributeFit::new(reference.mesh, channels, blocks, mesh);
        let mut moments = attributes.empty_moments();
        systems = positions::empty_systems(mesh);
        sweep(reference.mesh, mesh, &mut over, (&mut systems, &mut moments), |system, moments, sample| {
            system.add(mesh, &sample, sample.relative_importance(reference.mesh, mesh));
            attributes.add(mesh, moments, &sample);
        });
        attribute_drift = attribute_drift.max(attributes.drift(mesh, &moments));
        if hardens_edges {
            attributes.harden_edges(mesh, &mut moments);
        }
        attributes.solve(mesh, &moments);
    }
    let estimates = positions::solve(mesh, hull, systems);
    Fitted { peak: peaks::lower(reference, hull, mesh, &over, estimates), attribute_drift }
}
