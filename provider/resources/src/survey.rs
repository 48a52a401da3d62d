//! Look-ups for `doctor`, which has no stack. They are the resources' own, so the two cannot disagree.

use awsmux_sessions::{Aws, Error, Result, ResultExt};

use crate::cfg::{recorder, recorder_status};
use crate::organizations::{NOT_IN_USE, tree};

pub struct Member {
    pub id: String,
    pub name: Option<String>,
    pub state: String,
}

pub struct FoundRecorder {
    pub name: String,
    pub recording: bool,
    pub owner: Option<&'static str>,
}

/// The accounts in every state, ordered by id. `None` if there is no organisation.
pub async fn organization_accounts(aws: &Aws) -> Result<Option<Vec<Member>>> {
    let Some(accounts) = tree::accounts(aws).await.unless(&[NOT_IN_USE])? else { return Ok(None) };
    let mut members = Vec::new();
    for account in accounts {
        let state = tree::state_of(&account)?;
        members.push(Member { id: account.id.ok_or_else(|| Error::missing("account id"))?, name: account.name, state });
    }
    members.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(Some(members))
}

/// The region's one customer recorder.
pub async fn recorder(aws: &Aws) -> Result<Option<FoundRecorder>> {
    let Some(name) = recorder::find(aws).await?.and_then(|found| found.name) else { return Ok(None) };
    let Some(recording) = recorder_status::is_recording(aws, &name).await? else { return Ok(None) };
    let occupant = recorder::occupant_named(name);
    Ok(Some(FoundRecorder { name: occupant.id, recording, owner: occupant.owner }))
}
