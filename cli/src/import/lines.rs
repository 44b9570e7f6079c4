//! Statements of the text formats: one to a line, as a keyword and the rest.

use std::str::FromStr;

use crate::error::{Fallible, Locate, fail};

/// Calls `statement` with each line's lower-case keyword and the rest of it. Failures gain the line's number.
///
/// Lines end in LF, CRLF or CR. One that starts with `#` is a comment; a backslash at the end joins the next.
pub(super) fn for_each_statement(
    text: &str,
    mut statement: impl FnMut(&str, &str) -> Fallible<()>,
) -> Fallible<()> {
    let lines = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    let (mut joined, mut keyword) = (String::new(), String::new());
    for (index, line) in lines.chain([""]).enumerate() {
        let mut line =
            line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\x1a' | '\u{feff}'));
        if line.starts_with('#') {
            continue;
        }
        if let Some(start) = line.strip_suffix('\\') {
            joined.extend([start, " "]);
            continue;
        }
        if !joined.is_empty() {
            joined.push_str(line);
            line = joined.trim();
        }
        let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if !first.is_empty() {
            keyword.replace_range(.., first);
            keyword.make_ascii_lowercase();
            statement(&keyword, rest.trim_start()).at(|| format!("line {}", index + 1))?;
        }
        joined.clear();
    }
    Ok(())
}

/// The words before any comment.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split_whitespace().take_while(|word| !word.starts_with('#'))
}

/// A word of a file, cut to a length that suits a message.
pub(super) fn quoted(word: &str) -> String {
    format!("`{}`", word.chars().take(40).collect::<String>())
}

pub(super) fn number<T: FromStr>(word: &str) -> Fallible<T> {
    let hint = if word.contains(',') { "; numbers take a decimal point and no commas" } else { "" };
    let Ok(number) = word.parse() else { fail!("{} is not a number{hint}", quoted(word)) };
    Ok(number)
}

/// The first `N` numbers, padded with zeros, and how many there were: at least `least`.
pub(super) fn numbers<T: FromStr + Copy + Default, const N: usize>(
    text: &str,
    least: usize,
) -> Fallible<([T; N], usize)> {
    let (mut values, mut count) = ([T::default(); N], 0);
    for (value, word) in values.iter_mut().zip(words(text)) {
        *value = number(word)?;
        count += 1;
    }
    if count < least {
        fail!("{count} numbers, where {least} are needed");
    }
    Ok((values, count))
}
