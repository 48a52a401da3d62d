//! Property paths in Pulumi's syntax: `rules["s3.public"].scope.types[0]`.

use std::fmt;

use crate::{Json, Object};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Segment>);

impl Path {
    pub fn of(key: &str) -> Self {
        Self::default().key(key)
    }

    pub fn key(&self, key: &str) -> Self {
        self.with(Segment::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.with(Segment::Index(index))
    }

    pub fn with(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The top-level property that the path lies in.
    pub fn root(&self) -> &str {
        match self.0.first() {
            Some(Segment::Key(key)) => key,
            _ => "",
        }
    }

    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.starts_with(&prefix.0)
    }

    pub fn get<'a>(&self, object: &'a Object) -> Option<&'a Json> {
        let top = object.get(self.root())?;
        self.0.iter().skip(1).try_fold(top, |value, segment| match segment {
            Segment::Key(key) => value.get(key),
            Segment::Index(index) => value.get(index),
        })
    }

    /// Reads a path as users write it in `ignoreChanges`. A wildcard becomes the key `*`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (segment, after) = if let Some(quoted) = rest.strip_prefix("[\"") {
                parse_quoted(quoted)?
            } else if let Some(bracketed) = rest.strip_prefix('[') {
                match bracketed.split_once(']')? {
                    ("*", after) => (Segment::Key("*".into()), after),
                    (index, after) => (Segment::Index(index.parse().ok()?), after),
                }
            } else {
                let (key, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                if key.is_empty() {
                    return None;
                }
                (Segment::Key(key.into()), after)
            };
            segments.push(segment);
            rest = after.strip_prefix('.').unwrap_or(after);
        }
        Some(Self(segments))
    }
}

fn parse_quoted(text: &str) -> Option<(Segment, &str)> {
    let mut key = String::new();
    let mut rest = text;
    loop {
        let (before, after) = rest.split_once('"')?;
        rest = after;
        match before.strip_suffix('\\') {
            Some(before) => key.extend([before, "\""]),
            None => return Some((Segment::Key(key + before), rest.strip_prefix(']')?)),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) if !is_identifier(key) => write!(f, "[\"{}\"]", key.replace('"', "\\\""))?,
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}

fn is_identifier(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_keys_survive_printing_and_parsing() {
        let path = Path::of("tags").key("a.b \"c\"]").index(2).key("plain");
        assert_eq!(path.to_string(), r#"tags["a.b \"c\"]"][2].plain"#);
        assert_eq!(Path::parse(&path.to_string()), Some(path));
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["a[", "a[x]", "a[\"b", "a..b", ".a"] {
            assert_eq!(Path::parse(text), None, "{text}");
        }
    }
}
