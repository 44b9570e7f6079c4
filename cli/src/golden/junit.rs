//! JUnit XML, which CI systems show as a list of tests.

use std::fmt::Write;
use std::path::Path;

use crate::batch::write_report;
use crate::{Error, Outcome};

/// Writes one test case for each outcome. A difference or an exceeded budget is a failure; a bad file is an error.
pub fn write_junit(path: &Path, outcomes: &[Outcome]) -> Result<(), Error> {
    let errors = outcomes.iter().filter(|outcome| outcome.result.is_err()).count();
    let failures = outcomes.iter().filter(|outcome| !outcome.passed()).count() - errors;
    let counts =
        format!(r#"name="wsg-bake" tests="{}" failures="{failures}" errors="{errors}""#, outcomes.len());
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite {counts}>\n"
    );
    for outcome in outcomes {
        _ = writeln!(
            xml,
            r#"    <testcase classname="wsg-bake" name="{}">"#,
            escaped(&outcome.input.to_string_lossy())
        );
        let (tag, lines) = match &outcome.result {
            Err(error) => ("error", vec![error.to_string()]),
            Ok(_) => ("failure", [&outcome.differences[..], &outcome.over_budget].concat()),
        };
        if !outcome.passed() {
            _ = writeln!(
                xml,
                r#"      <{tag} message="{}">{}</{tag}>"#,
                escaped(&lines.join("; ")),
                escaped(&lines.join("\n"))
            );
        }
        if !outcome.warnings.is_empty() {
            _ = writeln!(xml, "      <system-err>{}</system-err>", escaped(&outcome.warnings.join("\n")));
        }
        xml.push_str("    </testcase>\n");
    }
    xml.push_str("  </testsuite>\n</testsuites>\n");
    write_report(path, outcomes, xml.as_bytes())
}

/// XML cannot hold most control characters in any spelling, so those are written out.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '"' => "&quot;".to_owned(),
        '\n' => "&#10;".to_owned(),
        _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => c.escape_default().to_string(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
