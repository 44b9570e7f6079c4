//! `--screenshot` and `--compare`, and the golden images.

use std::path::Path;

use crate::{expect, models, wsg_view};

const GOLDENS: [(&str, &str); 3] = [
    ("still-life", "--level 0"),
    ("still-life-aces", "--level 0 --tone-mapping aces --exposure 1.5 --no-bloom --no-shadows"),
    ("still-life-tint", "--level 2 --tint"),
];

#[test]
fn the_golden_images_hold() {
    let folder = models::folder();
    let goldens = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/images");
    let actuals = Path::new(env!("CARGO_TARGET_TMPDIR")).join("images");
    let mut failures = String::new();
    for (name, flags) in GOLDENS {
        let [golden, actual] = [&goldens, &actuals].map(|folder| folder.join(name).with_extension("png"));
        let mut command =
            wsg_view(folder.path(), &format!("still-life.wsg --size 320x200 --eye 3,3,7 {flags}"));
        let output = command.arg("--screenshot").arg(&actual).arg("--compare").arg(&golden).output().unwrap();
        if !output.status.success() {
            failures += &String::from_utf8_lossy(&[output.stdout, output.stderr].concat());
            failures += &format!("to accept it: cp {} {}\n", actual.display(), golden.display());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn a_screenshot_is_silent_framed_and_of_the_size_asked_for() {
    let folder = models::folder();
    for [width, height] in [[160, 60], [50, 140]] {
        let arguments = format!("ball.wsg --screenshot new/out.png --size {width}x{height}");
        assert_eq!(expect(0, &mut wsg_view(folder.path(), &arguments)), Default::default());
        let picture = image::open(folder.path().join("new/out.png")).unwrap().into_rgb8();
        assert_eq!(picture.dimensions(), (width, height));
        let red = picture.pixels().filter(|pixel| pixel[0] > pixel[2].saturating_add(30)).count() as f32;
        let inscribed = std::f32::consts::FRAC_PI_4 * (width.min(height) as f32).powi(2);
        assert!((0.85..1.05).contains(&(red / inscribed)), "{}", red / inscribed);
    }
}

#[test]
fn each_switch_is_a_flag_that_changes_the_picture_or_must_not() {
    let folder = models::folder();
    let picture = |flags: &str| {
        expect(
            0,
            &mut wsg_view(
                folder.path(),
                &format!("still-life.wsg ball.wsg --screenshot a.png --size 160x100 {flags}"),
            ),
        );
        std::fs::read(folder.path().join("a.png")).unwrap()
    };
    let plain = picture("");
    let changing = [
        "--level 3",
        "--pixel-error 20",
        "--tint",
        "--wireframe",
        "--no-bloom",
        "--no-shadows",
        "--no-msaa",
        "--row",
        "--eye -4,2,-9",
        "--target -1,0,0",
    ];
    for flags in changing {
        assert!(picture(flags) != plain, "{flags}");
    }
    assert!(picture("--no-culling") == plain && picture("--freeze-culling --fly") == plain);
}

#[test]
fn a_clip_is_picked_by_name_or_index_and_shown_at_its_time() {
    let folder = models::folder();
    let run = |status, flags: &str| {
        expect(
            status,
            &mut wsg_view(folder.path(), &format!("ball.wsg --screenshot a.png --size 96x96 {flags}")),
        )
    };
    let area = |flags| {
        run(0, flags);
        let picture = image::open(folder.path().join("a.png")).unwrap().into_rgb8();
        picture.pixels().filter(|pixel| pixel[0] > pixel[2].saturating_add(30)).count()
    };
    let halfway = area("--animation shrink --time 1");
    assert_eq!(area("--animation 0 --time 3"), halfway);
    assert!(area("") > halfway * 3 / 2 && area("--animation 0 --time 3 --no-loop") < halfway / 2);
    assert_eq!(run(1, "--animation 1").1, "error: there is no clip \"1\"; ball.wsg has 0 \"shrink\"\n");
}

#[test]
fn a_difference_exits_with_3_and_is_shown() {
    let folder = models::folder();
    let run = |status, flags: &str| {
        expect(status, &mut wsg_view(folder.path(), &format!("ball.wsg --screenshot {flags}")))
    };
    let difference = folder.path().join("out.diff.png");
    run(0, "golden.png --size 128x128");
    let (stdout, _) = run(3, "out.png --size 128x128 --compare golden.png --level 3");
    assert!(
        stdout.starts_with("out.png differs from golden.png") && stdout.contains("out.diff.png"),
        "{stdout}"
    );
    let marked =
        image::open(&difference).unwrap().into_rgb8().pixels().filter(|it| it.0 == [255, 0, 0]).count();
    assert!(stdout.contains(&format!(" {marked} pixels")));

    run(0, "out.png --size 128x128 --compare golden.png --level 3 --tolerance 60");
    assert!(
        run(0, "out.png --size 128x128 --compare golden.png").0.contains("matches") && !difference.exists()
    );
    assert!(run(3, "out.png --size 64x64 --compare golden.png").0.contains("64x64, and the golden 128x128"));
    assert!(run(1, "out.png --size 64x64 --compare missing.png").1.contains("missing.png"));
}

#[test]
fn bad_input_exits_with_1_names_the_file_and_keeps_an_earlier_picture() {
    let folder = models::folder();
    std::fs::write(folder.path().join("cut.wsg"), &models::ball("", [1.0; 3])[..500]).unwrap();
    std::fs::write(folder.path().join("model.gltf"), "{}").unwrap();
    std::fs::write(folder.path().join("out.png"), "earlier").unwrap();
    for (name, cause) in
        [("cut.wsg", "truncated"), ("model.gltf", "not a .wsg blob"), ("gone\x1b.wsg", "os error 2")]
    {
        let (_, stderr) =
            expect(1, &mut wsg_view(folder.path(), &format!("ball.wsg {name} --screenshot out.png")));
        let start = format!("error: {}: ", name.escape_default());
        assert!(
            stderr.starts_with(&start) && stderr.contains(cause) && stderr.lines().count() == 1,
            "{stderr}"
        );
    }
    assert!(
        expect(1, &mut wsg_view(folder.path(), "ball.wsg --screenshot out.png --size 99999x1"))
            .1
            .contains("limit")
    );
    assert_eq!(std::fs::read(folder.path().join("out.png")).unwrap(), b"earlier");
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = models::folder();
    let misuses = [
        "--screenshot out.png",
        "ball.wsg --compare golden.png",
        "ball.wsg --screenshot out.png --size 0x0",
        "ball.wsg --screenshot out.png --eye 1,2",
        "ball.wsg --screenshot out.png --eye 1,2,3 --target 1,2,3",
        "ball.wsg --screenshot out.png --pixel-error 0",
        "ball.wsg --screenshot out.png --compare out.png",
        "ball.wsg --screenshot ./ball.wsg",
        "ball.wsg --report ball.wsg",
    ];
    for arguments in misuses {
        assert!(expect(2, &mut wsg_view(folder.path(), arguments)).1.starts_with("error: "), "{arguments}");
    }
}
