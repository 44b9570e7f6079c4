//! Lays a surface's charts out in a strip of texels, each with a gutter of its own.

use glam::{Vec2, Vec3};
use wsg_geometry::Geometry;

use super::charts::{Chart, cut_into_charts};

/// A proxy shows over little more than an octave of sizes, so two mips do.
pub(super) const MIP_COUNT: usize = 2;
/// Charts own whole cells of this many texels a side: one texel of the last mip.
const CELL: usize = 1 << (MIP_COUNT - 1);
/// The texels around a chart that it owns too. Bilinear reads of the last mip reach half a cell, and multisampling reads
/// a little outside a triangle.
const GUTTER: f32 = 1.5;
/// The texels of a chart that is never seen are this many times as wide.
const COARSEST_TEXELS: f32 = 4.0;
/// The turns of a chart that are tried for the smallest box, within a right angle.
const TURN_COUNT: usize = 8;
/// Marks a texel that belongs to no chart.
pub(super) const UNOWNED: u32 = u32::MAX;

pub(super) struct Atlas {
    /// With normals, tangents, and UVs that count texels.
    pub geometry: Geometry,
    /// Both sides are multiples of 4.
    pub size: [usize; 2],
    /// For each texel, its chart.
    pub owners: Vec<u32>,
}

/// A chart in the plane.
struct FlatChart<'a> {
    chart: &'a Chart,
    /// What a point is multiplied by for its u, and its v.
    axes: [Vec3; 2],
    offset: Vec2,
    /// For each column of cells, the first that it owns and the one after the last.
    columns: Vec<[usize; 2]>,
}

impl Atlas {
    /// `texel` is a length, `exposures` are those of the triangles, and `width` is a multiple of 4.
    pub fn new(surface: &Geometry, exposures: &[f32], texel: f32, width: usize) -> Self {
        let charts = cut_into_charts(surface, texel);
        let mut flats: Vec<FlatChart> =
            charts.iter().map(|chart| FlatChart::new(chart, surface, exposures, texel, width)).collect();
        flats.sort_by_key(|flat| std::cmp::Reverse(flat.columns.len() * flat.height()));

        let (mut skyline, mut owners) = (vec![0; width / CELL], Vec::new());
        let mut geometry = Geometry::default();
        let mut new_vertices = vec![(UNOWNED, 0); surface.positions.len()];
        for (owner, flat) in (0..).zip(&mut flats) {
            let [left, top] = flat.drop_onto(&mut skyline);
            owners.resize(owners.len().max((top + flat.height()) * CELL * width), UNOWNED);
            for (column, &[first, end]) in (left..).zip(&flat.columns) {
                for row in (top + first) * CELL..(top + end) * CELL {
                    owners[row * width + column * CELL..][..CELL].fill(owner);
                }
            }
            flat.append_to(&mut geometry, surface, owner, &mut new_vertices);
        }
        let height = (owners.len() / width).next_multiple_of(4);
        owners.resize(width * height, UNOWNED);
        Self { geometry, size: [width, height], owners }
    }
}

fn corners(surface: &Geometry, face: u32) -> [Vec3; 3] {
    surface.triangles()[face as usize].map(|vertex| surface.positions[vertex as usize].into())
}

fn area_normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a)
}

impl<'a> FlatChart<'a> {
    fn new(chart: &'a Chart, surface: &Geometry, exposures: &[f32], texel: f32, width: usize) -> Self {
        let points = || chart.faces.iter().flat_map(|&face| corners(surface, face));
        let extent = |[u, v]: [Vec3; 2]| {
            let flat = points().map(|point| Vec2::new(point.dot(u), point.dot(v)));
            flat.fold([Vec2::INFINITY, Vec2::NEG_INFINITY], |[low, high], it| [low.min(it), high.max(it)])
        };
        let size_of = |axes: [Vec3; 2]| extent(axes)[1] - extent(axes)[0];
        // v points down, as it does in a picture of the chart's front.
        let with_v = |u: Vec3| [u, u.cross(chart.axis)];
        let (first, second) = chart.axis.any_orthonormal_pair();
        let turned = |step: usize| {
            let (sin, cos) = libm::sincosf(std::f32::consts::FRAC_PI_2 * step as f32 / TURN_COUNT as f32);
            let axes = with_v(first * cos + second * sin);
            (axes, size_of(axes))
        };
        let area = |size: Vec2| (size + 2.0 * GUTTER * texel).element_product();
        let smaller = |a: ([Vec3; 2], Vec2), b: ([Vec3; 2], Vec2)| if area(b.1) < area(a.1) { b } else { a };
        let (axes, size) = (1..TURN_COUNT).map(turned).fold(turned(0), smaller);
        let axes = if size.x >= size.y { axes } else { with_v(axes[1]) };

        let weighed = chart.faces.iter().map(|&face| {
            Vec2::new(exposures[face as usize], 1.0)
                * area_normal(corners(surface, face).map(|it| it / texel)).length()
        });
        let sums: Vec2 = weighed.sum();
        let exposure = (sums.x / sums.y.max(f32::MIN_POSITIVE)).sqrt().clamp(1.0 / COARSEST_TEXELS, 1.0);
        let scale = (exposure / texel).min((width as f32 - 2.0 * GUTTER - 0.5) / size.max_element());
        let axes = axes.map(|axis| axis * scale);
        let [low, high] = extent(axes);
        let count = (((high.x - low.x + 2.0 * GUTTER) as usize) / CELL + 1).min(width / CELL);
        let mut flat = Self { chart, axes, offset: GUTTER - low, columns: vec![[usize::MAX, 0]; count] };
        for &face in &chart.faces {
            let [a, b, c] = corners(surface, face).map(|point| flat.uv(point));
            [(a, b), (b, c), (c, a)].into_iter().for_each(|(from, to)| flat.own_edge(from, to));
        }
        flat.columns.retain(|[first, end]| first < end);
        flat
    }

    fn uv(&self, point: Vec3) -> Vec2 {
        Vec2::new(point.dot(self.axes[0]), point.dot(self.axes[1])) + self.offset
    }

    /// Takes the cells within a gutter of an edge.
    fn own_edge(&mut self, from: Vec2, to: Vec2) {
        let (left, right) = if from.x <= to.x { (from, to) } else { (to, from) };
        let cell_of = |texels: f32| texels as usize / CELL;
        for column in cell_of(left.x - GUTTER)..=cell_of(right.x + GUTTER).min(self.columns.len() - 1) {
            let y_at = |x: f32| left.y + (right.y - left.y) * ((x - left.x) / (right.x - left.x));
            let (start, end) = ((column * CELL) as f32 - GUTTER, ((column + 1) * CELL) as f32 + GUTTER);
            let first = if start > left.x && start < right.x { y_at(start) } else { left.y };
            let last = if end < right.x && end > left.x { y_at(end) } else { right.y };
            let [top, bottom] = &mut self.columns[column];
            *top = cell_of(first.min(last) - GUTTER).min(*top);
            *bottom = (cell_of(first.max(last) + GUTTER) + 1).max(*bottom);
        }
    }

    fn height(&self) -> usize {
        self.columns.iter().map(|&[_, end]| end).max().unwrap_or(0)
    }

    /// Moves it to where it lies highest under the `skyline` of the charts before it. Returns its first column and row.
    fn drop_onto(&mut self, skyline: &mut [usize]) -> [usize; 2] {
        let top_at = |taken: &[usize]| {
            taken.iter().zip(&self.columns).map(|(taken, [first, _])| taken.saturating_sub(*first)).max()
        };
        let offsets = skyline.windows(self.columns.len()).map(top_at).zip(0..);
        let (top, left) = offsets.min().map_or((0, 0), |(top, left)| (top.unwrap_or(0), left));
        skyline[left..].iter_mut().zip(&self.columns).for_each(|(taken, [_, end])| *taken = top + end);
        self.offset += Vec2::new(left as f32, top as f32) * CELL as f32;
        [left, top]
    }

    /// `new_vertices` holds, for each vertex of `surface`, the last chart that used it and its copy there.
    fn append_to(
        &self,
        geometry: &mut Geometry,
        surface: &Geometry,
        owner: u32,
        new_vertices: &mut [(u32, u32)],
    ) {
        let (first, mut normals) = (geometry.positions.len(), Vec::new());
        for &face in &self.chart.faces {
            let normal = area_normal(corners(surface, face).map(|it| it * self.axes[0].length()));
            for vertex in surface.triangles()[face as usize] {
                let (last_owner, copy) = &mut new_vertices[vertex as usize];
                if std::mem::replace(last_owner, owner) != owner {
                    *copy = geometry.positions.len() as u32;
                    geometry.positions.push(surface.positions[vertex as usize]);
                    normals.push(Vec3::ZERO);
                }
                normals[*copy as usize - first] += normal;
                geometry.indices.push(*copy);
            }
        }
        for (&position, normal) in geometry.positions[first..].iter().zip(normals) {
            let normal = normal.normalize_or(self.chart.axis);
            let tangent = normal.cross(self.axes[1].normalize()).try_normalize();
            let tangent = tangent.unwrap_or(normal.any_orthonormal_vector());
            geometry.normals.get_or_insert_default().push(normal.to_array());
            geometry.tangents.get_or_insert_default().push([tangent.x, tangent.y, tangent.z, 1.0]);
            geometry.uv0.get_or_insert_default().push(self.uv(position.into()).to_array());
        }
    }
}
