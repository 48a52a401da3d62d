//! What IAM allows in names and paths.

use std::borrow::Cow;

use awsmux_lifecycle::prelude::*;

const PUNCTUATION: &str = "-_+=,.@";

pub const fn autoname(max_length: usize) -> Autoname {
    Autoname {
        property: Cow::Borrowed("name"),
        max_length,
        punctuation: PUNCTUATION,
        lowercase: false,
        prefix_property: Some("namePrefix"),
        ending: None,
    }
}

pub fn check(path: Path, name: &str, problems: &mut Problems) {
    if name.starts_with("arn:") || name.contains('/') {
        problems.add(path, "give the name alone, without an ARN or a path: the part after the last /");
    } else if !name.chars().all(|c| c.is_ascii_alphanumeric() || PUNCTUATION.contains(c)) {
        problems.add(path, format!("IAM allows only letters, digits and {PUNCTUATION} in a name"));
    }
}

/// Blames the prefix for a name that was made from it.
pub fn check_own(name: &str, prefix: &Option<String>, problems: &mut Problems) {
    match prefix {
        Some(prefix) => check(Path::of("namePrefix"), prefix, problems),
        None => check(Path::of("name"), name, problems),
    }
}

pub fn check_path(path: &str, problems: &mut Problems) {
    let valid = path.starts_with('/') && path.ends_with('/') && path.chars().all(|c| c.is_ascii_graphic());
    problems.add_if(!valid, "path", "must begin and end with /, as /team/ does, and hold no spaces");
}
