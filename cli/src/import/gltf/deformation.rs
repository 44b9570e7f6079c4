//! A primitive's joint weights and morph targets.

use wsg_geometry::{Geometry, Morph};

use super::schema::Attributes;
use super::vertices::Vertices;
use crate::error::{Fallible, Locate, fail};
use crate::model::{rigid_influence, strongest_influences};

/// Sets of four weights. Exporters write up to three.
pub(super) const MAX_WEIGHT_SETS: usize = 8;

/// With `keeps_all_sets`, the output holds the weights past the four strongest by other means.
pub(super) fn read_influences(
    vertices: &Vertices,
    keeps_all_sets: bool,
    geometry: &mut Geometry,
    remarks: &mut Vec<String>,
) -> Fallible<()> {
    let mut sets = Vec::new();
    for set in 0..MAX_WEIGHT_SETS {
        match (vertices.read::<4>(&format!("JOINTS_{set}"))?, vertices.read::<4>(&format!("WEIGHTS_{set}"))?)
        {
            (Some(joints), Some(weights)) => sets.push((joints, weights)),
            (None, None) => {}
            _ => fail!("it has only one of JOINTS_{set} and WEIGHTS_{set}"),
        }
    }
    if sets.is_empty() {
        return Ok(());
    }
    let (mut slots, mut influences) = (Vec::new(), Vec::with_capacity(geometry.positions.len()));
    let [mut has_invalid, mut has_many, mut has_none] = [false; 3];
    for vertex in 0..geometry.positions.len() {
        slots.clear();
        for (joint, weight) in
            sets.iter().flat_map(|(joints, weights)| joints[vertex].into_iter().zip(weights[vertex]))
        {
            if weight > 0.0 && f32::from(joint as u16) != joint {
                fail!("vertex {vertex} has the joint {joint}, which is not an index");
            }
            has_invalid |= !(0.0..1e30).contains(&weight);
            slots.push((joint as u16, weight));
        }
        let influence = strongest_influences(&mut slots);
        has_many |= slots.len() > 4;
        has_none |= influence.is_none();
        influences.push(influence.unwrap_or(rigid_influence(0)));
    }
    geometry.influences = Some(influences);
    let findings = [
        (has_invalid, "joint weights that are negative or NaN are set to 0"),
        (has_many && !keeps_all_sets, "joint weights past a vertex's four strongest are left out"),
        (has_none, "vertices whose joint weights sum to zero follow the skin's first joint"),
    ];
    remarks.extend(findings.into_iter().filter(|finding| finding.0).map(|finding| finding.1.to_owned()));
    Ok(())
}

/// Gives the geometry `count` morphs, the number that its mesh has. Those that it lacks move nothing.
pub(super) fn read_morphs(vertices: &Vertices, count: usize, geometry: &mut Geometry) -> Fallible<()> {
    let empty = Attributes::new();
    for index in 0..count {
        let target = vertices.source.targets.get(index).unwrap_or(&empty);
        let read = |name: &str, is_used: bool| {
            let accessor = target.get(name).filter(|_| is_used);
            accessor
                .map(|&accessor| vertices.floats(name, &vertices.plain(name, accessor)?))
                .transpose()
                .at(|| format!("morph target {index}"))
        };
        let mut morph =
            Morph::new(read("POSITION", true)?.unwrap_or_else(|| vec![[0.0; 3]; vertices.count()]));
        morph.normals = read("NORMAL", geometry.normals.is_some())?;
        morph.tangents = read("TANGENT", geometry.tangents.is_some())?;
        geometry.morphs.push(morph);
    }
    Ok(())
}
