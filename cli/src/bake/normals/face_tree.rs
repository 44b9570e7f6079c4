//! Finds the point of a surface that is nearest to another.
//!
//! The decimator's tree would not do: it needs the decimator's own sorted mesh, and cannot skip faces that are turned away.

use glam::DVec3;
use wsg_geometry::Geometry;

use crate::model::{bounding_box, widen};

/// So few faces are tested faster than their boxes.
const FACES_IN_A_LEAF: usize = 4;
/// A search that needs more leaves is given up. Among long slivers, whose boxes all overlap, each would try most faces.
const MOST_LEAVES: usize = 64;

/// A face that stands nearly at right angles lies beyond a crease, as a cylinder's side does for its cap.
const LEAST_FACING_COSINE: f64 = 0.25;

/// A tree of boxes. The children of box `n` are `2n` and `2n + 1`, and each holds half of its faces.
pub(super) struct FaceTree<'a> {
    surface: &'a Geometry,
    faces: Vec<u32>,
    boxes: Vec<[DVec3; 2]>,
}

/// A point of a face, and how far it is from the one that was searched from.
pub(super) struct Nearest {
    pub face: u32,
    pub barycentric: DVec3,
    pub squared_distance: f64,
}

struct Search {
    point: DVec3,
    facing: DVec3,
    squared_distance: f64,
    leaves_tried: usize,
    /// The nearest face so far, and the barycentric weights of its nearest point.
    found: Option<(u32, DVec3)>,
}

impl<'a> FaceTree<'a> {
    pub fn new(surface: &'a Geometry) -> Self {
        let leaves = surface.triangle_count().div_ceil(FACES_IN_A_LEAF).next_power_of_two();
        let mut tree = Self { surface, faces: Vec::new(), boxes: vec![[DVec3::ZERO; 2]; 2 * leaves] };
        let faces = 0..surface.triangle_count() as u32;
        let mut centres: Vec<_> = faces.map(|face| (face, tree.corners(face).iter().sum())).collect();
        tree.build(1, &mut centres);
        tree.faces = centres.into_iter().map(|(face, _)| face).collect();
        tree
    }

    fn corners(&self, face: u32) -> [DVec3; 3] {
        self.surface.triangles()[face as usize].map(|vertex| widen(self.surface.positions[vertex as usize]))
    }

    fn build(&mut self, node: usize, centres: &mut [(u32, DVec3)]) {
        if centres.len() <= FACES_IN_A_LEAF {
            self.boxes[node] = bounding_box(centres.iter().flat_map(|&(face, _)| self.corners(face)));
            return;
        }
        let [min, max] = bounding_box(centres.iter().map(|&(_, centre)| centre));
        let (axis, half) = ((max - min).max_position(), centres.len() / 2);
        centres.select_nth_unstable_by(half, |a, b| a.1[axis].total_cmp(&b.1[axis]).then(a.0.cmp(&b.0)));
        let (low, high) = centres.split_at_mut(half);
        self.build(2 * node, low);
        self.build(2 * node + 1, high);
        self.boxes[node] = bounding_box(self.boxes[2 * node..][..2].iter().flatten().copied());
    }

    /// The nearest point of any face that is turned toward `facing`, which is of unit length or zero.
    /// None also where too many faces would have to be tried.
    pub fn nearest(&self, point: DVec3, facing: DVec3) -> Option<Nearest> {
        let mut search =
            Search { point, facing, squared_distance: f64::INFINITY, leaves_tried: 0, found: None };
        if facing != DVec3::ZERO {
            self.descend(1, &self.faces, &mut search);
        }
        let (face, barycentric) = search.found.filter(|_| search.leaves_tried <= MOST_LEAVES)?;
        Some(Nearest { face, barycentric, squared_distance: search.squared_distance })
    }

    /// The unit normal at the [`nearest`](Self::nearest) point; zero if there is none.
    pub fn normal_near(&self, point: DVec3, facing: DVec3) -> DVec3 {
        let Some((Nearest { face, barycentric, .. }, normals)) =
            self.nearest(point, facing).zip(self.surface.normals.as_deref())
        else {
            return DVec3::ZERO;
        };
        let [a, b, c] = self.surface.triangles()[face as usize].map(|vertex| widen(normals[vertex as usize]));
        (a * barycentric.x + b * barycentric.y + c * barycentric.z).normalize_or_zero()
    }

    fn descend(&self, node: usize, faces: &[u32], search: &mut Search) {
        if faces.len() <= FACES_IN_A_LEAF {
            search.leaves_tried += 1;
            return faces.iter().for_each(|&face| search.visit(face, self.corners(face)));
        }
        let (low, high) = faces.split_at(faces.len() / 2);
        let mut children = [(2 * node, low), (2 * node + 1, high)].map(|(child, faces)| {
            let [min, max] = self.boxes[child];
            (search.point.max(min).min(max).distance_squared(search.point), child, faces)
        });
        if children[1].0 < children[0].0 {
            children.reverse();
        }
        for (squared_distance, child, faces) in children {
            if squared_distance <= search.squared_distance && search.leaves_tried <= MOST_LEAVES {
                self.descend(child, faces, search);
            }
        }
    }
}

impl Search {
    fn visit(&mut self, face: u32, [a, b, c]: [DVec3; 3]) {
        let normal = (b - a).cross(c - a);
        if normal.dot(self.facing) <= LEAST_FACING_COSINE * normal.length() {
            return;
        }
        let weights = nearest_weights([a, b, c], normal, self.point);
        let squared_distance = (a * weights.x + b * weights.y + c * weights.z).distance_squared(self.point);
        // Ties go by index, so that the order within a leaf changes no bit.
        if (squared_distance, face) < (self.squared_distance, self.found.map_or(u32::MAX, |found| found.0)) {
            (self.squared_distance, self.found) = (squared_distance, Some((face, weights)));
        }
    }
}

/// The barycentric weights of the triangle's point that is nearest to `point`. `normal` is its area vector.
fn nearest_weights(corners: [DVec3; 3], normal: DVec3, point: DVec3) -> DVec3 {
    let opposite_side = |corner: usize| [(corner + 1) % 3, (corner + 2) % 3];
    let areas = DVec3::from(
        [0, 1, 2]
            .map(opposite_side)
            .map(|[from, to]| (corners[to] - corners[from]).cross(point - corners[from]).dot(normal)),
    );
    if areas.min_element() >= 0.0 {
        return areas / areas.element_sum();
    }
    let on_side = |[from, to]: [usize; 2]| {
        let side = corners[to] - corners[from];
        let share = ((point - corners[from]).dot(side) / side.length_squared()).clamp(0.0, 1.0);
        let weights = DVec3::AXES[from].lerp(DVec3::AXES[to], share);
        ((corners[from] + side * share).distance_squared(point), weights)
    };
    let sides = (0..3).map(opposite_side).map(on_side);
    sides.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(DVec3::X, |(_, weights)| weights)
}

#[test]
fn a_search_among_many_slivers_is_given_up() {
    let nearest_on_a_cone_of = |sides: u32| {
        let cone = wsg_geometry::shapes::cone(1.0, 2.0, sides);
        // All faces of the cap meet at its centre.
        FaceTree::new(&cone).nearest(DVec3::NEG_Y * 1.5, DVec3::NEG_Y).map(|it| it.squared_distance)
    };
    assert_eq!([nearest_on_a_cone_of(32), nearest_on_a_cone_of(4096)], [Some(0.25), None]);
}
