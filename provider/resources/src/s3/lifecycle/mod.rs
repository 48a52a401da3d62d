//! `s3.BucketLifecycleConfiguration`.

mod actions;
mod filter;
mod rule;

use aws_sdk_s3::types as sdk;
use awsmux_lifecycle::prelude::*;
use rule::Rule;

use super::EXPECTED_OWNER;
use super::calls::setting_occupant;

const FROM_128K: &str = "all_storage_classes_128K";

/// All of a bucket's rules for moving and expiring objects.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BucketLifecycleConfiguration {
    /// The bucket's name.
    #[schemars(extend("format" = "bucket-name", "replaces" = true))]
    bucket: String,
    /// The rules.
    #[schemars(length(min = 1, max = 1000))]
    rules: Vec<Rule>,
    /// Objects under 128 KB do not move, unless a filter on size says so. `varies_by_storage_class` lets them move to
    /// GLACIER and DEEP_ARCHIVE.
    #[schemars(extend("enum" = [FROM_128K, "varies_by_storage_class"], "default" = FROM_128K))]
    transition_default_minimum_object_size: String,
}

impl BucketLifecycleConfiguration {
    async fn put(&self, cx: &Cx) -> Result<()> {
        let rules = self.rules.iter().map(Rule::to_sdk).collect::<Result<_>>()?;
        let wanted = sdk::BucketLifecycleConfiguration::builder().set_rules(Some(rules)).build()?;
        let put = on_bucket!(cx, &self.bucket, |c| {
            c.put_bucket_lifecycle_configuration()
                .lifecycle_configuration(wanted.clone())
                .transition_default_minimum_object_size(self.transition_default_minimum_object_size.as_str().into())
        });
        put.required().await.map(drop)
    }
}

impl Resource for BucketLifecycleConfiguration {
    const TOKEN: &str = "awsmux:s3:BucketLifecycleConfiguration";
    const TRAITS: Traits =
        Traits::REGIONAL.refusing(&[EXPECTED_OWNER, ("timeouts", "use the resource option `customTimeouts`")]);
    type Outputs = NoOutputs;

    fn validate(&self, problems: &mut Problems) {
        let mut ids = BTreeSet::new();
        for (at, rule) in self.rules.iter().enumerate() {
            let path = Path::of("rules").index(at);
            if !ids.insert(&rule.id) {
                problems.add(path.key("id"), "an earlier rule has the same id");
            }
            rule.validate(&path, problems);
        }
    }

    fn normalize(&mut self) {
        self.rules.iter_mut().for_each(Rule::normalize);
    }

    fn id(&self) -> Option<String> {
        Some(self.bucket.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        setting_occupant(cx, &self.bucket, |_: &Self| true).await
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await.map(|()| self.bucket.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let found = on_bucket!(cx, id, |c| c.get_bucket_lifecycle_configuration()).if_present().await;
        let Some(found) = found.unless(&["NoSuchLifecycleConfiguration"])?.flatten() else { return Ok(None) };
        let minimum = string(found.transition_default_minimum_object_size);
        let configuration = Self {
            bucket: id.to_owned(),
            rules: found.rules.into_iter().flatten().map(Rule::found).collect(),
            transition_default_minimum_object_size: minimum.unwrap_or_else(|| FROM_128K.into()),
        };
        Ok(Some((configuration, NoOutputs {})))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        on_bucket!(cx, id, |c| c.delete_bucket_lifecycle()).if_present().await.map(drop)
    }
}
