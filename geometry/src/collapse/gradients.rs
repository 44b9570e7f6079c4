//! What attributes add to a vertex's quadric: how unevenly they slope across its faces, and where they jump.

use glam::{DVec3, Vec3};

use super::Rules;
use super::one_ring::{MAX_FACES, OneRing};
use super::patch::Patch;
use crate::math::symmetric::Symmetric;
use crate::mesh::{Block, Channel, Channels};

/// A face of a ring, in the terms that every channel needs.
#[derive(Clone, Copy, Default)]
struct Slope {
    /// The gradients of the barycentric coordinates of its two neighbours.
    toward: [Vec3; 2],
    weight: f32,
    /// At the centre and at its two neighbours.
    wedges: [u32; 3],
    primitive: usize,
}

/// The spread of the gradient over a run of faces that share a value at the centre.
#[derive(Default)]
struct Spread {
    /// Subtracted from every gradient, so that a linear field leaves no rounding error.
    first: [Block; 3],
    sum: [Block; 3],
    weight: f32,
}

/// The six products of a symmetric matrix, for four lanes at once.
fn add_products(products: &mut [Block; 6], [x, y, z]: [Block; 3], weight: f32) {
    let [wx, wy, wz] = [x * weight, y * weight, z * weight];
    for (sum, product) in products.iter_mut().zip([wx * x, wy * y, wz * z, wx * y, wy * z, wz * x]) {
        *sum += product;
    }
}

pub(super) fn add_attributes(matrix: &mut Symmetric, ring: &OneRing, patch: &Patch, rules: &Rules) {
    const SMALL: usize = 10;
    if ring.len <= SMALL {
        add_slopes(matrix, &mut [Slope::default(); SMALL][..ring.len], ring, patch, rules);
    } else {
        add_slopes(matrix, &mut [Slope::default(); MAX_FACES][..ring.len], ring, patch, rules);
    }
}

fn add_slopes(matrix: &mut Symmetric, slopes: &mut [Slope], ring: &OneRing, patch: &Patch, rules: &Rules) {
    let mut splits = 0_u64;
    for (i, (slope, &corner)) in slopes.iter_mut().zip(ring.corners()).enumerate() {
        let [behind, ahead, normal] =
            [ring.spokes[i], ring.spokes[i + 1], ring.normals[i]].map(|v| v.as_vec3());
        // A sliver's gradients are steep and mostly noise.
        let squared = normal.length_squared();
        let scale = 1.0 / squared.max(1e-6 * behind.length_squared() * ahead.length_squared()).max(1e-30);
        *slope = Slope {
            toward: [ahead.cross(normal) * scale, normal.cross(behind) * scale],
            weight: squared.sqrt() + 1e-20,
            wedges: [corner, corner.next(), corner.previous()].map(|corner| patch.wedge(corner)),
            primitive: patch.face(corner).map_or(0, |face| face.primitive()),
        };
    }
    let before = |i: usize| if i == 0 { ring.len - 1 } else { i - 1 };
    (0..ring.len).for_each(|i| splits |= u64::from(slopes[i].wedges[0] != slopes[before(i)].wedges[0]) << i);

    let mut products = [Block::ZERO; 6];
    for (block, &channel) in rules.channels.list.iter().enumerate() {
        // Against the same length of distance from the surface.
        let importance = match channel {
            Channel::Uvs => 0.35,
            Channel::Normal => 0.7,
            Channel::Color => 0.5,
            Channel::Morph(_, 0) => 1.0,
            Channel::Posed(_) => 2.0,
            _ => continue,
        };
        let length =
            |slope: &Slope| rules.channels.length(channel, slope.primitive, rules.typical_edge) * importance;
        let breaks = if channel.makes_seams() { ring.features } else { ring.features | splits }
            & ((1 << ring.len) - 1);
        let first = if breaks == 0 { 0 } else { breaks.trailing_zeros() as usize };
        let mut spread = Spread::default();
        for i in (first..ring.len).chain(0..first) {
            let slope = &slopes[i];
            let [center, behind, ahead] = slope.wedges.map(|wedge| patch.value(wedge, block));
            let (rises, [p, q]) =
                ([behind, ahead].map(|value| (value - center) * length(slope)), slope.toward);
            let gradient = [
                rises[0] * p.x + rises[1] * q.x,
                rises[0] * p.y + rises[1] * q.y,
                rises[0] * p.z + rises[1] * q.z,
            ];
            if i == first || breaks >> i & 1 == 1 {
                if i != first {
                    add_products(&mut products, spread.sum, -1.0 / spread.weight);
                }
                spread = Spread { first: gradient, sum: [Block::ZERO; 3], weight: slope.weight };
                continue;
            }
            let deviation = [0, 1, 2].map(|axis| gradient[axis] - spread.first[axis]);
            add_products(&mut products, deviation, slope.weight);
            spread.sum = [0, 1, 2].map(|axis| spread.sum[axis] + deviation[axis] * slope.weight);
            spread.weight += slope.weight;
        }
        add_products(&mut products, spread.sum, -1.0 / spread.weight);

        // Shifting a spoke across which the value jumps repaints the strip that it sweeps.
        let jumps = if channel.makes_seams() { 0 } else { splits & !ring.features };
        for i in (0..ring.len).filter(|i| jumps >> i & 1 == 1) {
            let [here, there] = [i, before(i)].map(|face| patch.value(slopes[face].wedges[0], block));
            let jump = (here - there) * length(&slopes[i]);
            let across = ring.spokes[i].cross(ring.normals[i] + ring.normals[before(i)]).normalize_or_zero();
            let long = ring.spokes[i].length() / f64::from(rules.typical_edge);
            matrix.add_plane(across, f64::from(Channels::sum(jump * jump)) * long * 0.5);
        }
    }
    let [xx, yy, zz, xy, yz, zx] = products.map(|lanes| f64::from(Channels::sum(lanes)));
    // Rounding must not make the matrix indefinite, nor overflow poison it.
    let diagonal = DVec3::new(xx, yy, zz).max(DVec3::ZERO);
    if diagonal.is_finite() && DVec3::new(xy, yz, zx).is_finite() {
        matrix.diagonal += diagonal + 1e-6 * diagonal.element_sum();
        matrix.mixed += DVec3::new(xy, yz, zx);
    }
}
