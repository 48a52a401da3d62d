//! `ebs.EncryptionByDefault`.

use awsmux_lifecycle::prelude::*;

use crate::EC2;

const ID: &str = "default";

/// Encrypts every new EBS volume of an account in one region. Deleting it turns that off, so where it is on already,
/// creating it fails: import it, or use `ec2.Baseline`, which leaves such a setting on.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EncryptionByDefault {
    /// Whether new volumes are encrypted.
    #[schemars(extend("default" = true))]
    enabled: bool,
}

impl Default for EncryptionByDefault {
    fn default() -> Self {
        Self { enabled: true }
    }
}

async fn is_on(cx: &Cx) -> Result<bool> {
    let found = cx.call(&EC2, |ec2| ec2.get_ebs_encryption_by_default().send()).await?;
    found.ebs_encryption_by_default.ok_or_else(|| Error::missing("state"))
}

async fn turn(cx: &Cx, on: bool) -> Result<()> {
    match on {
        true => cx.call(&EC2, |ec2| ec2.enable_ebs_encryption_by_default().send()).await.map(drop),
        false => cx.call(&EC2, |ec2| ec2.disable_ebs_encryption_by_default().send()).await.map(drop),
    }
}

impl Resource for EncryptionByDefault {
    const TOKEN: &str = "awsmux:ebs:EncryptionByDefault";
    type Outputs = NoOutputs;

    fn id(&self) -> Option<String> {
        Some(ID.into())
    }

    /// The setting always exists. It is someone's once it is on.
    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        Ok(is_on(cx).await?.then(|| Occupant::new(ID)))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        if self.enabled {
            turn(cx, true).await?;
        }
        Ok(ID.into())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        if id != ID {
            return Err(Error::refused(format!("its id is always {ID:?}")));
        }
        Ok(Some((Self { enabled: is_on(cx).await? }, NoOutputs {})))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        turn(cx, self.enabled).await
    }

    async fn delete(&self, cx: &Cx, _: &str) -> Result<()> {
        if self.enabled { turn(cx, false).await } else { Ok(()) }
    }
}
