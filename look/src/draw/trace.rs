//! What shows at each sample: the nearest surface that is not blended, and then the glass before it.

use wsg_formats::AlphaMode;

use super::face::Face;
use super::surface::Surface;
use super::{Fragment, Projected, Rasteriser};
use crate::lanes::saturate;

/// Stands for no draw.
pub(crate) const NOTHING: u32 = u32::MAX;
/// A blended surface with at least this alpha counts as what is seen there.
const LEAST_COVERING_ALPHA: f32 = 0.5;

/// The nearest surface at a sample that is not blended.
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    pub depth: f32,
    pub draw: u32,
    pub triangle: u32,
}

/// A surface to lay over a sample.
pub(crate) struct ShadedSample {
    pub sample: usize,
    pub draw: u32,
    pub depth: f32,
    pub surface: Surface,
    pub alpha: f32,
    pub is_back: bool,
}

impl ShadedSample {
    pub fn is_covering(&self) -> bool {
        self.alpha >= LEAST_COVERING_ALPHA
    }
}

impl Hit {
    pub const NONE: Self = Self { depth: f32::INFINITY, draw: NOTHING, triangle: 0 };

    #[inline(always)]
    pub fn keep_nearer(&mut self, draw: u32, Fragment { triangle, depth, .. }: Fragment) {
        if depth < self.depth {
            *self = Self { depth, draw, triangle };
        }
    }

    pub fn is_on_same_face(&self, other: &Self) -> bool {
        (self.draw, self.triangle) == (other.draw, other.triangle)
    }
}

/// Hands `paint` each sample's nearest surface, and then the blended draws in their given order. `cut_out` is told the
/// sample and the depth wherever a mask lets the view through.
#[inline(always)]
pub(crate) fn trace(
    projected: &[Projected],
    size: [usize; 2],
    cut_out: impl FnMut(usize, f32),
    mut paint: impl FnMut(ShadedSample),
) {
    let mut rasteriser = Rasteriser::new(size);
    let hits = nearest_hits(projected, size, &mut rasteriser, cut_out);
    for_each_hit(projected, &hits, size, |sample, Hit { depth, draw, .. }, face, weights| {
        paint(ShadedSample {
            sample,
            draw,
            depth,
            surface: face.surface(weights),
            alpha: 1.0,
            is_back: face.is_back(),
        });
    });
    for (draw, projected) in (0..).zip(projected).filter(|it| it.1.material.alpha_mode() == AlphaMode::Blend)
    {
        let mut last_face = None;
        rasteriser.scan(projected, |Fragment { triangle, x, y, depth }| {
            let sample = y * size[0] + x;
            if depth <= hits[sample].depth {
                let face = face_of(&mut last_face, projected, triangle);
                let surface = face.surface(face.weights(x, y));
                let alpha = saturate(surface.color).to_array()[3];
                paint(ShadedSample { sample, draw, depth, surface, alpha, is_back: face.is_back() });
            }
        });
    }
}

/// Hands `visit` each sample that is hit, with its face and its barycentric weights there.
#[inline(always)]
pub(crate) fn for_each_hit(
    projected: &[Projected],
    hits: &[Hit],
    [width, _]: [usize; 2],
    mut visit: impl FnMut(usize, Hit, &Face, [f32; 2]),
) {
    let mut sample = 0;
    for run in hits.chunks(width).flat_map(|row| row.chunk_by(Hit::is_on_same_face)) {
        if let Some(projected) = projected.get(run[0].draw as usize) {
            let (face, x, y) = (Face::new(projected, run[0].triangle), sample % width, sample / width);
            for (step, &hit) in run.iter().enumerate() {
                visit(sample + step, hit, &face, face.weights(x + step, y));
            }
        }
        sample += run.len();
    }
}

pub(crate) fn nearest_hits(
    projected: &[Projected],
    [width, height]: [usize; 2],
    rasteriser: &mut Rasteriser,
    mut cut_out: impl FnMut(usize, f32),
) -> Vec<Hit> {
    let mut hits = vec![Hit::NONE; width * height];
    for (draw, projected) in (0..).zip(projected) {
        let mut last_face = None;
        match projected.material.alpha_mode() {
            AlphaMode::Opaque => rasteriser.scan(projected, |fragment| {
                hits[fragment.y * width + fragment.x].keep_nearer(draw, fragment)
            }),
            AlphaMode::Mask => rasteriser.scan(projected, |Fragment { triangle, x, y, depth }| {
                let hit = &mut hits[y * width + x];
                if depth < hit.depth {
                    let face = face_of(&mut last_face, projected, triangle);
                    let alpha = face.base_color(face.weights(x, y)).to_array()[3];
                    match alpha >= projected.material.record.alpha_cutoff {
                        true => *hit = Hit { depth, draw, triangle },
                        false => cut_out(y * width + x, depth),
                    }
                }
            }),
            AlphaMode::Blend => {}
        }
    }
    hits
}

/// The face for `triangle`, which is set up again only if `last` was another.
fn face_of<'a, 'b>(
    last: &'b mut Option<Face<'a>>,
    projected: &'a Projected<'a>,
    triangle: u32,
) -> &'b Face<'a> {
    last.take_if(|face| face.triangle != triangle);
    last.get_or_insert_with(|| Face::new(projected, triangle))
}
