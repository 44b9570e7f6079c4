//! Leaf cards: many small, flat sheets. Collapses could only destroy them, so they are thinned
//! out instead, and those that remain grow to keep the area.

use super::parts::{self, Part};
use crate::math::triangle::Triangle;
use crate::measure::Reference;
use crate::mesh::{Mesh, Vertex};

/// A part with more faces is no card.
const MOST_FACES: usize = 64;
/// A primitive needs this many candidates, with a quarter of its faces, for them to count as foliage.
const FEWEST_CARDS: usize = 24;
/// A card with more faces is worth collapsing first.
const FEWEST_FACES_TO_COLLAPSE: usize = 5;
/// Cards may take this share of a level's triangles, or their share of the source if that is larger.
const FAIR_SHARE: f64 = 0.5;
/// A part that is larger than this share of the mesh's size is no card.
const LARGEST_CARD: f32 = 0.5;
/// However large the cards are, they may be thinned to one in this many.
const LEAST_THINNING: usize = 8;
/// Cards that have lost less than this share of their size stay as they are.
const LEAST_GROWTH: f64 = 0.01;
/// Sheets that are looked at, to tell foliage from panels.
const SHEETS_TO_JUDGE: usize = 24;
/// A sheet lies on a surface that is parallel to within 8 degrees, and no further than this share of its size.
const PARALLEL_COSINE: f64 = 0.99;
const LARGEST_GAP: f64 = 0.05;
/// A sheet stands in a row if this many others share its plane, to within a quarter of a degree.
const ALIGNED_COSINE: f64 = 0.99999;
const FEWEST_IN_A_ROW: usize = 3;

/// The cards of one primitive.
struct Foliage {
    /// Parts, in the order in which they go.
    cards: Vec<usize>,
    area: f64,
    /// With fewer, a grown card would rival the mesh in size.
    fewest: usize,
}

#[derive(Default)]
pub(super) struct Cards {
    foliage: Vec<Foliage>,
    is_card: Vec<bool>,
    share: f64,
    /// The faces of the largest card.
    pub most_faces: usize,
}

impl Cards {
    pub fn new(parts: &[Part], reference: &Reference) -> Self {
        let mesh_size = reference.source.frame.size;
        let primitive_count = parts.iter().map(|part| part.primitive + 1).max().unwrap_or(0);
        let mut candidates = vec![(Vec::new(), 0); primitive_count];
        for (index, part) in parts.iter().enumerate() {
            if part.is_sheet()
                && part.flags & (Vertex::PINNED | Vertex::SHARED) == 0
                && part.face_count <= MOST_FACES
                && part.size() <= LARGEST_CARD * mesh_size
            {
                candidates[part.primitive].0.push(index);
            }
            candidates[part.primitive].1 += part.face_count;
        }
        let faces = |cards: &[usize]| cards.iter().map(|&card| parts[card].face_count).sum::<usize>();
        candidates.retain(|(cards, all_faces)| cards.len() >= FEWEST_CARDS && 4 * faces(cards) >= *all_faces);
        candidates.retain(|(cards, _)| !are_panels(parts, cards, reference));

        let mut result = Self { is_card: vec![false; parts.len()], ..Self::default() };
        let all_faces: usize = parts.iter().map(|part| part.face_count).sum();
        for (cards, _) in candidates {
            cards.iter().for_each(|&card| result.is_card[card] = true);
            result.most_faces =
                cards.iter().map(|&card| parts[card].face_count).fold(result.most_faces, usize::max);
            result.share += faces(&cards) as f64 / all_faces as f64;
            let squared_sizes: f64 = cards
                .iter()
                .map(|&card| f64::from(parts[card].size() / mesh_size))
                .map(|size| size * size)
                .sum();
            // Parts come in spatial order, so a low-discrepancy order of their ranks thins every region evenly.
            let mut order: Vec<usize> = (0..cards.len()).collect();
            order.sort_unstable_by_key(|&rank| (rank as u32).wrapping_mul(0x9e37_79b9));
            result.foliage.push(Foliage {
                area: cards.iter().map(|&card| parts[card].area).sum(),
                fewest: (squared_sizes.ceil() as usize).clamp(1, cards.len() / LEAST_THINNING),
                cards: order.into_iter().map(|rank| cards[rank]).collect(),
            });
        }
        result
    }

    pub fn is_empty(&self) -> bool {
        self.foliage.is_empty()
    }

    pub fn contains(&self, part: usize) -> bool {
        self.is_card.get(part) == Some(&true)
    }

    fn face_count(&self, face_counts: &[usize]) -> usize {
        self.foliage.iter().flat_map(|foliage| &foliage.cards).map(|&card| face_counts[card]).sum()
    }

    /// The cards' faces beyond their share of a level of `target` faces.
    pub fn surplus(&self, face_counts: &[usize], target: usize) -> usize {
        let (faces, alive) = (
            self.face_count(face_counts),
            (0..face_counts.len()).filter(|&p| self.contains(p) && face_counts[p] > 0).count(),
        );
        let allowed = (self.share.max(FAIR_SHARE) * target as f64) as usize;
        if faces > 2 * FEWEST_FACES_TO_COLLAPSE * alive { 0 } else { faces.saturating_sub(allowed) }
    }

    /// Cards with at most `faces` faces between them, taken evenly from each primitive.
    pub fn to_thin(&self, face_counts: &[usize], mut faces: usize) -> Vec<usize> {
        let mut turns: Vec<(f64, usize)> = Vec::new();
        for Foliage { cards, fewest, .. } in &self.foliage {
            let spare =
                cards[..cards.len() - fewest].iter().enumerate().filter(|&(_, &card)| face_counts[card] > 0);
            turns.extend(spare.map(|(rank, &card)| (rank as f64 / cards.len() as f64, card)));
        }
        turns.sort_by(|a, b| a.0.total_cmp(&b.0));
        let affordable =
            |&card: &usize| faces.checked_sub(face_counts[card]).map(|rest| faces = rest).is_some();
        turns.into_iter().map(|(_, card)| card).take_while(affordable).collect()
    }

    /// Keeps collapses off the cards that are as simple as they can be.
    pub fn freeze(&self, mesh: &mut Mesh, face_counts: &[usize]) {
        for face in mesh.faces.iter().filter(|face| face.is_alive()) {
            let part = face.part as usize;
            if self.contains(part) && face_counts[part] < FEWEST_FACES_TO_COLLAPSE {
                face.vertices.iter().for_each(|&vertex| mesh.vertices[vertex as usize].flags |= Vertex::CARD);
            }
        }
    }

    /// A copy of `mesh`, which is compact, in which each primitive's cards have their first area again.
    pub fn grown(&self, mesh: &Mesh) -> Mesh {
        let (parts, mut growth) = (parts::describe(mesh), vec![0.0; mesh.part_count]);
        for Foliage { cards, area, .. } in &self.foliage {
            let left: f64 = cards.iter().map(|&card| parts[card].area).sum();
            cards
                .iter()
                .filter(|&&card| parts[card].area > 0.0)
                .for_each(|&card| growth[card] = (area / left).sqrt() - 1.0);
        }
        let mut grown = mesh.parallel_clone();
        for vertex in &mut grown.vertices {
            let part = mesh.faces[vertex.corner.face()].part as usize;
            if growth[part] > LEAST_GROWTH {
                let (position, center) = (vertex.position.as_dvec3(), parts[part].moment / parts[part].area);
                vertex.position = (position + (position - center) * growth[part]).as_vec3();
            }
        }
        grown
    }
}

/// Whether most of these `sheets` stand in rows or lie on another surface, as windows, tiles and stickers do.
/// Each of those has its place, where one leaf is as good as another.
fn are_panels(parts: &[Part], sheets: &[usize], reference: &Reference) -> bool {
    let is_panel = |&&sheet: &&usize| {
        let ((normal, center), gap) = (parts[sheet].plane(), LARGEST_GAP * f64::from(parts[sheet].size()));
        let in_row = sheets.iter().filter(|&&other| {
            let (facing, point) = parts[other].plane();
            other != sheet && facing.dot(normal) > ALIGNED_COSINE && (point - center).dot(normal).abs() <= gap
        });
        let (surface, mesh) = (reference.surface(), &reference.source.mesh);
        let lies_on = |face: u32| {
            let triangle = Triangle::new(mesh.triangle(face as usize));
            sheets.binary_search(&(mesh.faces[face as usize].part as usize)).is_err()
                && triangle.normal.dot(normal) > PARALLEL_COSINE
                && triangle.squared_distance(center) <= gap * gap
        };
        in_row.count() >= FEWEST_IN_A_ROW || surface.faces_near(&[[center; 3]], gap).into_iter().any(lies_on)
    };
    let judged: Vec<&usize> = sheets.iter().step_by(sheets.len().div_ceil(SHEETS_TO_JUDGE)).collect();
    2 * judged.iter().copied().filter(is_panel).count() > judged.len()
}
