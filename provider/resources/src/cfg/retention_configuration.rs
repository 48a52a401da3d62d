//! `cfg.RetentionConfiguration`.

use awsmux_lifecycle::prelude::*;

use super::CONFIG;

/// AWS gives a region's one retention configuration this name.
const NAME: &str = "default";

/// How long Config keeps a region's history. Without one, it keeps seven years.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RetentionConfiguration {
    /// From 30 to 2557 days.
    #[schemars(range(min = 30, max = 2557))]
    pub retention_period_in_days: i32,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// Always `default`.
    name: String,
}

impl Resource for RetentionConfiguration {
    const TOKEN: &str = "awsmux:cfg:RetentionConfiguration";
    type Outputs = Outputs;

    fn id(&self) -> Option<String> {
        Some(NAME.into())
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.update(cx, NAME, self).await?;
        Ok(NAME.into())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let found = cx.call(&CONFIG, |c| c.describe_retention_configurations().send()).await?;
        let found = found.retention_configurations.into_iter().flatten().find(|retention| retention.name == id);
        Ok(found.map(|found| {
            (Self { retention_period_in_days: found.retention_period_in_days }, Outputs { name: found.name })
        }))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        let days = self.retention_period_in_days;
        cx.call(&CONFIG, |c| c.put_retention_configuration().retention_period_in_days(days).send()).await.map(drop)
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let deleted = cx.call(&CONFIG, |c| c.delete_retention_configuration().retention_configuration_name(id).send());
        deleted.await.unless(&["NoSuchRetentionConfigurationException"]).map(drop)
    }
}
