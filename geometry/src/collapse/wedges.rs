//! The attributes of a merged vertex. Each side of a seam is interpolated from that side alone.

use glam::Vec3;

use super::one_ring::OneRing;
use super::region::RegionMut;
use crate::mesh::{Block, Channel, Channels, Corner};

/// A point on the old faces: three wedges and their shares.
#[derive(Clone, Copy)]
struct Blend {
    wedges: [u32; 3],
    shares: [f32; 3],
}

impl Blend {
    #[inline(always)]
    fn value(&self, region: &RegionMut, channel: Channel, block: usize) -> Block {
        let value = |corner: usize| region.value(self.wedges[corner], block);
        Channels::blend(channel, [value(0), value(1), value(2)], self.shares)
    }
}

/// One side of the edge: a dying face.
#[derive(Clone, Copy)]
struct Side {
    /// That face's index in each ring.
    faces: [usize; 2],
    /// Its wedges at the start and at the end.
    wedges: [u32; 2],
}

/// Where a merged vertex takes its attributes from.
#[derive(Clone, Copy)]
pub(super) struct Blends {
    sides: [Option<Side>; 2],
    /// How far along the edge it lies.
    share: f32,
    /// The point under it, if it is free to leave the edge.
    on_surface: Option<Blend>,
}

impl Blends {
    #[inline(always)]
    pub fn new(
        region: &RegionMut,
        rings: &[OneRing; 2],
        share: f32,
        under: Option<(Corner, [f32; 3])>,
    ) -> Self {
        let (at_start, at_end) = (rings[0].faces_on_edge(), rings[1].faces_on_edge());
        let side = |side: usize| {
            let faces = [at_start[side]?, at_end[1 - side]?];
            let wedge = |end: usize| region.wedge(rings[end].corners[faces[end]]);
            Some(Side { faces, wedges: [wedge(0), wedge(1)] })
        };
        let on_surface = under.map(|(corner, shares)| Blend { wedges: region.wedges_from(corner), shares });
        Self { sides: [side(0), side(1)], share, on_surface }
    }

    #[inline(always)]
    fn on_edge(&self, Side { wedges: [a, b], .. }: Side) -> Blend {
        match self.share <= 0.5 {
            true => Blend { wedges: [a, b, a], shares: [1.0 - self.share, self.share, 0.0] },
            false => Blend { wedges: [b, a, b], shares: [self.share, 1.0 - self.share, 0.0] },
        }
    }
}

/// The corners of a ring's faces whose bits are set.
#[inline(always)]
fn corners_in(ring: &OneRing, mut faces: u64) -> impl Iterator<Item = Corner> {
    std::iter::from_fn(move || {
        let corner = ring.corners.get(faces.trailing_zeros() as usize)?;
        faces &= faces - 1;
        Some(*corner)
    })
}

/// No face is turned over in the first UV set, which would mirror its texture.
#[inline(always)]
pub(super) fn keeps_uvs_upright(
    region: &RegionMut,
    channels: &Channels,
    rings: &[OneRing; 2],
    blends: &Blends,
    kept_end: Option<usize>,
) -> bool {
    let Some(block) = channels.find(Channel::Uvs) else { return true };
    let mut unchecked = [0, 1].map(|end| if kept_end == Some(end) { 0 } else { !rings[end].dying() });
    for side in blends.sides.into_iter().flatten() {
        let faces = [0, 1].map(|end| rings[end].sector(side.faces[end]) & unchecked[end]);
        if faces == [0; 2] {
            continue;
        }
        let moved = blends.on_surface.unwrap_or(blends.on_edge(side)).value(region, Channel::Uvs, block);
        let mut upright = true;
        for end in 0..2 {
            unchecked[end] &= !faces[end];
            for corner in corners_in(&rings[end], faces[end]) {
                let [old, behind, ahead] = region.wedges_from(corner);
                let (behind, ahead) = (region.value(behind, block), region.value(ahead, block));
                let before = Channels::uv_winding([region.value(old, block), behind, ahead]);
                upright &=
                    (before == 0.0) | (before.signum() * Channels::uv_winding([moved, behind, ahead]) > 0.0);
            }
        }
        if !upright {
            return false;
        }
    }
    true
}

/// Joins the wedges that face each other across the edge, and gives them the values at `position`.
#[inline(always)]
pub(super) fn merge(
    region: &mut RegionMut,
    channels: &Channels,
    rings: &[OneRing; 2],
    blends: &Blends,
    position: Vec3,
) {
    let has_one_wedge = |ring: &OneRing| {
        let first = region.wedge(ring.corners[0]);
        ring.corners().iter().fold(true, |same, &corner| same & (region.wedge(corner) == first))
    };
    match blends.sides[0].or(blends.sides[1]).filter(|_| has_one_wedge(&rings[0]) & has_one_wedge(&rings[1]))
    {
        Some(side) => {
            // That of the surviving vertex, which lies in its cell.
            let kept = usize::from(rings[1].center < rings[0].center);
            let blend = blends.on_surface.unwrap_or(blends.on_edge(side));
            for (block, &channel) in channels.list.iter().enumerate() {
                region.blocks_mut(side.wedges[kept])[block] = blend.value(region, channel, block);
            }
            rings[1 - kept]
                .corners()
                .iter()
                .for_each(|&corner| *region.wedge_mut(corner) = side.wedges[kept]);
        }
        None => merge_split(region, channels, rings, blends),
    }
    if channels.has_poses() {
        let mut last = None;
        for &corner in rings.iter().flat_map(OneRing::corners) {
            let (wedge, primitive) = (region.wedge(corner), region.own_face(corner).primitive());
            if last.replace(wedge) != Some(wedge) {
                channels.refresh_posed_blocks(region.blocks_mut(wedge), primitive, position);
            }
        }
    }
}

/// The merge of vertices on a seam or a hard edge.
#[inline(never)]
fn merge_split(region: &mut RegionMut, channels: &Channels, rings: &[OneRing; 2], blends: &Blends) {
    let near = usize::from(blends.share > 0.5);
    let mut paired = blends.sides.map(|side| side.map(|side| side.wedges));
    // A hard edge that fades out along this edge: two wedges at one end face one at the other.
    if let [Some(left), Some(right)] = paired
        && left[near] != right[near]
        && left[1 - near] == right[1 - near]
    {
        paired[1] = None;
    }
    // The faces of each side's chart whose wedges are not that side's own, as beyond a hard edge.
    let others = blends.sides.map(|side| {
        [0, 1].map(|end| {
            let Some(side) = side else { return 0 };
            let differs = |(face, &corner): (usize, &Corner)| {
                u64::from(region.wedge(corner) != side.wedges[end]) << face
            };
            rings[end].corners().iter().enumerate().map(differs).sum::<u64>()
                & rings[end].sector(side.faces[end])
        })
    });
    // The faces of charts that do not reach the edge. Shading that was smooth across their seams stays so.
    let other_charts = [0, 1].map(|end| {
        let sectors = blends.sides.iter().flatten().map(|side| rings[end].sector(side.faces[end]));
        sectors.fold((1 << rings[end].len) - 1, |faces: u64, sector| faces & !sector)
    });
    for (block, &channel) in channels.list.iter().enumerate() {
        let on_surface = blends.on_surface.filter(|_| channel.makes_seams());
        let value = |side: Option<Side>| {
            Some(on_surface.unwrap_or(blends.on_edge(side?)).value(region, channel, block))
        };
        let values = [value(blends.sides[0]), value(blends.sides[1])];
        for ((side, value), others) in blends.sides.into_iter().zip(values).zip(others) {
            let (Some(side), Some(value)) = (side, value) else { continue };
            if !channel.makes_seams() {
                for (ring, (own, other_charts)) in rings.iter().zip(side.wedges.into_iter().zip(other_charts))
                {
                    let old = region.value(own, block);
                    for corner in corners_in(ring, other_charts) {
                        let other = &mut region.blocks_mut(region.wedge(corner))[block];
                        *other = if channel.agrees(*other, old) { value } else { *other };
                    }
                }
            }
            region.blocks_mut(side.wedges[near])[block] = value;
            if channel.makes_seams() {
                region.blocks_mut(side.wedges[1 - near])[block] = value;
                for corner in corners_in(&rings[0], others[0]).chain(corners_in(&rings[1], others[1])) {
                    region.blocks_mut(region.wedge(corner))[block] = value;
                }
            }
        }
    }
    for &corner in rings[1 - near].corners() {
        let wedge = region.wedge_mut(corner);
        if let Some(pair) = paired.iter().flatten().find(|pair| pair[1 - near] == *wedge) {
            *wedge = pair[near];
        }
    }
}
