//! Between bytes and JSON: the encodings that shells and editors save in, and numbers that must not change.

use awsmux_protocol::Json;

use crate::Result;

/// Starts a string that stands for a number.
const LITERAL: &str = "awsmux-number-5b0c1f0e:";

/// An export starts with an ASCII character, so its zero bytes tell the encoding even without a BOM.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let text = match bytes {
        [0x1f, 0x8b, ..] => {
            return Err("the input is compressed with gzip; give the output of `pulumi stack export`".into());
        }
        [0xff, 0xfe, 0, 0, ..] | [_, 0, 0, 0, ..] | [0, 0, ..] => {
            return Err("the export is neither UTF-8 nor UTF-16".into());
        }
        [0xff, 0xfe, ..] | [_, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => std::str::from_utf8(bytes).map(str::to_owned).map_err(|cause| {
            let line = 1 + bytes[..cause.valid_up_to()].iter().filter(|byte| **byte == b'\n').count();
            format!("the export is neither UTF-8 nor UTF-16 (line {line}); write it with `pulumi stack export --file`")
        })?,
    };
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, rest) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).map(std::result::Result::ok).collect::<Option<_>>();
    text.filter(|_| rest.is_empty()).ok_or_else(|| "the export is damaged UTF-16, perhaps cut short".into())
}

pub fn parse(text: &str) -> Result<Json> {
    if text.trim().is_empty() {
        return Err("the input is empty; give the output of `pulumi stack export`".into());
    }
    let parse = |text: &str| {
        serde_json::from_str(text).map_err(|cause| {
            let hint = if cause.is_eof() { "it is cut short" } else { "is other text mixed in?" };
            format!("the export is not valid JSON: {cause}; {hint}")
        })
    };
    let document = parse(text)?;
    match quote_inexact_numbers(text) {
        Some(quoted) => parse(&quoted),
        None => Ok(document),
    }
}

pub fn print(document: &Json) -> String {
    let (text, opening) = (format!("{document:#}\n"), format!("\"{LITERAL}"));
    let mut pieces = text.split(&opening);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + &piece.replacen('"', "", 1))
}

/// serde_json reads some long decimals one bit off, which would be a change to another provider's resource.
fn quote_inexact_numbers(text: &str) -> Option<String> {
    let (mut quoted, mut copied, mut in_string, mut at) = (String::new(), 0, false, 0);
    while let Some(byte) = text.as_bytes().get(at) {
        let mut length = 1;
        match byte {
            b'\\' => length = 2,
            b'"' => in_string = !in_string,
            b'-' | b'0'..=b'9' if !in_string => {
                length = text[at..].bytes().take_while(|byte| b"+-.0123456789Ee".contains(byte)).count();
                let number = &text[at..at + length];
                if serde_json::from_str::<f64>(number).ok() != number.parse().ok() {
                    quoted += &format!("{}\"{LITERAL}{number}\"", &text[copied..at]);
                    copied = at + length;
                }
            }
            _ => {}
        }
        at += length;
    }
    (copied > 0).then(|| quoted + &text[copied..])
}
