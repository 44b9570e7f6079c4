//! Reads the attributes that only a `.glb` output keeps.

use wsg_geometry::Geometry;

use super::accessor::Accessor;
use super::vertices::Vertices;
use crate::error::{Fallible, Locate};
use crate::model::{Column, ExtraAttributes, ExtraSet};
use crate::unique;

/// Further UV and colour sets go into the geometry's `extra_sets`. The rest of `attributes`, and of
/// `target_attributes`, are kept as they are stored, and the geometry gets a label for each distinct row.
pub(super) fn read<'a>(
    vertices: &Vertices,
    attributes: impl Iterator<Item = &'a str>,
    target_attributes: impl Iterator<Item = (usize, &'a str)>,
    geometry: &mut Geometry,
) -> Fallible<ExtraAttributes> {
    let mut extra = ExtraAttributes::default();
    let column = |name: &str, target: Option<usize>, accessor: Accessor| -> Fallible<Column> {
        let bytes = accessor.stored_bytes(vertices.picks_in(name, &accessor)?);
        Ok(Column { name: name.to_owned(), target, format: accessor.format, bytes })
    };
    for name in attributes {
        match set_named(name) {
            Some(set @ ExtraSet::Uvs(_)) => {
                let uvs = vertices.read(name)?.into_iter().flatten();
                geometry.extra_sets.push(uvs.map(|[u, v]| [u, v, 0.0, 0.0]).collect());
                extra.sets.push(set);
            }
            Some(set @ ExtraSet::Colors(_)) => {
                geometry.extra_sets.extend(vertices.read_colors(name)?);
                extra.sets.push(set);
            }
            None => {
                extra.columns.extend(vertices.attribute(name)?.map(|it| column(name, None, it)).transpose()?)
            }
        }
    }
    for (target, name) in target_attributes {
        let accessor = vertices.plain(name, vertices.source.targets[target][name]);
        let read = accessor.and_then(|accessor| column(name, Some(target), accessor));
        extra.columns.push(read.at(|| format!("morph target {target}"))?);
    }
    if !extra.columns.is_empty() {
        geometry.labels = Some(keep_distinct_rows(&mut extra.columns, vertices.count() as u32));
    }
    Ok(extra)
}

fn set_named(name: &str) -> Option<ExtraSet> {
    let (kind, digits) = name.split_once('_')?;
    let number = digits.parse::<u32>().ok().filter(|number| number.to_string() == digits)?;
    match kind {
        "TEXCOORD" => Some(ExtraSet::Uvs(number)),
        "COLOR" => Some(ExtraSet::Colors(number)),
        _ => None,
    }
}

/// Cuts columns of one row for each vertex down to their distinct rows, and returns each vertex's.
fn keep_distinct_rows(columns: &mut [Column], vertex_count: u32) -> Vec<u32> {
    let row_size = columns.iter().map(|column| column.format.size()).sum();
    let row = |vertex| columns.iter().flat_map(move |column| column.element(vertex));
    let rows: Vec<u8> = (0..vertex_count).flat_map(row).copied().collect();
    let (labels, distinct) = unique::number(rows.chunks(row_size));
    let mut offset = 0;
    for column in columns {
        let size = column.format.size();
        column.bytes = distinct.iter().flat_map(|row| &row[offset..][..size]).copied().collect();
        offset += size;
    }
    labels
}
