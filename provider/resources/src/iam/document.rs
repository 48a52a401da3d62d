//! Policy documents as IAM takes them and gives them back.

use awsmux_lifecycle::prelude::*;
use percent_encoding::percent_decode_str;

/// IAM refuses characters beyond Latin-1, so those go as JSON escapes.
pub fn to_sdk(policy: &Policy) -> String {
    let mut text = String::new();
    for character in policy.text().chars() {
        match character {
            ..='\u{ff}' => text.push(character),
            _ => text.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    text
}

/// IAM answers with URL-encoded text, in which a `+` stands for itself.
pub fn from_sdk(encoded: Option<&str>) -> Result<Policy> {
    let encoded = encoded.ok_or_else(|| Error::missing("policy document"))?;
    Ok(Policy::from_text(percent_decode_str(encoded).decode_utf8_lossy()))
}
