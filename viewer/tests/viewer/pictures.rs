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
    for (golden, cause) in [("missing.png", "missing.png"), (".", "not a regular file")] {
        std::fs::write(&difference, "from an earlier run").unwrap();
        assert!(run(1, &format!("out.png --size 64x64 --compare {golden}")).1.contains(cause));
        assert!(!difference.exists());
    }
}

#[test]
fn bad_input_exits_with_1_names_the_file_and_keeps_an_earlier_picture() {
    let folder = models::folder();
    std::fs::write(folder.path().join("cut.wsg"), &models::ball("", [1.0; 3])[..500]).unwrap();
    std::fs::write(folder.path().join("model.gltf"), "{}").unwrap();
    std::fs::write(folder.path().join("out.png"), "earlier").unwrap();
    for (name, cause) in [
        ("cut.wsg", "truncated"),
        ("model.gltf", "not a .wsg blob"),
        ("model.gltf", "with wsg-bake"),
        ("gone\x1b.wsg", "os error 2"),
    ] {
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
        "ball.wsg --screenshot new/../ball.wsg",
        "ball.wsg --screenshot new/../golden.png --compare golden.png",
        "ball.wsg --screenshot out --report new/../out",
    ];
    for arguments in misuses {
        assert!(expect(2, &mut wsg_view(folder.path(), arguments)).1.starts_with("error: "), "{arguments}");
    }
}

#[test]
fn no_output_lands_on_what_a_blob_was_baked_from() {
    let folder = models::folder();
    let stamp = wsg_files::stamp_path(&folder.path().join("ball.wsg"));
    std::fs::create_dir(stamp.parent().unwrap()).unwrap();
    std::fs::write(folder.path().join("ball.png"), "a texture").unwrap();
    let sources = wsg_files::Sources {
        digests: vec![wsg_files::digest(b"a texture")],
        nearby: vec!["ball.obj".into()],
    };
    std::fs::write(stamp, serde_json::json!({ "sources": sources }).to_string()).unwrap();
    for output in ["--screenshot ball.png", "--report ball.obj"] {
        assert!(
            expect(2, &mut wsg_view(folder.path(), &format!("ball.wsg {output}"))).1.contains("is an input")
        );
    }
}

#[test]
fn the_flags_and_blobs_of_releases_still_work() {
    let (folder, release) =
        (models::folder(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/frozen/0.1.0"));
    let help = expect(0, &mut wsg_view(folder.path(), "--help")).0;
    for release in [&release, &release.with_file_name("0.1.1")] {
        let released = std::fs::read_to_string(release.join("help/wsg-view.txt")).unwrap();
        assert_eq!(wsg_testdata::broken_flags(&released, &help), [""; 0]);
    }
    let blobs = ["arm.wsg", "fern.wsg", "props/pebble.wsg"].map(|name| release.join("blobs").join(name));
    let command = |flags| wsg_view(folder.path(), &format!("--row --size 96x32 --screenshot {flags}"));
    expect(0, command("rest.png").args(&blobs));
    expect(0, command("again.png --compare rest.png").args(&blobs));
    expect(3, command("again.png --compare rest.png --tint").args(&blobs));
}

#[test]
fn stats_count_what_the_screenshot_drew() {
    let folder = models::folder();
    let stats = |flags: &str| {
        let arguments = format!("ball.wsg ball.wsg --row --screenshot a.png --size 64x32 --stats {flags}");
        serde_json::from_str::<serde_json::Value>(&expect(0, &mut wsg_view(folder.path(), &arguments)).0)
            .unwrap()
    };
    let shadowed = stats("--level 1");
    assert_eq!((&shadowed["triangles"], &shadowed["instances"]), (&640.into(), &2.into()));
    assert!(shadowed["shadow_triangles"].as_u64().unwrap() >= 640);
    let plain = stats("--level 2 --no-shadows");
    assert_eq!((&plain["triangles"], &plain["shadow_triangles"]), (&160.into(), &0.into()));
    assert!((1..shadowed["draws"].as_u64().unwrap()).contains(&plain["draws"].as_u64().unwrap()));
    std::fs::copy(folder.path().join("a.png"), folder.path().join("golden.png")).unwrap();
    assert_eq!(stats("--level 2 --no-shadows --compare golden.png"), plain);
}

#[test]
fn far_levels_are_drawn_from_afar_and_can_be_forced_or_left_out() {
    let folder = models::folder();
    std::fs::write(folder.path().join("far.wsg"), models::with_far_levels()).unwrap();
    let cases =
        [("--eye 0,0,30", 12), ("--eye 0,0,30 --no-far", 40), ("--far-level 1", 2), ("--level 2", 160)];
    for (flags, triangles) in cases {
        let arguments =
            format!("far.wsg --screenshot a.png --size 32x32 --no-shadows --no-culling --stats {flags}");
        let (stats, _) = expect(0, &mut wsg_view(folder.path(), &arguments));
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&stats).unwrap()["triangles"],
            triangles,
            "{flags}"
        );
    }
}

#[test]
fn a_row_fills_a_wide_picture() {
    let folder = models::folder();
    let arguments = format!("{} --row --screenshot a.png --size 400x100", "ball.wsg ".repeat(5));
    expect(0, &mut wsg_view(folder.path(), &arguments));
    let picture = image::open(folder.path().join("a.png")).unwrap().into_rgb8();
    let is_red = |x, y| picture.get_pixel(x, y)[0] > picture.get_pixel(x, y)[2].saturating_add(30);
    let heights: Vec<_> = (0..400).map(|x| (0..100).filter(|&y| is_red(x, y)).count()).collect();
    assert!(heights.iter().filter(|&&height| height > 0).count() > 380, "{heights:?}");
    // Each is about 80 pixels across, and those at the ends are whole.
    assert!(heights.chunks(80).all(|ball| (70..85).contains(ball.iter().max().unwrap())), "{heights:?}");
    assert!(heights[0] < 25 && heights[399] < 25, "{heights:?}");
}

#[test]
fn an_environment_lights_the_model_and_is_its_sky() {
    let folder = models::folder();
    let panorama = image::Rgb32FImage::from_pixel(16, 8, image::Rgb([0.0, 0.0, 4.0]));
    image::DynamicImage::from(panorama).save(folder.path().join("blue.hdr")).unwrap();
    let run = |status, flags: &str| {
        let arguments = format!("ball.wsg --size 64x32 --no-bloom --environment {flags}");
        expect(status, &mut wsg_view(folder.path(), &arguments)).1
    };
    for (flags, has_sky) in
        [("blue.hdr --screenshot a.png", true), ("blue.hdr --no-sky --screenshot a.png", false)]
    {
        run(0, flags);
        let picture = image::open(folder.path().join("a.png")).unwrap().into_rgb8();
        let (ball, corner) = (picture[(32, 16)], picture[(0, 0)]);
        assert!(ball[0] == 0 && ball[2] > 100 && (corner[2] > 240) == has_sky, "{ball:?} before {corner:?}");
    }

    let whole = std::fs::read(folder.path().join("blue.hdr")).unwrap();
    std::fs::write(folder.path().join("cut.hdr"), &whole[..whole.len() - 9]).unwrap();
    std::fs::write(
        folder.path().join("vast.hdr"),
        "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 30000 +X 60000\n",
    )
    .unwrap();
    for bad in ["gone.hdr", "cut.hdr", "vast.hdr", "a.png", "."] {
        assert!(run(1, &format!("{bad} --screenshot b.png")).starts_with(&format!("error: {bad}: ")));
    }
    run(2, "blue.hdr --screenshot blue.hdr");
}
