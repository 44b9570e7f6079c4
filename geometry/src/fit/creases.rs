//! Makes an edge hard where the faces on its two sides ask for different normals.
//!
//! Once a bevel has collapsed, one normal is left for both of the faces that it joined, and would smear its
//! shading across them. A hard edge costs a vertex, but no triangle.

use rayon::prelude::*;

use super::MOST_FACES;
use super::moments::Moments;
use crate::math::parallel::ranges;
use crate::mesh::{Block, Channel, Channels, Corner, Mesh};

/// The cosine of the smallest angle between two faces whose edge may turn hard.
const FLATTEST_CREASE: f32 = 0.97;
/// The mean errors on its two sides must differ by this many radians. A coarse ball's do not, so it stays smooth.
const LEAST_DISAGREEMENT: f32 = 0.1;
/// The squared error that a hard edge must save at a vertex, over the area of a mean face. With far less, levels
/// get a fifth more vertices and hardly look better.
const LEAST_SAVING: f32 = 0.01;
const VERTICES_PER_TASK: usize = 1 << 11;

/// How the normals of a level differ from its reference's.
pub(super) struct NormalErrors<'a> {
    /// The normal's block in a wedge.
    pub block: usize,
    /// A face's are at `stride * face`.
    pub moments: &'a mut [Moments],
    pub stride: usize,
}

/// Neighbouring corners of a fan that share a normal.
#[derive(Clone, Copy)]
struct Sector {
    /// Its first corner's index in the fan.
    start: usize,
    /// Whether the edge at its start is hard already.
    starts_hard: bool,
    /// What its normal lacks, summed by area.
    error: Block,
    area: f32,
}

impl Sector {
    fn mean_error(&self) -> Block {
        self.error * (1.0 / self.area)
    }

    /// What a hard edge between the two is worth. At 1 it just pays.
    fn worth_of_parting(&self, other: &Self, least_saving: f32) -> f32 {
        let difference = self.mean_error() - other.mean_error();
        let squared = Channels::sum(difference * difference);
        let saving = squared * self.area * (other.area / (self.area + other.area));
        (squared / (LEAST_DISAGREEMENT * LEAST_DISAGREEMENT)).min(saving / least_saving)
    }
}

impl NormalErrors<'_> {
    /// Splits wedges of `mesh`, whose faces have `mean_area`. It stays compact, and the moments stay true.
    pub fn harden_edges(&mut self, mesh: &mut Mesh, mean_area: f32) {
        let of_vertices = |vertices: std::ops::Range<usize>| {
            let (mut normals, mut fan) = (Vec::new(), Vec::new());
            for vertex in vertices.filter(|&vertex| !mesh.vertices[vertex].keeps_attributes()) {
                fan.clear();
                fan.extend(mesh.fan(vertex).take(MOST_FACES + 1));
                let least_saving = LEAST_SAVING * mean_area / mesh.vertices[vertex].importance;
                if fan.len() <= MOST_FACES && self.most_saving(&fan) >= least_saving {
                    let sectors = self.sectors(mesh, &mut fan);
                    normals.extend(self.parted(mesh, &fan, &joined(sectors, least_saving)));
                }
            }
            normals
        };
        let normals: Vec<Vec<_>> = ranges(mesh.vertices.len(), VERTICES_PER_TASK).map(of_vertices).collect();
        for &(corner, normal) in normals.iter().flatten() {
            let change = normal - self.normal(mesh, corner);
            self.moments[corner.face() * self.stride].shift(corner, change);
        }
        mesh.split_wedges(self.block, normals.into_iter().flatten());
    }

    fn normal(&self, mesh: &Mesh, corner: Corner) -> Block {
        mesh.blocks(mesh.wedge_at(corner))[self.block]
    }

    /// What a normal for each corner would save. It rules out most vertices before their faces are looked at.
    fn most_saving(&self, fan: &[Corner]) -> f32 {
        let errors = fan.iter().map(|&corner| self.moments[corner.face() * self.stride].error_at(corner));
        errors.map(|(error, area)| Channels::sum(error * error) / area.max(f32::MIN_POSITIVE)).sum()
    }

    /// Cuts `fan` at each edge that is hard or may turn so, and turns it to start at the first.
    fn sectors(&self, mesh: &Mesh, fan: &mut [Corner]) -> Vec<Sector> {
        let is_hard = |edge: Corner| {
            let agrees = |twin: Corner| {
                Channel::Normal.agrees(self.normal(mesh, edge), self.normal(mesh, twin.next()))
            };
            !mesh.twin(edge).get().is_some_and(agrees)
        };
        let facing = |corner: Corner| mesh.normal(corner.face()).normalize_or_zero();
        let is_cut =
            |edge: Corner| is_hard(edge) || facing(edge).dot(facing(mesh.twin(edge))) < FLATTEST_CREASE;
        let Some(first) = fan.iter().position(|&edge| is_cut(edge)) else { return Vec::new() };
        fan.rotate_left(first);
        let mut sectors: Vec<Sector> = Vec::new();
        for (start, &corner) in fan.iter().enumerate() {
            let (error, area) = self.moments[corner.face() * self.stride].error_at(corner);
            match sectors.last_mut().filter(|_| !is_cut(corner)) {
                Some(last) => (last.error, last.area) = (last.error + error, last.area + area),
                None => {
                    let area = area.max(f32::MIN_POSITIVE);
                    sectors.push(Sector { start, starts_hard: is_hard(corner), error, area });
                }
            }
        }
        sectors
    }

    /// Each corner of `sectors`, with the normal that its sector asks for.
    fn parted(
        &self,
        mesh: &Mesh,
        fan: &[Corner],
        sectors: &[Sector],
    ) -> impl Iterator<Item = (Corner, Block)> {
        sectors.iter().zip(sectors.iter().cycle().skip(1)).flat_map(move |(sector, next)| {
            let old = self.normal(mesh, fan[sector.start]);
            let new = Channels::unit(old + sector.mean_error()).unwrap_or(old);
            let count = (next.start + fan.len() - sector.start) % fan.len();
            fan.iter().cycle().skip(sector.start).take(count).map(move |&corner| (corner, new))
        })
    }
}

/// Joins the sectors whose parting is worth least, until each new hard edge pays. Gives none if none does.
fn joined(mut sectors: Vec<Sector>, least_saving: f32) -> Vec<Sector> {
    while sectors.len() > 1 {
        let before = |index: usize| (index + sectors.len() - 1) % sectors.len();
        let worth =
            |index: usize| (sectors[index].worth_of_parting(&sectors[before(index)], least_saving), index);
        let soft = (0..sectors.len()).filter(|&index| !sectors[index].starts_hard);
        match soft.map(worth).min_by(|a, b| a.0.total_cmp(&b.0)) {
            None => break,
            Some((worth, _)) if worth >= 1.0 => return sectors,
            Some((_, index)) => {
                let (gone, kept) = (sectors[index], before(index));
                sectors[kept].error += gone.error;
                sectors[kept].area += gone.area;
                sectors.remove(index);
            }
        }
    }
    Vec::new()
}
