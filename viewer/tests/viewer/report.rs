//! `--report`.

use base64::Engine;

use crate::{expect, models, wsg_view};

fn pictures_in(html: &str) -> Vec<image::RgbImage> {
    let decode = |rest: &str| {
        let (_, data) =
            rest.strip_prefix("data:image/").unwrap().split('"').next().unwrap().split_once(',').unwrap();
        image::load_from_memory(&base64::prelude::BASE64_STANDARD.decode(data).unwrap()).unwrap().into_rgb8()
    };
    html.split("src=\"").skip(1).map(decode).collect()
}

#[test]
fn a_report_opens_with_the_whole_model_at_each_switch_beside_level_0() {
    let folder = models::folder();
    expect(0, &mut wsg_view(folder.path(), "still-life.wsg --report page.html --report-meshes 1"));
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    let sections: Vec<_> = page.split("<section>").skip(1).collect();
    let triangles = |level: usize| {
        let row = sections[0].split(&format!("<tr><td>{level}<td>")).nth(1).unwrap();
        row.split('<').next().unwrap().parse::<u32>().unwrap()
    };
    // Of the five meshes, only the ball has levels.
    assert!(
        sections[0].contains("The whole model") && triangles(0) > 1280 && triangles(0) - triangles(3) == 1260
    );
    let pictures = pictures_in(sections[0]);
    assert_eq!(pictures.len(), 3 * 2 + 4);
    let pairs = pictures[..6].as_chunks::<2>().0;
    assert!(pairs.iter().all(|[source, level]| source.dimensions() == level.dimensions() && source != level));
    // Level 0 is drawn once and then shrunk, which must leave it as large as the level beside it.
    let ink = |picture: &image::RgbImage| {
        picture.pixels().map(|pixel| f64::from(pixel[1].abs_diff(picture[(0, 0)][1]))).sum::<f64>()
    };
    assert!(pairs.iter().all(|[source, level]| (0.75..1.33).contains(&(ink(source) / ink(level)))));
    assert!(pairs.is_sorted_by(|a, b| a[0].width() > b[0].width()));
    assert_eq!(
        sections[1..].iter().map(|section| section.contains("<img")).collect::<Vec<_>>(),
        [true, false, false, false, false]
    );

    // Three meshes have a tenth of the triangles.
    expect(0, &mut wsg_view(folder.path(), "still-life.wsg --report page.html"));
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert_eq!(page.split("<section>").skip(2).filter(|section| section.contains("<img")).count(), 3);
}

#[test]
fn a_report_shows_each_far_level_beside_level_0() {
    let folder = models::folder();
    std::fs::write(folder.path().join("far.wsg"), models::with_far_levels()).unwrap();
    expect(0, &mut wsg_view(folder.path(), "far.wsg --report page.html --report-meshes 0"));
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    let sections: Vec<_> = page.split("<section>").skip(1).collect();
    assert!(sections[0].contains("<tr><td>2<td>160<td>") && sections[0].contains("<tr><td>3<td>12<td>"));
    assert!(
        sections[1].contains("2 of 2 parts, in 1 group,")
            && sections[1].contains("<tr><td>1<td>proxy<td>2<td>0.800")
    );
    let pictures = pictures_in(sections[1]);
    assert!(pictures.len() == 2 * 2 + 2 && pictures.as_chunks::<2>().0.iter().all(|[a, b]| a != b));
}

#[test]
fn a_report_holds_every_level_needs_no_other_file_and_keeps_names_as_text() {
    let folder = models::folder();
    std::fs::write(folder.path().join("a&b.wsg"), models::ball("</h2><script>x()</script>", [0.5; 3]))
        .unwrap();
    expect(0, &mut wsg_view(folder.path(), "a&b.wsg --report page.html"));
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(
        page.contains("<h2>&lt;/h2&gt;&lt;script&gt;x()&lt;/script&gt;</h2>")
            && page.contains("<h1>a&amp;b.wsg")
    );
    assert!(!page.contains("<script") && !page.contains("href") && !page.contains("url("));
    assert!(
        page.contains("<tr><td>2<td>80<td>6.2%<td>42<td>0.0660<td>0.0990<td>20 px across"),
        "{}",
        &page[..2500]
    );
    assert_eq!(page.matches("<circle").count(), 2 * 3);

    let pictures = pictures_in(page.split("<section>").nth(2).unwrap());
    assert_eq!(pictures.len(), 4 + 4 + 3);
    assert!((1..pictures.len()).all(|index| !pictures[..index].contains(&pictures[index])));
    // Level 2 as it switches in: a ball 20 px across, less its facets.
    let small = &pictures[7];
    let covered = small.pixels().filter(|&pixel| pixel != small.get_pixel(0, 0)).count();
    assert!((270..350).contains(&covered), "{covered}");
}

#[test]
fn a_level_without_error_comes_in_at_any_size_and_is_shown_close_up() {
    let folder = models::folder();
    std::fs::write(folder.path().join("flat.wsg"), models::flat()).unwrap();
    expect(0, &mut wsg_view(folder.path(), "flat.wsg --report page.html"));
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert_eq!(page.matches("<td>0<td>0<td>any size").count(), 2);
    let pictures = pictures_in(&page);
    assert_eq!(pictures.len(), 2 + 4 + 1);
    for picture in &pictures {
        // The square is 204 px a side, and is seen from 18° above it.
        let covered = picture.pixels().filter(|pixel| pixel[1].abs_diff(picture[(0, 0)][1]) > 30).count();
        assert!(picture.width() == 288 && (10_000..15_000).contains(&covered), "{covered}");
    }
}

#[test]
fn the_sizes_are_those_of_the_bakers_table_for_the_whole_and_for_its_mesh() {
    let folder = models::folder();
    let sizes = |blob: &[u8], flags: &str| {
        std::fs::write(folder.path().join("a.wsg"), blob).unwrap();
        expect(
            0,
            &mut wsg_view(folder.path(), &format!("a.wsg --report page.html --report-meshes 0 {flags}")),
        );
        let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
        let last_cell = |row: &str| Some(row.strip_suffix(" px across")?.rsplit_once("<td>")?.1.to_owned());
        page.lines().filter_map(last_cell).collect::<Vec<_>>()
    };
    // It is skinned, so the runtime's bounds are wider than it is. `wsg-bake inspect` gives these two sizes.
    let arm = include_bytes!("../../../testdata/frozen/0.1.0/blobs/arm.wsg");
    assert_eq!(sizes(arm, ""), ["420", "113", "420", "113"]);
    // A diameter of 2, over switch errors of 0.027, 0.099 and 0.315.
    assert_eq!(
        sizes(&models::ball("", [0.5; 3]), "--pixel-error 0.5"),
        ["37", "10", "3.2", "37", "10", "3.2"]
    );
}
