//! What a rollout has once: the delivery bucket, trusted access and the aggregator.

use awsmux_lifecycle::component::{Child, Registered, Scope};
use awsmux_lifecycle::prelude::*;
use awsmux_lifecycle::{Json, UNKNOWN};
use serde_json::json;

use super::members::Member;
use super::{Organization, OrganizationRollout, is_known};

const SERVICE: &str = "config.amazonaws.com";

/// The bucket, and the URNs that must exist before anything delivers to it.
pub struct Delivery {
    pub bucket: String,
    pub ready: Vec<String>,
}

/// Where a part of the foundation lives.
struct Host {
    session: Option<String>,
    after: Vec<String>,
}

impl OrganizationRollout {
    pub fn aggregator_account(&self) -> Option<&String> {
        self.aggregator.account_id.as_ref().or(self.delegated_administrator_account_id.as_ref())
    }

    async fn host(
        &self,
        scope: &Scope,
        part: &str,
        account: Option<&String>,
        organization: &Organization,
    ) -> Result<Host> {
        let mut after: Vec<_> =
            ["session", "region", part].into_iter().flat_map(|input| scope.sources(&Path::of(input))).collect();
        let Some(id) = account else { return Ok(Host { session: self.session.clone(), after }) };
        let listed = self.accounts.iter().flatten().find(|(_, listed)| *listed == id && is_known(id));
        let member = Member { name: listed.map_or(id, |(name, _)| name).clone(), id: id.clone() };
        let session = self.session_child(
            scope,
            format!("{}/{part}", scope.name()),
            &member,
            &organization.own_account,
            Json::Null,
        )?;
        let session = scope.require(session.after(&after)).await?;
        after.push(session.urn.clone());
        Ok(Host { session: Some(session.text("handle")), after })
    }

    pub(super) async fn delivery(&self, scope: &Scope, organization: &Organization) -> Result<Delivery> {
        if let Some(given) = self.baseline.get("s3BucketName").and_then(Json::as_str) {
            return Ok(Delivery { bucket: given.to_owned(), ready: Vec::new() });
        }
        let default = Default::default();
        let settings = self.bucket.as_ref().unwrap_or(&default);
        let host = self.host(scope, "bucket", settings.account_id.as_ref(), organization).await?;
        // The history stays, and so does all that keeps it private.
        let child = |token, mut inputs: Json| {
            (inputs["session"], inputs["region"]) = (json!(host.session), json!(self.region));
            Child::new(token, scope.name(), inputs).after(&host.after).retained_if(!settings.force_destroy)
        };
        let bucket =
            child("awsmux:s3:Bucket", json!({"bucket": settings.name, "forceDestroy": settings.force_destroy}));
        let bucket = scope.require(bucket).await?;
        let name = bucket.text("bucket");
        let algorithm = if settings.kms_key_arn.is_some() { "aws:kms" } else { "AES256" };
        let encryption = json!({"sseAlgorithm": algorithm, "kmsMasterKeyId": settings.kms_key_arn});
        let parts = [
            (
                "awsmux:s3:BucketPublicAccessBlock",
                json!({"blockPublicAcls": true, "blockPublicPolicy": true, "ignorePublicAcls": true, "restrictPublicBuckets": true}),
            ),
            ("awsmux:s3:BucketVersioning", json!({"versioningConfiguration": {"status": "Enabled"}})),
            (
                "awsmux:s3:BucketServerSideEncryptionConfiguration",
                json!({"rules": [{"applyServerSideEncryptionByDefault": encryption}]}),
            ),
            ("awsmux:s3:BucketPolicy", json!({"policy": bucket_policy(organization, &name, &self.key_prefixes())})),
        ];
        // One after another: S3 refuses concurrent changes to a bucket.
        let mut last = bucket.urn.clone();
        for (token, mut inputs) in parts {
            inputs["bucket"] = name.as_str().into();
            last = scope.require(child(token, inputs).after([&bucket.urn, &last])).await?.urn;
        }
        Ok(Delivery { bucket: name, ready: vec![last] })
    }

    /// Every prefix that some account or region may deliver under. No prefix is the empty one.
    fn key_prefixes(&self) -> BTreeSet<&str> {
        let accounts = || self.account_overrides.values().chain([&self.baseline]);
        let regions =
            accounts().filter_map(|settings| settings.get("regionOverrides")?.as_object()).flat_map(|all| all.values());
        let given = accounts()
            .chain(regions.filter_map(Json::as_object))
            .filter_map(|settings| settings.get("s3KeyPrefix")?.as_str());
        given.chain((!self.baseline.contains_key("s3KeyPrefix")).then_some("")).collect()
    }

    pub(super) async fn aggregation(&self, scope: &Scope, organization: &Organization) -> Result<Registered> {
        let (name, from_session) = (scope.name(), scope.sources(&Path::of("session")));
        // Others may have enabled trusted access before us and may rely on it, so it is never turned off.
        let access = json!({"session": self.session, "servicePrincipal": SERVICE});
        let access =
            Child::new("awsmux:organizations:AwsServiceAccess", name, access).after(&from_session).retained_if(true);
        let mut allowed = scope.require(access).await?.urn;
        let delegate_sources = scope.sources(&Path::of("delegatedAdministratorAccountId"));
        if let Some(account) = &self.delegated_administrator_account_id {
            let inputs = json!({"session": self.session, "servicePrincipal": SERVICE, "accountId": account});
            let delegation = Child::new("awsmux:organizations:DelegatedAdministrator", name, inputs);
            allowed = scope.require(delegation.after([&allowed]).after(&delegate_sources)).await?.urn;
        }
        let host = self.host(scope, "aggregator", self.aggregator_account(), organization).await?;
        let child = |token, mut inputs: Json| {
            inputs["session"] = json!(host.session);
            Child::new(token, name, inputs).after(&host.after).after(&delegate_sources)
        };
        let trust = json!({
            "Version": "2012-10-17",
            "Statement": [{"Effect": "Allow", "Principal": {"Service": SERVICE}, "Action": "sts:AssumeRole"}],
        });
        let role = json!({"assumeRolePolicy": trust.to_string(), "description": "Lets AWS Config list the organisation's accounts."});
        let role = scope.require(child("awsmux:iam:Role", role)).await?;
        let policy = known_or_not(format!(
            "arn:{}:iam::aws:policy/service-role/AWSConfigRoleForOrganizations",
            organization.partition
        ));
        let attachment =
            child("awsmux:iam:RolePolicyAttachment", json!({"role": role.text("name"), "policyArn": policy}));
        let attachment = scope.require(attachment.after([&role.urn])).await?;
        let source = json!({"roleArn": role.text("arn"), "allRegions": true});
        let inputs =
            json!({"region": self.region, "name": self.aggregator.name, "organizationAggregationSource": source});
        scope
            .require(child("awsmux:cfg:ConfigurationAggregator", inputs).after([&allowed, &role.urn, &attachment.urn]))
            .await
    }
}

/// Text that was made from an unknown is unknown.
fn known_or_not(text: String) -> String {
    if text.contains(UNKNOWN) { UNKNOWN.into() } else { text }
}

/// The three permissions that Config documents, for calls on behalf of this organisation only.
fn bucket_policy(organization: &Organization, bucket: &str, prefixes: &BTreeSet<&str>) -> String {
    let arn = format!("arn:{}:s3:::{bucket}", organization.partition);
    let folder = |prefix: &&str| {
        // In a policy these three are wildcards and variables, and a prefix is plain text.
        let literal: String =
            prefix.chars().map(|c| if "*?$".contains(c) { format!("${{{c}}}") } else { c.into() }).collect();
        format!("{arn}/{literal}{}AWSLogs/*/Config/*", if prefix.is_empty() { "" } else { "/" })
    };
    let policy = json!({
        "Version": "2012-10-17",
        "Statement": [
            {
                "Sid": "ConfigChecksTheBucket",
                "Effect": "Allow",
                "Principal": {"Service": SERVICE},
                "Action": ["s3:GetBucketAcl", "s3:ListBucket"],
                "Resource": arn,
                "Condition": {"StringEquals": {"aws:SourceOrgID": organization.id}},
            },
            {
                "Sid": "ConfigDelivers",
                "Effect": "Allow",
                "Principal": {"Service": SERVICE},
                "Action": "s3:PutObject",
                "Resource": prefixes.iter().map(folder).collect::<Vec<_>>(),
                "Condition": {"StringEquals": {"aws:SourceOrgID": organization.id, "s3:x-amz-acl": "bucket-owner-full-control"}},
            },
            {
                "Sid": "OnlyOverTls",
                "Effect": "Deny",
                "Principal": "*",
                "Action": "s3:*",
                "Resource": [arn, format!("{arn}/*")],
                "Condition": {"Bool": {"aws:SecureTransport": "false"}},
            },
        ],
    });
    known_or_not(policy.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_cannot_widen_the_policy() {
        let organization = Organization { id: "o-1".into(), partition: "aws".into(), own_account: String::new() };
        let policy: Json = serde_json::from_str(&bucket_policy(&organization, "b", &["*\"${x}"].into())).unwrap();
        assert_eq!(policy["Statement"][1]["Resource"], json!(["arn:aws:s3:::b/${*}\"${$}{x}/AWSLogs/*/Config/*"]));
    }
}
