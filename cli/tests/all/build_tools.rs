//! Depfiles, as Ninja and Make follow them.

use crate::pipeline::{assets, repaint};
use crate::support::*;

/// Build tools compare times, and these must not tie.
fn age_inputs(scratch: &Scratch) {
    scratch.shell("find assets wsg.toml -exec touch -d '1 hour ago' {} +").exits(0);
    std::thread::sleep(std::time::Duration::from_millis(50));
}

#[test]
fn ninja_rebuilds_what_the_depfile_names() {
    let scratch = assets();
    scratch.write("wsg.toml", "levels = 2");
    let rule = format!(
        "rule bake\n  command = '{PROGRAM}' $in -o $out --depfile $out.d\n  depfile = $out.d\n  deps = gcc\n  description = BAKE $out\n"
    );
    scratch.write(
        "build.ninja",
        format!(
            "{rule}build urn.wsg: bake assets/set$ #1/urn$ $$2.obj\nbuild rock.wsg: bake assets/rock.ply\n"
        ),
    );
    age_inputs(&scratch);
    let rebuilt = || {
        ["urn", "rock"].map(|name| scratch.shell("ninja -n").exits(0).out.contains(&format!("BAKE {name}")))
    };
    let build = || {
        scratch.shell("ninja && sleep 0.05").exits(0);
        assert_eq!(rebuilt(), [false; 2]);
    };
    build();
    repaint(&scratch);
    assert_eq!(rebuilt(), [true, false]);
    build();
    scratch.write("wsg.toml", "levels = 2");
    assert_eq!(rebuilt(), [true; 2]);
    build();
}

#[test]
fn make_rebuilds_what_the_depfile_names() {
    let scratch = assets();
    scratch.write("wsg.toml", "levels = 2");
    scratch.write(
        "Makefile",
        format!("urn.wsg:\n\t'{PROGRAM}' assets/set*/urn* -o $@ --depfile urn.d\n-include urn.d\n"),
    );
    age_inputs(&scratch);
    scratch.shell("make && make -q && sleep 0.05").exits(0);
    repaint(&scratch);
    scratch.shell("make -q").exits(1);
    scratch.shell("make && make -q && sleep 0.05 && touch wsg.toml && ! make -q && make && make -q").exits(0);
}

#[test]
fn make_follows_percent_signs_and_a_new_config() {
    let scratch = Scratch::with_models("50% (of, #all", &["vase.obj", "vase.mtl", "enamel.png"]);
    let rule =
        format!("all: a%.wsg\na\\%.wsg:\n\t'{PROGRAM}' 50*/vase.obj -o $@ --depfile a.d\n-include a.d\n");
    scratch.write("Makefile", rule);
    scratch.shell("touch -d '1 hour ago' 50*/* && make && make -q && sleep 0.05").exits(0);
    for change in [
        "touch 50*/enamel.png",
        // Moved here, it would be older than the output.
        "echo levels=3 >wsg.toml && touch -d '1 hour ago' wsg.toml",
        "(cd 50* && echo levels=2 >wsg.toml)",
    ] {
        scratch.shell(&format!("{change} && ! make -q && make && make -q && sleep 0.05")).exits(0);
    }
    assert_eq!(triangle_counts(&scratch.blob("a%.wsg"), 0).len(), 2);
    scratch.shell("rm 50*/enamel.png && make").exits(0).complains("a texture is left out");
}
