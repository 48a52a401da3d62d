//! Checks the ids and names that Organizations takes.

use awsmux_lifecycle::prelude::*;
use awsmux_sessions::is_account_id;

fn is_word(text: &str, min: usize) -> bool {
    text.len() >= min && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_parent(id: &str) -> bool {
    match id.split('-').collect::<Vec<_>>()[..] {
        ["r", root] => is_word(root, 4),
        ["ou", root, unit] => is_word(root, 4) && is_word(unit, 8),
        _ => false,
    }
}

pub fn check_parent(problems: &mut Problems, id: &str) {
    let rule = "give the id of the root (r-ab12) or of an organisational unit (ou-ab12-cd34ef56), not a name, an ARN \
                or the organisation's id";
    problems.add_if(!is_parent(id), "parentId", rule);
}

pub fn check_target(problems: &mut Problems, id: &str) {
    let rule = "give the id of the root (r-ab12), an organisational unit (ou-ab12-cd34ef56) or an account (12 digits)";
    problems.add_if(!is_parent(id) && !is_account_id(id), "targetId", rule);
}

pub fn check_policy(problems: &mut Problems, id: &str) {
    let is_policy = id.strip_prefix("p-").is_some_and(|rest| is_word(rest, 8));
    problems.add_if(!is_policy, "policyId", "give the policy's id, such as p-ab12cd34, not its name or ARN");
}

/// Only the form is checked, so that a new type needs no release.
pub fn check_policy_type(problems: &mut Problems, property: &str, name: &str) {
    let is_type = is_word(name, 1) && name.contains("_POLICY") && name == name.to_uppercase();
    problems.add_if(!is_type, property, "not a policy type such as SERVICE_CONTROL_POLICY or TAG_POLICY");
}

pub fn check_principal(problems: &mut Problems, property: &str, name: &str) {
    let is_principal = name.contains('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c));
    problems.add_if(!is_principal, property, "not a service principal such as config.amazonaws.com");
}

pub fn check_email(problems: &mut Problems, email: &str) {
    let has_form =
        matches!(email.split('@').collect::<Vec<_>>()[..], [user, host] if !user.is_empty() && host.contains('.'));
    let is_address = has_form && !email.contains(char::is_whitespace);
    problems.add_if(!is_address, "email", "not an address such as aws+prod@example.com");
}
