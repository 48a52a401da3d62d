//! Partitions and region names. Regions are open strings: the lists here only inform warnings.

use std::fmt;

/// A name, how its regions start, and its home region. `aws` takes the regions that no other does.
const PARTITIONS: [(&str, &str, &str); 8] = [
    ("aws", "", "us-east-1"),
    ("aws-cn", "cn-", "cn-northwest-1"),
    ("aws-eusc", "eusc-", "eusc-de-east-1"),
    ("aws-iso", "us-iso-", "us-iso-east-1"),
    ("aws-iso-b", "us-isob-", "us-isob-east-1"),
    ("aws-iso-e", "eu-isoe-", "eu-isoe-west-1"),
    ("aws-iso-f", "us-isof-", "us-isof-south-1"),
    ("aws-us-gov", "us-gov-", "us-gov-west-1"),
];

const ALWAYS_ENABLED: &str = "us-east-1 us-east-2 us-west-1 us-west-2 eu-west-1 eu-west-2 eu-west-3 eu-central-1 \
    eu-north-1 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-southeast-1 ap-southeast-2 ca-central-1 \
    sa-east-1 cn-north-1 cn-northwest-1 eusc-de-east-1 us-iso-east-1 us-iso-west-1 us-isob-east-1 us-isob-west-1 \
    eu-isoe-west-1 us-isof-east-1 us-isof-south-1 us-gov-east-1 us-gov-west-1";

const OPT_IN: &str = "af-south-1 ap-east-1 ap-east-2 ap-south-2 ap-southeast-3 ap-southeast-4 ap-southeast-5 \
    ap-southeast-6 ap-southeast-7 ca-west-1 eu-central-2 eu-south-1 eu-south-2 il-central-1 me-central-1 me-south-1 \
    me-west-1 mx-central-1 sa-west-1";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Partition(usize);

impl Partition {
    pub fn named(name: &str) -> Option<Self> {
        PARTITIONS.iter().position(|(known, ..)| *known == name).map(Self)
    }

    pub fn of_region(region: &str) -> Self {
        Self(PARTITIONS.iter().rposition(|(_, prefix, _)| region.starts_with(prefix)).unwrap_or_default())
    }

    pub fn name(self) -> &'static str {
        PARTITIONS[self.0].0
    }

    /// Where the partition's global services live.
    pub fn home_region(self) -> &'static str {
        PARTITIONS[self.0].2
    }

    /// `region`, if every account of this partition can use it; else the home region.
    pub(crate) fn common_region(self, region: Option<&str>) -> &str {
        let usable = |region: &&str| Self::of_region(region) == self && ALWAYS_ENABLED.split(' ').any(|r| r == *region);
        region.filter(usable).unwrap_or(self.home_region())
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Refuses what cannot be a region's name.
pub fn check_region(region: &str) -> Result<(), String> {
    let parts: Vec<_> = region.split('-').collect();
    let made_of = |part: &str, allowed: fn(&u8) -> bool| !part.is_empty() && part.bytes().all(|byte| allowed(&byte));
    match parts.split_last() {
        Some((number, words))
            if (2..=3).contains(&words.len())
                && made_of(number, u8::is_ascii_digit)
                && words.iter().all(|word| made_of(word, u8::is_ascii_lowercase)) =>
        {
            Ok(())
        }
        _ => Err(format!("did you mean \"{}\"?", similar_region(region).unwrap_or("us-east-1"))),
    }
}

/// The closest known region, unless `region` is known itself.
pub fn similar_region(region: &str) -> Option<&'static str> {
    let known = || ALWAYS_ENABLED.split(' ').chain(OPT_IN.split(' '));
    if known().any(|name| name == region) {
        return None;
    }
    let typed: String = region.trim().to_lowercase().chars().take(40).collect();
    known().min_by_key(|name| strsim::damerau_levenshtein(name, &typed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_partition_owns_its_home_region() {
        for (name, _, home) in PARTITIONS {
            assert_eq!(Partition::of_region(home).name(), name);
            assert_eq!(check_region(home), Ok(()));
        }
    }

    #[test]
    fn a_malformed_region_gets_the_one_that_was_meant() {
        for typed in ["EU-WEST-2", "eu-west2", " eu-west-2", "eu_west_2", "eu-west-2a"] {
            assert_eq!(check_region(typed), Err("did you mean \"eu-west-2\"?".into()), "{typed}");
        }
    }

    #[test]
    fn a_region_newer_than_this_release_is_accepted() {
        assert_eq!(check_region("xx-north-9"), Ok(()));
        assert_eq!(Partition::of_region("xx-north-9").name(), "aws");
    }

    #[test]
    fn sts_is_never_called_in_an_opt_in_region() {
        let aws = Partition::default();
        assert_eq!(aws.common_region(Some("eu-west-1")), "eu-west-1");
        assert_eq!(aws.common_region(Some("ap-east-1")), "us-east-1");
        assert_eq!(aws.common_region(Some("cn-north-1")), "us-east-1");
    }
}
