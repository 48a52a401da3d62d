//! What a string must look like, and which spellings of it mean the same.

use std::net::IpAddr;

use awsmux_protocol::Json;
use awsmux_sessions::{Arn, HandleError, SessionRef, check_region, is_account_id, parse_duration};
use ipnet::IpNet;

/// Errors never repeat the text, which may be secret.
pub struct Format {
    pub name: &'static str,
    pub check: fn(&str) -> Result<(), String>,
    /// Two texts with the same meaning are no difference.
    pub meaning: fn(&str) -> Option<Json>,
}

impl Format {
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    const fn checked(name: &'static str, check: fn(&str) -> Result<(), String>) -> Self {
        Self { name, check, meaning: |_| None }
    }
}

static FORMATS: &[Format] = &[
    Format::checked("account-id", |text| require(is_account_id(text), &HandleError::AccountId.to_string())),
    Format::checked("arn", |text| Arn::parse(text).map(drop).map_err(|cause| format!("not an ARN: {cause}"))),
    Format::checked("bucket-name", bucket_name),
    Format { name: "cidr", check: cidr, meaning: |text| Some(canonical_cidr(text).into()) },
    Format::checked("duration", |text| parse_duration(text).map(drop)),
    Format::checked("endpoint", |text| url(&text.replace("{region}", "us-east-1"))),
    Format::checked("handle", |text| text.parse::<SessionRef>().map(drop).map_err(|cause| cause.to_string())),
    Format { name: "json", check: |text| parse_json_text(text).map(drop), meaning: |text| parse_json_text(text).ok() },
    Format::checked("region", |text| check_region(text).map_err(|hint| format!("not a region's name; {hint}"))),
    Format::checked("role-arn", |text| Arn::parse_role(text).map(drop)),
    Format::checked("role-name", role_name),
    Format::checked("session-duration", session_duration),
    Format::checked("session-name", session_name),
    Format::checked("url", url),
];

/// Parses JSON as editors save it, with or without a BOM.
pub fn parse_json_text(text: &str) -> Result<Json, String> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| format!("not valid JSON: {cause}"))
}

/// A CIDR block as AWS writes it. Text that is none stays as it is.
pub fn canonical_cidr(text: &str) -> String {
    text.trim().parse::<IpNet>().map_or_else(|_| text.to_owned(), |block| block.to_string())
}

fn cidr(text: &str) -> Result<(), String> {
    let block = text.trim().parse::<IpNet>().map_err(|_| match text.trim().parse::<IpAddr>() {
        Ok(address) => format!("not a CIDR block; for one address, add /{}", IpNet::from(address).prefix_len()),
        Err(_) => "not a CIDR block such as 10.0.0.0/16 or 2001:db8::/32".into(),
    })?;
    require(block == block.trunc(), "has address bits set beyond its prefix length, as 10.0.0.5/24 has for 10.0.0.0/24")
}

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

fn bucket_name(text: &str) -> Result<(), String> {
    require(!text.starts_with("arn:"), "give the bucket's name, not its ARN: the part after arn:aws:s3:::")?;
    require(!text.contains("://"), "give the bucket's name, not its URL: leave out s3:// and any key prefix")?;
    // Capitals and underscores are allowed for the oldest buckets in us-east-1.
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    require(
        (3..=255).contains(&text.len()) && text.chars().all(allowed),
        "a bucket's name is 3 or more letters, digits, dots and hyphens",
    )
}

fn role_name(text: &str) -> Result<(), String> {
    require(!text.starts_with("arn:"), "give the role's name, not its ARN: the part after role/")?;
    require(Arn::is_role_name(text), "a role's name is 1 to 64 letters, digits and _+=,.@-, after an optional path")
}

fn session_duration(text: &str) -> Result<(), String> {
    require((900..=43_200).contains(&parse_duration(text)?.as_secs()), "STS allows from \"15m\" to \"12h\"")
}

fn session_name(text: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c);
    require(
        (2..=64).contains(&text.len()) && text.chars().all(allowed),
        "STS allows 2 to 64 letters, digits and _+=,.@-",
    )
}

fn url(text: &str) -> Result<(), String> {
    let is_web =
        text.parse::<tonic::transport::Uri>().is_ok_and(|url| matches!(url.scheme_str(), Some("http" | "https")));
    require(is_web, "not a URL; it starts with https:// or http://")
}
