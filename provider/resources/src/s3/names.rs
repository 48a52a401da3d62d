//! S3's rules for the name of a new bucket.

use std::net::Ipv4Addr;

use awsmux_sessions::{check_region, is_account_id};

pub const MAX_LENGTH: usize = 63;
const RESERVED_STARTS: [&str; 3] = ["xn--", "sthree-", "amzn-s3-demo-"];
const RESERVED_ENDS: [&str; 5] = ["-s3alias", "--ol-s3", ".mrap", "--x-s3", "--table-s3"];

/// The rule that `name` breaks, if any.
pub fn broken_rule(name: &str) -> Option<String> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let rule = if !name.chars().all(|c| plain(c) || ".-".contains(c)) {
        "holds only lower-case letters, digits, dots and hyphens".into()
    } else if name.len() > MAX_LENGTH {
        format!("is at most {MAX_LENGTH} characters long")
    } else if !(name.starts_with(plain) && name.ends_with(plain)) {
        "starts and ends with a letter or a digit".into()
    } else if name.contains("..") {
        "cannot hold two dots in a row".into()
    } else if name.parse::<Ipv4Addr>().is_ok() {
        "cannot look like an IP address".into()
    } else if let Some(start) = RESERVED_STARTS.iter().find(|start| name.starts_with(**start)) {
        format!("cannot start with {start}")
    } else {
        format!("cannot end with {}", RESERVED_ENDS.iter().find(|end| name.ends_with(**end))?)
    };
    Some(format!("a bucket's name {rule}"))
}

/// Whether `name` is `<prefix>-<account>-<region>-an`, which only that account can create.
pub fn is_account_regional(name: &str) -> bool {
    let parts: Vec<_> = name.strip_suffix("-an").unwrap_or_default().split('-').collect();
    parts
        .iter()
        .rposition(|part| is_account_id(part))
        .is_some_and(|at| check_region(&parts[at + 1..].join("-")).is_ok())
}
