//! The schemas' regular expressions, which are written for Java and Python.

use std::sync::OnceLock;

use regex_lite::{Regex, RegexBuilder};

/// Bounds the time that Check spends on compiling one pattern.
const SIZE_LIMIT: usize = 1 << 20;

/// Judges ASCII text only and ignores look-arounds, so it may accept what AWS refuses.
pub(crate) struct Pattern {
    pub text: String,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        Self { text: text.to_owned(), compiled: OnceLock::new() }
    }

    /// `None` if we cannot tell.
    pub(crate) fn matches(&self, text: &str) -> Option<bool> {
        let compile = || RegexBuilder::new(&simplified(&self.text)?).size_limit(SIZE_LIMIT).build().ok();
        text.is_ascii().then(|| self.compiled.get_or_init(compile).as_ref().map(|regex| regex.is_match(text)))?
    }
}

fn simplified(pattern: &str) -> Option<String> {
    let (mut simple, mut rest) = (String::new(), pattern);
    // `skipping` counts the open groups of a look-around.
    let (mut in_class, mut skipping) = (false, 0);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\\' if rest.starts_with("\\p{") => rest.find('}')? + 1,
            '\\' => 1 + rest.chars().nth(1)?.len_utf8(),
            _ => first.len_utf8(),
        };
        let looks_around = ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|opening| rest.starts_with(opening));
        let piece;
        (piece, rest) = rest.split_at(length);
        match piece {
            "[" => in_class = true,
            "]" => in_class = false,
            "(" if !in_class && (looks_around || skipping > 0) => skipping += 1,
            ")" if !in_class && skipping > 0 => {
                skipping -= 1;
                continue;
            }
            _ => {}
        }
        match piece.strip_prefix("\\p{").and_then(|class| class.strip_suffix('}')) {
            _ if skipping > 0 => {}
            Some(class) if in_class => simple += ascii_class(class)?,
            Some(class) => simple.extend(["[", ascii_class(class)?, "]"]),
            None if piece == "\\Z" => simple.push('$'),
            None => simple += piece,
        }
    }
    Some(simple)
}

fn ascii_class(name: &str) -> Option<&'static str> {
    Some(match name {
        "L" | "Alpha" => "[:alpha:]",
        "N" | "Digit" => "[:digit:]",
        "Alnum" => "[:alnum:]",
        "Z" | "Zs" => " ",
        "P" | "S" | "Punct" => "[:punct:]",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_syntax_is_understood_or_gives_no_verdict() {
        for (pattern, text, verdict) in [
            (r"^(?=.{2,256}$)(?!(a|[)]))[a-z]+\Z", "bc", Some(true)),
            (r"^(?=.{2,256}$)[a-z]+\Z", "Bc", Some(false)),
            (r"^[\p{L}\p{N}_]*$", "a_1", Some(true)),
            (r"^\p{L}+$", "a1", Some(false)),
            (r"^\p{L}+$", "é", None),
            (r"^\p{Greek}$", "a", None),
        ] {
            assert_eq!(Pattern::new(pattern).matches(text), verdict, "{pattern} on {text}");
        }
    }
}
