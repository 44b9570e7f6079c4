//! STL, binary and text. Its stored normals are often wrong, so they are derived instead.

use glam::DVec3;
use wsg_geometry::{Geometry, MAX_TRIANGLES};

use super::lines::{for_each_statement, numbers, quoted};
use super::origin;
use crate::disk::decode_text;
use crate::error::{Fallible, fail};
use crate::limits::check_count;
use crate::{Mesh, Model, unique};

const HEADER_SIZE: usize = 84;
const RECORD_SIZE: usize = 50;

pub(super) fn read(bytes: &[u8]) -> Fallible<Model> {
    let mut model = Model::default();
    let binary = bytes.split_first_chunk::<HEADER_SIZE>().map(|(header, records)| {
        (u32::from_le_bytes([header[80], header[81], header[82], header[83]]) as usize, records)
    });
    match binary {
        // A binary header may start with `solid` too, so the size decides first.
        Some((count, records)) if count.checked_mul(RECORD_SIZE) == Some(records.len()) => {
            read_binary(count, records, &mut model)?
        }
        _ => {
            let text = decode_text(bytes);
            let is_text = !text.trim_end_matches('\0').contains('\0');
            match binary {
                _ if is_text => read_text(&text, &mut model)?,
                Some((count, records)) => read_binary(count, records, &mut model)?,
                None => fail!("truncated: it ends inside its header"),
            }
        }
    }
    Ok(model)
}

fn read_binary(stated: usize, bytes: &[u8], model: &mut Model) -> Fallible<()> {
    let (records, tail) = bytes.as_chunks::<RECORD_SIZE>();
    // Writers that stream leave the count at zero.
    let count = if stated == 0 && tail.is_empty() { records.len() } else { stated };
    if count > records.len() {
        fail!("truncated: its header says {count} triangles, but there is room for {}", records.len());
    }
    check_count("triangles", count, MAX_TRIANGLES)?;
    if bytes.len() > count * RECORD_SIZE {
        model
            .warnings
            .add(format!("{} bytes after the last triangle are left out", bytes.len() - count * RECORD_SIZE));
    }
    // Writers without colours fill these two bytes with one value, not always zero.
    if records[..count].iter().any(|record| record[48..] != records[0][48..]) {
        model.warnings.add("facet colours are left out");
    }
    let corners = |record: &[u8; RECORD_SIZE]| bytemuck::pod_read_unaligned::<[[f32; 3]; 3]>(&record[12..48]);
    add_solid("", records[..count].iter().flat_map(corners), DVec3::ZERO, model);
    Ok(())
}

fn read_text(text: &str, model: &mut Model) -> Fallible<()> {
    let (mut solid, mut corners, mut facet_start) = (None, Vec::new(), 0);
    let mut solids: Vec<(String, Vec<DVec3>)> = Vec::new();
    for_each_statement(text, |keyword, rest| {
        match (keyword, &solid) {
            ("solid", None) => solid = Some(rest.to_owned()),
            (_, None) => fail!("{} where `solid` should be", quoted(keyword)),
            ("facet" | "outer" | "endloop", _) => {}
            ("vertex", _) => corners.push(DVec3::from(numbers::<f64, 3>(rest, 3)?.0)),
            ("endfacet", _) if corners.len() == facet_start + 3 => facet_start += 3,
            ("endsolid", Some(name)) if corners.len() == facet_start => {
                check_count("triangles", corners.len() / 3, MAX_TRIANGLES)?;
                solids.push((name.clone(), std::mem::take(&mut corners)));
                (solid, facet_start) = (None, 0);
            }
            ("endfacet" | "endsolid", _) => {
                fail!("a facet has {} vertices, not 3", corners.len() - facet_start)
            }
            _ => fail!("{} is not an STL statement", quoted(keyword)),
        }
        Ok(())
    })?;
    if solid.is_some() {
        fail!("truncated: it ends without `endsolid`");
    }
    let origins = origin::choose(solids.len(), |solid| solids[solid].1.iter().copied());
    for ((name, corners), origin) in solids.into_iter().zip(origins) {
        add_solid(&name, corners.into_iter().map(|corner| origin::relative(corner, origin)), origin, model);
    }
    Ok(())
}

fn add_solid(name: &str, corners: impl Iterator<Item = [f32; 3]>, origin: DVec3, model: &mut Model) {
    let (indices, positions) = unique::number(corners.map(|corner| corner.map(f32::to_bits)));
    if !indices.is_empty() {
        model.add_placed_mesh(
            Mesh::single(name, Geometry::new(bytemuck::cast_vec(positions), indices), None),
            origin,
        );
    }
}
