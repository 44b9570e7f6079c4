//! `wsg.toml`.

use crate::support::*;

fn project(config: &str) -> Scratch {
    let scratch = Scratch::with_models("assets/land", &["terrain.glb"]);
    scratch.write("assets/props/fern.glb", wsg_testdata::fern().glb());
    scratch.write("wsg.toml", config);
    scratch
}

const CONFIG: &str = r#"
levels = 2

[[override]]
files = "assets/props/**"
textures = "none"
ratios = [0.75, 0.5]

[[override]]
files = "terrain.*"
mesh = "ea*"
levels = 3
"#;

#[test]
fn overrides_go_by_file_and_by_mesh_and_flags_win() {
    let scratch = project(&format!("\u{feff}{}", CONFIG.replace('\n', "\r\n")));
    let level_counts = || {
        let (terrain, fern) = (scratch.blob("out/land/terrain.wsg"), scratch.blob("out/props/fern.wsg"));
        (
            [terrain.meshes()[0], terrain.meshes()[1], fern.meshes()[0]].map(|mesh| mesh.level_count),
            fern.textures().len(),
        )
    };
    scratch.run("assets -o out").exits(0);
    assert_eq!(level_counts(), ([2, 3, 3], 0));
    assert!(triangle_counts(&scratch.blob("out/props/fern.wsg"), 0)[1].abs_diff(72) <= 2);
    scratch.run_in("assets/land", ".. -o ../../out").exits(0).prints("0 baked, 2 up to date");
    scratch.run("assets -o out --levels 1 --textures bc").exits(0);
    assert_eq!(level_counts(), ([1, 1, 1], 1));
    scratch.run("assets -o out --no-config").exits(0);
    assert!(level_counts().0[0] > 3);
    scratch.write("other.toml", "levels = 4");
    scratch.run("assets -o out --config other.toml").exits(0);
    assert_eq!(level_counts().0[0], 4);
}

#[test]
fn an_edit_rebakes_only_the_models_that_it_changes() {
    let scratch = project(CONFIG);
    scratch.run("assets -o out").exits(0);
    scratch.write(
        "wsg.toml",
        format!("# A comment.\nquantize = false\n{}", CONFIG.replace("levels = 3", "levels = 4")),
    );
    scratch.run("assets -o out").exits(0).prints("terrain.wsg").prints("1 baked, 1 up to date");
}

#[test]
fn a_wrong_key_or_value_is_refused_with_the_right_form() {
    for (config, message) in [
        ("level = 3", "unknown field `level`, expected one of `levels`"),
        ("ratio = 50", "ratio: invalid value `50`: expected a share between 0 and 1"),
        ("ratio = 0,5", "such as 0.5"),
        ("ratio = \"0,5\"", "such as 0.5"),
        ("max-error = 1%", "in quotes"),
        ("levels = 3\nratios = [0.5]", "`ratios` excludes"),
        ("textures = \"png\"", "`bc`, `rgba` or `none`"),
        ("[budget]\ntris = 3", "expected one of `triangles`"),
        ("[override]\nfiles = \"a\"", "[[override]]"),
        ("[[override]]\nlevels = 2", "override 1: say what it applies to"),
        ("[[override]]\nmesh = \"a\"\ntextures = \"none\"", "apply to whole files"),
    ] {
        let scratch = project(config);
        let run = scratch.run("assets -o out").exits(1).complains("wsg.toml: ").complains(message);
        assert!(run.err.lines().count() == 1 && !scratch.path("out").exists(), "{run:#?}");
    }
}

#[test]
fn an_exceeded_budget_exits_with_3_until_a_failure_wins() {
    let scratch = project("levels = 2\nbudget.triangles = 512");
    scratch.run("assets -o out").exits(0);
    scratch
        .run("assets -o out --budget-triangles 100")
        .exits(3)
        .prints(r#"mesh "west", level 0: 512 triangles, over the budget of 100"#);
    scratch.run("assets -o out --budget-error 0.00001%").exits(3).prints("level 1: error ");
    scratch
        .run("assets -o out --budget-bytes 20kB")
        .exits(3)
        .prints("over the budget of 20000")
        .prints("1 over budget");
    scratch.run("check assets --golden g --update").exits(0);
    scratch.run("check assets --golden g --budget-triangles 100").exits(3).prints("over budget");
    scratch.write("assets/bad.stl", "x");
    scratch.run("assets -o out --budget-triangles 100").exits(1);
}
