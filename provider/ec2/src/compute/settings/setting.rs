//! One value of the snapshot block or of the metadata defaults, as a part of `ec2.Baseline`.
//!
//! Each metadata default is a part of its own, so that clearing ours never clears one that someone else has set.

use aws_sdk_ec2::types::ManagedBy;
use awsmux_lifecycle::prelude::*;

use crate::EC2;

// These are stored in stacks, as keys and ids.
pub const SNAPSHOT_BLOCK: &str = "snapshotBlockPublicAccess";
pub const TOKENS: &str = "httpTokens";
pub const HOP_LIMIT: &str = "httpPutResponseHopLimit";
pub const ENDPOINT: &str = "httpEndpoint";
pub const METADATA_TAGS: &str = "instanceMetadataTags";

/// How AWS says, for one setting or another, that it has no value.
const UNSET: &[&str] = &["unblocked", "no-preference", "-1"];

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

struct Current {
    value: Option<String>,
    /// The organisation dictates it, and the account cannot change it.
    is_dictated: bool,
}

async fn get(cx: &Cx, name: &str) -> Result<Current> {
    let (value, manager) = if name == SNAPSHOT_BLOCK {
        let found = cx.call(&EC2, |ec2| ec2.get_snapshot_block_public_access_state().send()).await?;
        (string(found.state), found.managed_by)
    } else {
        let found = cx.call(&EC2, |ec2| ec2.get_instance_metadata_defaults().send()).await?;
        let pick = |defaults: aws_sdk_ec2::types::InstanceMetadataDefaultsResponse| {
            let value = match name {
                TOKENS => string(defaults.http_tokens),
                HOP_LIMIT => defaults.http_put_response_hop_limit.map(|hops| hops.to_string()),
                ENDPOINT => string(defaults.http_endpoint),
                _ => string(defaults.instance_metadata_tags),
            };
            (value, defaults.managed_by)
        };
        found.account_level.map(pick).unwrap_or_default()
    };
    let value = value.filter(|value| !UNSET.contains(&value.as_str()));
    Ok(Current { value, is_dictated: manager == Some(ManagedBy::DeclarativePolicy) })
}

/// `None` clears the setting.
async fn put(cx: &Cx, name: &str, value: Option<&str>) -> Result<()> {
    match (name, value) {
        (SNAPSHOT_BLOCK, Some(state)) => {
            cx.call(&EC2, |ec2| ec2.enable_snapshot_block_public_access().state(state.into()).send()).await.map(drop)
        }
        (SNAPSHOT_BLOCK, None) => {
            cx.call(&EC2, |ec2| ec2.disable_snapshot_block_public_access().send()).await.map(drop)
        }
        _ => {
            let value = value.unwrap_or("no-preference");
            let modified = cx.call(&EC2, |ec2| {
                let call = ec2.modify_instance_metadata_defaults();
                match name {
                    TOKENS => call.http_tokens(value.into()).send(),
                    HOP_LIMIT => call.http_put_response_hop_limit(value.parse().unwrap_or(-1)).send(),
                    ENDPOINT => call.http_endpoint(value.into()).send(),
                    _ => call.instance_metadata_tags(value.into()).send(),
                }
            });
            modified.await.map(drop)
        }
    }
}

impl Resource for Setting {
    const TOKEN: &str = "awsmux:ec2:Setting";
    type Outputs = NoOutputs;

    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let Current { value, is_dictated } = get(cx, &self.name).await?;
        let owner = is_dictated.then_some("a declarative policy of the organisation");
        Ok((value.is_some() || is_dictated).then(|| Occupant { id: self.name.clone(), owner }))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        put(cx, &self.name, Some(&self.value)).await?;
        Ok(self.name.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Current { value, is_dictated } = get(cx, id).await?;
        let value = value.or(is_dictated.then(String::new));
        Ok(value.map(|value| (Self { name: id.into(), value }, NoOutputs {})))
    }

    async fn update(&self, cx: &Cx, id: &str, _: &Self) -> Result<()> {
        put(cx, id, Some(&self.value)).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        match get(cx, id).await? {
            Current { value: Some(_), is_dictated: false } => put(cx, id, None).await,
            _ => Ok(()),
        }
    }
}
