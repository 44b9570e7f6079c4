//! `--report`.

use base64::Engine;

use crate::{expect, models, wsg_view};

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

    let decode = |rest: &str| {
        let (_, data) =
            rest.strip_prefix("data:image/").unwrap().split('"').next().unwrap().split_once(',').unwrap();
        image::load_from_memory(&base64::prelude::BASE64_STANDARD.decode(data).unwrap()).unwrap().into_rgb8()
    };
    let pictures: Vec<_> = page.split("src=\"").skip(1).map(decode).collect();
    assert_eq!(pictures.len(), 4 + 4 + 3);
    assert!((1..pictures.len()).all(|index| !pictures[..index].contains(&pictures[index])));
    // Level 2 as it switches in: a ball 20 px across, less its facets.
    let small = &pictures[7];
    let covered = small.pixels().filter(|&pixel| pixel != small.get_pixel(0, 0)).count();
    assert!((270..350).contains(&covered), "{covered}");
}
