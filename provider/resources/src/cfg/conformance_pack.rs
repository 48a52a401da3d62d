//! `cfg.ConformancePack`.

use std::borrow::Cow;

use aws_sdk_config::types as sdk;
use awsmux_lifecycle::prelude::*;

use super::deployment::{self, IN_USE, Status};
use super::{CONFIG, IAM_SETTLING, NO_RECORDER, SETTLING, needs_recorder};

const NOT_FOUND: &[&str] = &["NoSuchConformancePackException"];
const MAX_TEMPLATE_BYTES: usize = 51_200;

/// Rules and remediations that are deployed together from a template. The region needs a recorder first.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConformancePack {
    /// Its name. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 256), extend("replaces" = true))]
    name: String,
    /// The template. Config never gives it back, so a change to it outside Pulumi goes unseen.
    template_body: Option<String>,
    /// Where the template is, as `s3://<bucket>/<key>` in the same region. It is read only when an input changes.
    #[schemars(length(max = 1024))]
    template_s3_uri: Option<String>,
    /// Values for the template's parameters.
    #[serde(default)]
    #[schemars(length(max = 60), extend("unordered" = true))]
    input_parameters: Vec<Parameter>,
    /// The bucket in which Config keeps the template.
    #[schemars(extend("format" = "bucket-name"))]
    delivery_s3_bucket: Option<String>,
    /// The key prefix in that bucket.
    #[schemars(length(max = 1024))]
    delivery_s3_key_prefix: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ConformancePackInputParameter")]
struct Parameter {
    /// Its name in the template.
    #[schemars(length(max = 255))]
    parameter_name: String,
    /// Its value.
    #[schemars(length(max = 4096))]
    parameter_value: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The pack's ARN.
    arn: String,
}

async fn find(cx: &Cx, name: &str) -> Result<Option<sdk::ConformancePackDetail>> {
    let found = cx.call(&CONFIG, |c| c.describe_conformance_packs().conformance_pack_names(name).send());
    Ok(found.await.unless(NOT_FOUND)?.and_then(|found| found.conformance_pack_details?.pop()))
}

async fn status(cx: &Cx, name: &str) -> Result<Option<Status>> {
    let found = cx.call(&CONFIG, |c| c.describe_conformance_pack_status().conformance_pack_names(name).send());
    let found = found.await.unless(NOT_FOUND)?.and_then(|found| found.conformance_pack_status_details?.pop());
    Ok(found.map(|found| Status {
        state: found.conformance_pack_state.to_string(),
        reason: found.conformance_pack_status_reason.unwrap_or_default(),
    }))
}

impl ConformancePack {
    /// The same text whichever system checked the file out.
    fn template(&self) -> Option<String> {
        Some(self.template_body.as_ref()?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }

    async fn put(&self, cx: &Cx) -> Result<()> {
        let parameters = self.input_parameters.iter().map(|parameter| {
            sdk::ConformancePackInputParameter::builder()
                .parameter_name(&parameter.parameter_name)
                .parameter_value(&parameter.parameter_value)
                .build()
        });
        let parameters = non_empty(parameters.collect::<Result<Vec<_>, _>>()?);
        let put = cx.call(&CONFIG, |c| {
            c.put_conformance_pack()
                .conformance_pack_name(&self.name)
                .set_template_body(self.template())
                .set_template_s3_uri(self.template_s3_uri.clone())
                .set_conformance_pack_input_parameters(parameters.clone())
                .set_delivery_s3_bucket(self.delivery_s3_bucket.clone())
                .set_delivery_s3_key_prefix(sdk_value(&self.delivery_s3_key_prefix))
                .send()
        });
        let put = put.retry_on(NO_RECORDER, SETTLING).retry_on(&["InsufficientPermissionsException"], IAM_SETTLING);
        put.retry_on(IN_USE, Duration::MAX).await.advise_on(NO_RECORDER, needs_recorder)?;
        cx.created(&self.name);
        deployment::deployed(cx, || status(cx, &self.name)).await
    }
}

impl Resource for ConformancePack {
    const TOKEN: &str = "awsmux:cfg:ConformancePack";
    const TRAITS: Traits = Traits::REGIONAL.timing_out_after(30).autonamed(Autoname {
        property: Cow::Borrowed("name"),
        max_length: 256,
        punctuation: "-",
        lowercase: false,
        prefix_property: None,
        ending: None,
    });
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let name_fits = self.name.starts_with(char::is_alphabetic)
            && self.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        problems.add_if(
            !name_fits,
            "name",
            "give one that starts with a letter and holds only letters, digits and hyphens",
        );
        let sources = [&self.template_body, &self.template_s3_uri].into_iter().flatten().count();
        problems.add_if(sources != 1, "templateBody", "give exactly one of this and `templateS3Uri`");
        let is_long = self.template().is_some_and(|template| template.len() > MAX_TEMPLATE_BYTES);
        problems.add_if(is_long, "templateBody", "longer than 51,200 bytes; put it in S3 and give `templateS3Uri`");
        let is_other_url = self.template_s3_uri.as_ref().is_some_and(|uri| !uri.starts_with("s3://"));
        problems.add_if(is_other_url, "templateS3Uri", "must look like s3://<bucket>/<key>");
        let names: BTreeSet<_> = self.input_parameters.iter().map(|parameter| &parameter.parameter_name).collect();
        problems.add_if(names.len() < self.input_parameters.len(), "inputParameters", "names a parameter twice");
    }

    fn normalize(&mut self) {
        self.template_body = self.template();
    }

    fn id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        if deployment::remaining(cx, || status(cx, &self.name)).await?.is_none() {
            return Ok(None);
        }
        let owner = find(cx, &self.name).await?.and_then(|pack| pack.created_by).map(|_| "another AWS service");
        Ok(Some(Occupant { id: self.name.clone(), owner }))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        self.put(cx).await?;
        Ok(self.name.clone())
    }

    async fn read(cx: &Cx, id: &str, stored: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let status = status(cx, id).await?;
        if status.as_ref().is_some_and(Status::is_leaving) {
            return Ok(None);
        }
        // The stored template holds only if it was deployed. Without it, the next `up` sends it again.
        let deployed = stored.filter(|_| status.is_some_and(|status| status.is_deployed()));
        let parameters = found.conformance_pack_input_parameters.into_iter().flatten();
        let pack = Self {
            name: id.to_owned(),
            template_body: deployed.and_then(|stored| stored.template_body.clone()),
            template_s3_uri: deployed.and_then(|stored| stored.template_s3_uri.clone()),
            input_parameters: parameters
                .map(|found| Parameter { parameter_name: found.parameter_name, parameter_value: found.parameter_value })
                .collect(),
            delivery_s3_bucket: found.delivery_s3_bucket,
            delivery_s3_key_prefix: found.delivery_s3_key_prefix,
        };
        Ok(Some((pack, Outputs { arn: found.conformance_pack_arn })))
    }

    async fn update(&self, cx: &Cx, _: &str, _: &Self) -> Result<()> {
        self.put(cx).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let delete = cx.call(&CONFIG, |c| c.delete_conformance_pack().conformance_pack_name(id).send());
        delete.retry_on(IN_USE, Duration::MAX).await.unless(NOT_FOUND)?;
        deployment::deleted(cx, || status(cx, id)).await
    }
}
