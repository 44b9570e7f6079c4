//! The report's section on far levels: proxies and impostors, beside level 0.

use std::fmt::Write;

use anyhow::Result;
use wsg_runtime::formats::{Blob, Level};

use super::length;
use super::pictures::Shown;
use super::whole::{ModelLevel, WholeModel};

/// A far level of all the outermost groups together, each at that level or its last.
#[derive(Default)]
struct FarLevel {
    total: ModelLevel,
    proxies: usize,
    impostors: usize,
}

impl FarLevel {
    fn kind(&self) -> String {
        let count = |(count, one, many): (usize, &str, &str)| match count {
            0 => None,
            1 => Some(one.into()),
            _ => Some(format!("{count} {many}")),
        };
        let kinds = [(self.proxies, "proxy", "proxies"), (self.impostors, "impostor", "impostors")];
        kinds.into_iter().filter_map(count).collect::<Vec<String>>().join(" and ")
    }
}

fn far_levels(far: &Blob<&[u8]>) -> Vec<FarLevel> {
    let is_outermost = |node: &&wsg_runtime::formats::Node| {
        node.parent.get().is_none_or(|it| far.nodes()[it].mesh.get().is_none())
    };
    let meshes = far.nodes().iter().filter(is_outermost).filter_map(|node| node.mesh.get());
    let chains: Vec<&[Level]> = meshes.map(|mesh| far.levels_of(&far.meshes()[mesh])).collect();
    let sum = |number: usize| {
        let mut sum = FarLevel::default();
        for level in chains.iter().map(|chain| &chain[number.min(chain.len() - 1)]) {
            sum.total.triangles += far.triangle_count(level);
            sum.total.error = sum.total.error.max(level.error);
            sum.total.switch_error = sum.total.switch_error.max(level.switch_error);
            *if far.impostor_of(level).is_some() { &mut sum.impostors } else { &mut sum.proxies } += 1;
        }
        sum
    };
    (0..chains.iter().map(|chain| chain.len()).max().unwrap_or(0)).map(sum).collect()
}

pub fn describe(page: &mut String, whole: &mut WholeModel, blob: &Blob<Vec<u8>>) -> Result<()> {
    let Some(far) = blob.far() else { return Ok(()) };
    let (levels, groups) =
        (far_levels(&far), far.nodes().iter().filter(|it| it.mesh.get().is_some()).count());
    writeln!(
        page,
        "<section>\n<h2>Far levels</h2>\n<p>They stand in for {} of {} parts, in {groups} group{}, and take {} kB.</p>\n\
         <table>\n<tr><th>far level<th>kind<th>triangles<th>error<th>switch error<th>comes in at",
        blob.far_members().len(),
        whole.part_count,
        if groups == 1 { "" } else { "s" },
        far.bytes().len().div_ceil(1000),
    )?;
    for (number, level) in levels.iter().enumerate() {
        let [error, switch_error] = [level.total.error, level.total.switch_error].map(length);
        let (kind, triangles, size) = (level.kind(), level.total.triangles, whole.switch_size(&level.total));
        writeln!(page, "<tr><td>{number}<td>{kind}<td>{triangles}<td>{error}<td>{switch_error}<td>{size}")?;
    }
    *page += "</table>\n";
    whole.switches(page, (0..).map(Shown::FarLevel).zip(levels.iter().map(|level| &level.total)))?;
    let caption = |(number, level): (usize, &FarLevel)| format!("<b>Far level {number}</b> {}", level.kind());
    whole.close_ups(page, (0..).map(Shown::FarLevel).zip(levels.iter().enumerate().map(caption)))?;
    *page += "</section>\n";
    Ok(())
}
