//! Instances, their volumes and addresses, and the account's settings for them.

mod eip;
mod get_ami;
mod instance;
mod settings;
mod storage;
mod volume;
mod volume_attachment;

use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::{Registry, UNKNOWN};

fn arn(cx: &Cx, kind: &str, id: &str) -> String {
    format!("arn:{}:ec2:{}:{}:{kind}/{id}", cx.partition(), cx.region(), cx.account())
}

/// AWS answers with empty text for what an object lacks.
fn present(text: Option<impl AsRef<str>>) -> Option<String> {
    string(text).filter(|text| !text.is_empty())
}

/// Catches a name, an ARN or another kind of id where an id such as `vol-0123` belongs.
fn check_id(problems: &mut Problems, property: &str, id: Option<&str>, prefix: &str) {
    let is_wrong = |id: &str| !id.is_empty() && id != UNKNOWN && !id.starts_with(prefix);
    problems.add_if(id.is_some_and(is_wrong), property, &format!("not an id that starts with {prefix}"));
}

/// The outcome of a write whose repetition AWS refuses: the refusal is no failure if `is_done` finds it made.
async fn unless_done(outcome: Result<()>, codes: &[&str], is_done: impl Future<Output = Result<bool>>) -> Result<()> {
    match outcome {
        Err(error) if !(error.is(codes) && is_done.await?) => Err(error),
        _ => Ok(()),
    }
}

pub fn register(registry: &mut Registry) {
    registry
        .function::<get_ami::GetAmi>()
        .resource::<eip::Eip>()
        .resource::<instance::Instance>()
        .resource::<volume::Volume>()
        .resource::<volume_attachment::VolumeAttachment>()
        .resource::<settings::encryption_by_default::EncryptionByDefault>()
        .part::<settings::setting::Setting>()
        .fan_out::<settings::baseline::Baseline>();
}
