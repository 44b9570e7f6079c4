//! Made-up poses that bend every joint, so that a skin counts in the cost whatever its clips happen to show.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use glam::{DVec3, Mat3, Vec3};

use crate::{Geometry, Pose};

/// Where two joints share triangles: the sum of their weights' products, and of the positions times those.
type Hinges = BTreeMap<(u16, u16), (f64, DVec3)>;

fn hinges(primitives: &[Geometry]) -> Hinges {
    let (mut hinges, mut joints) = (Hinges::new(), Vec::new());
    for (primitive, influences) in
        primitives.iter().filter_map(|primitive| Some((primitive, primitive.influences.as_ref()?)))
    {
        for triangle in primitive.triangles().iter().map(|triangle| triangle.map(|index| index as usize)) {
            let [a, b, c] = triangle.map(|vertex| Vec3::from(primitive.positions[vertex]).as_dvec3());
            joints.clear();
            for (joint, weight) in triangle
                .iter()
                .flat_map(|&vertex| influences[vertex].joints.into_iter().zip(influences[vertex].weights))
            {
                match joints.iter_mut().find(|(other, _)| *other == joint) {
                    Some((_, sum)) => *sum += weight,
                    None if weight > 0.0 => joints.push((joint, weight)),
                    None => {}
                }
            }
            for (first, second) in
                joints.iter().flat_map(|a| joints.iter().map(move |b| (a, b))).filter(|(a, b)| a.0 != b.0)
            {
                let weight = f64::from(first.1 * second.1) * (b - a).cross(c - a).length();
                let hinge = hinges.entry((first.0, second.0)).or_default();
                *hinge = (hinge.0 + weight, hinge.1 + (a + b + c) * (weight / 3.0));
            }
        }
    }
    hinges.retain(|_, hinge| hinge.0 > 0.0);
    hinges
}

/// One pose for each axis, in which each joint is turned by a right angle against its neighbour, about the
/// middle of the skin that they share. The skeleton is taken to be the strongest tree of such neighbours.
pub(super) fn bends(primitives: &[Geometry]) -> Vec<Pose> {
    let hinges = hinges(primitives);
    let Some(joint_count) = hinges.keys().last().map(|&(joint, _)| usize::from(joint) + 1) else {
        return Vec::new();
    };
    let turns = [
        Mat3::from_cols(Vec3::X, Vec3::Z, -Vec3::Y),
        Mat3::from_cols(-Vec3::Z, Vec3::Y, Vec3::X),
        Mat3::from_cols(Vec3::Y, -Vec3::X, Vec3::Z),
    ];
    let mut transforms = vec![[(Mat3::IDENTITY, Vec3::ZERO); 3]; joint_count];
    let mut visited = BTreeSet::new();
    for &(root, _) in hinges.keys() {
        let mut frontier = BinaryHeap::from([(0, root, root)]);
        while let Some((_, parent, joint)) = frontier.pop() {
            if !visited.insert(joint) {
                continue;
            }
            if let Some(&(weight, moment)) = hinges.get(&(parent, joint)) {
                let (pivot, inherited) = ((moment / weight).as_vec3(), transforms[usize::from(parent)]);
                transforms[usize::from(joint)] = [0, 1, 2].map(|axis| {
                    let (linear, shift) = inherited[axis];
                    (linear * turns[axis], linear * (pivot - turns[axis] * pivot) + shift)
                });
            }
            frontier.extend(
                hinges
                    .range((joint, 0)..=(joint, u16::MAX))
                    .map(|(&(from, to), hinge)| (hinge.0.to_bits(), from, to)),
            );
        }
    }
    let columns = |(linear, shift): (Mat3, Vec3)| {
        [linear.x_axis, linear.y_axis, linear.z_axis, shift].map(|column| column.to_array())
    };
    (0..3)
        .map(|axis| Pose::new(transforms.iter().map(|joint| columns(joint[axis])).collect(), Vec::new()))
        .collect()
}
