//! Comparing a program's `--help` with that of a release.

/// Each flag with its short form, its value's name and its default, such as `-j, --jobs <N>`.
fn flags(help: &str) -> Vec<(&str, Option<&str>)> {
    let mut flags = Vec::new();
    for line in help.lines().map(str::trim) {
        if line.starts_with('-') {
            flags.push((line.split("  ").next().unwrap_or(line), None));
        }
        if let Some((flag, (_, default))) = flags.last_mut().zip(line.split_once("[default: ")) {
            flag.1 = default.split(']').next();
        }
    }
    flags
}

/// The flags in the help text `released` that the help text `now` lacks, spells otherwise, or gives another default.
///
/// # Panics
///
/// If `released` lists no flag.
pub fn broken_flags<'a>(released: &'a str, now: &str) -> Vec<&'a str> {
    let (released, now) = (flags(released), flags(now));
    assert!(!released.is_empty(), "not a help text");
    released.into_iter().filter(|flag| !now.contains(flag)).map(|flag| flag.0).collect()
}
