//! Reads the embedded catalog in place. `catalog/README.md` describes its files.

use awsmux_protocol::Json;

static INDEX: &[u8] = include_bytes!("../catalog/index.txt");
static SCHEMAS: &[u8] = include_bytes!("../catalog/schemas.bin");
static REGIONS: &str = include_str!("../catalog/regions.txt");

/// Every region shows the same objects of these, so a change of region must not replace them.
const GLOBAL_SERVICES: &[&str] = &["CloudFront", "IAM", "Organizations", "Route53"];
const ROW: usize = 128;
const INTACT: &str = "the tests read every entry of the catalog";

/// One type's row of the index.
#[derive(Clone, Copy)]
pub(crate) struct Entry(&'static [u8; ROW]);

fn rows() -> &'static [[u8; ROW]] {
    INDEX.as_chunks().0
}

/// The entries whose names start with `prefix`, in any case.
fn starting_with(prefix: &str) -> impl Iterator<Item = Entry> + use<> {
    let prefix = prefix.to_ascii_lowercase();
    let key = |entry: &Entry| entry.type_name().to_ascii_lowercase();
    let first = rows().partition_point(|row| {
        let name = row.iter().take_while(|byte| **byte != b' ');
        name.map(u8::to_ascii_lowercase).lt(prefix.bytes())
    });
    rows()[first..].iter().map(Entry).take_while(move |entry| key(entry).starts_with(&prefix))
}

impl Entry {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        rows().iter().map(Self)
    }

    /// Finds `AWS::SQS::Queue`, in any case.
    pub(crate) fn find(type_name: &str) -> Option<Self> {
        starting_with(type_name).next().filter(|entry| entry.type_name().eq_ignore_ascii_case(type_name))
    }

    pub(crate) fn type_name(self) -> &'static str {
        self.text(0..93).trim_end()
    }

    /// `SQS`.
    pub(crate) fn service(self) -> &'static str {
        self.type_name().split("::").nth(1).unwrap_or_default()
    }

    /// `Queue`.
    pub(crate) fn name(self) -> &'static str {
        self.type_name().rsplit("::").next().unwrap_or_default()
    }

    /// The other types of its service.
    pub(crate) fn siblings(self) -> impl Iterator<Item = Self> {
        let service = self.type_name().strip_suffix(self.name()).unwrap_or_default();
        starting_with(service).filter(move |other| other.name() != self.name())
    }

    pub(crate) fn schema(self) -> Json {
        let (start, length) = (self.number(94..102) as usize, self.number(103..110) as usize);
        let text = miniz_oxide::inflate::decompress_to_vec(&SCHEMAS[start..start + length]).expect(INTACT);
        serde_json::from_slice(&text).expect(INTACT)
    }

    /// A warning if the region lacked the type when the catalog was made. A newer region may have any type.
    pub(crate) fn caveat(self, region: &str) -> Option<String> {
        let bit = REGIONS.lines().position(|known| known == region)?;
        (self.number(111..127) >> bit & 1 == 0)
            .then(|| format!("{} is not known to be available in {region}", self.type_name()))
    }

    fn text(self, bytes: std::ops::Range<usize>) -> &'static str {
        str::from_utf8(&self.0[bytes]).expect(INTACT)
    }

    fn number(self, bytes: std::ops::Range<usize>) -> u64 {
        u64::from_str_radix(self.text(bytes), 16).expect(INTACT)
    }
}

pub(crate) fn is_global(type_name: &str) -> bool {
    type_name.split("::").nth(1).is_some_and(|service| GLOBAL_SERVICES.contains(&service))
}

/// The strings of a list in a schema.
pub(crate) fn texts(list: &Json) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_found_by_its_name_and_by_no_part_of_it() {
        for entry in Entry::all() {
            assert_eq!(Entry::find(entry.type_name()).map(Entry::type_name), Some(entry.type_name()));
        }
        for name in ["", "AWS::SQS::Queu", "AWS::SQS::Queue ", "ZZZ::é"] {
            assert!(Entry::find(name).is_none(), "{name}");
        }
    }

    #[test]
    fn only_a_known_region_can_lack_a_type() {
        assert_eq!(Entry::find("AWS::SQS::Queue").unwrap().caveat("eu-west-1"), None);
        assert!(Entry::all().any(|entry| entry.caveat("af-south-1").is_some()));
        assert!(Entry::all().all(|entry| entry.caveat("xx-north-9").is_none()));
    }
}
