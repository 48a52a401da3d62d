//! `ec2.SecurityGroup`.

use aws_sdk_ec2::types::ResourceType;
use awsmux_lifecycle::Batched;
use awsmux_lifecycle::prelude::*;

use super::edit::Edit;
use super::inline::Inline;
use super::permission::{Peer, Rule, Traffic};
use super::{Egress, GROUP_NOT_FOUND, Ingress, check_text, rules_of};
use crate::filter::named;
use crate::network::{IN_USE, arn, given};
use crate::{EC2, VISIBLE_WITHIN, once, tags};

/// A tag on a group that may still have the rules that AWS gives a new one. If a create fails halfway, nothing else
/// would tell those from separate rules, and the group would stay open.
const STILL_OPEN: &str = "awsmux:default-egress";
/// The most tags that leave room for that one.
const MOST_FIRST_TAGS: usize = 48;

const NAME: Autoname = Autoname {
    property: std::borrow::Cow::Borrowed("name"),
    max_length: 255,
    punctuation: "-_",
    lowercase: false,
    prefix_property: Some("namePrefix"),
    ending: None,
};

/// A firewall for network interfaces. A new one allows nothing: AWS's rule for all outgoing traffic is removed.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecurityGroup {
    /// Its name, unique in the VPC. Defaults to the resource's name with a random suffix.
    #[serde(default)]
    #[schemars(length(min = 1, max = 255), extend("replaces" = true))]
    name: String,
    /// The beginning of a name that ends in a random suffix.
    #[schemars(length(max = 248), extend("local" = true))]
    name_prefix: Option<String>,
    /// What it is for.
    #[schemars(length(min = 1, max = 255), extend("default" = "Managed by Pulumi", "replaces" = true))]
    description: String,
    /// The VPC. Defaults to the region's default VPC.
    #[schemars(extend("computed" = true, "replaces" = true))]
    vpc_id: Option<String>,
    /// All of its incoming rules. Leave this out to manage them as vpc.SecurityGroupIngressRule resources; an empty
    /// list removes all.
    #[schemars(extend("computed" = true, "unordered" = true))]
    ingress: Option<Vec<Inline<Ingress>>>,
    /// All of its outgoing rules. Leave this out to manage them as vpc.SecurityGroupEgressRule resources; an empty
    /// list removes all.
    #[schemars(extend("computed" = true, "unordered" = true))]
    egress: Option<Vec<Inline<Egress>>>,
    /// Remove its own rules before deleting it, which frees groups that refer to each other.
    #[serde(default)]
    #[schemars(extend("local" = true))]
    revoke_rules_on_delete: bool,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The group's ARN.
    arn: String,
    /// The account that owns it.
    owner_id: String,
}

/// By what they allow, since a listing may not show a new group's rules yet.
async fn revoke_default_egress(cx: &Cx, id: &str) -> Result<()> {
    for everywhere in [Peer::Ipv4("0.0.0.0/0".into()), Peer::Ipv6("::/0".into())] {
        let permission = Rule::new(true, Traffic::new("all", None, None), everywhere, &None).to_authorize();
        let revoked = cx.call(&EC2, |ec2| {
            ec2.revoke_security_group_egress().group_id(id).ip_permissions(permission.clone()).send()
        });
        revoked.retry_on(GROUP_NOT_FOUND, VISIBLE_WITHIN).await.unless(&["InvalidPermission.NotFound"])?;
    }
    Ok(())
}

/// `None` leaves a direction as it is.
async fn sync_rules(
    cx: &Cx,
    id: &str,
    ingress: Option<&[Inline<Ingress>]>,
    egress: Option<&[Inline<Egress>]>,
) -> Result<()> {
    if ingress.is_none() && egress.is_none() {
        return Ok(());
    }
    let actual = rules_of(cx, id).await?;
    let changes = [Inline::changes(ingress, &actual, id), Inline::changes(egress, &actual, id)];
    let edits: Vec<_> = changes.into_iter().flatten().map(Edit::new).collect();
    Edit::serve(cx, id, &edits).await?.into_iter().collect()
}

impl SecurityGroup {
    async fn vpc(&self, cx: &Cx) -> Result<Option<String>> {
        if let Some(vpc) = given(&self.vpc_id) {
            return Ok(Some(vpc.into()));
        }
        let found = cx.call(&EC2, |ec2| ec2.describe_vpcs().filters(named("is-default", "true")).send()).await?;
        Ok(found.vpcs.into_iter().flatten().find_map(|vpc| vpc.vpc_id))
    }
}

impl Resource for SecurityGroup {
    const TOKEN: &str = "awsmux:ec2:SecurityGroup";
    const TRAITS: Traits = Traits::REGIONAL.autonamed(NAME).timing_out_after(20);
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let name = self.name.to_ascii_lowercase();
        problems.add_if(
            name.starts_with("sg-"),
            "name",
            "must not start with sg-, also when it is made from the resource's",
        );
        problems.add_if(name == "default", "name", "is taken by the group that AWS makes with each VPC");
        check_text(Path::of("name"), &self.name, problems);
        check_text(Path::of("description"), &self.description, problems);
        Inline::check("ingress", &self.ingress, problems);
        Inline::check("egress", &self.egress, problems);
    }

    fn normalize(&mut self) {
        self.name_prefix = None;
        Inline::normalize(&mut self.ingress);
        Inline::normalize(&mut self.egress);
    }

    fn collides_with(&self, old: &Self) -> bool {
        self.name.eq_ignore_ascii_case(&old.name) && (self.vpc_id.is_none() || self.vpc_id == old.vpc_id)
    }

    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let Some(vpc) = self.vpc(cx).await? else { return Ok(None) };
        let found = cx.call(&EC2, |ec2| {
            ec2.describe_security_groups()
                .filters(named("vpc-id", &vpc))
                .filters(named("group-name", &self.name))
                .send()
        });
        // A `*` in the name is a wildcard to the filter.
        let mut groups = found.await?.security_groups.into_iter().flatten();
        let same = groups.find(|group| group.group_name() == Some(&self.name));
        Ok(same.and_then(|group| group.group_id).map(Occupant::new))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let send = |ec2: &aws_sdk_ec2::Client, tags| {
            ec2.create_security_group()
                .group_name(&self.name)
                .description(&self.description)
                .set_vpc_id(sdk_value(&self.vpc_id))
                .set_tag_specifications(tags)
                .send()
        };
        let mut first: Tags = self.tags.clone().into_iter().take(MOST_FIRST_TAGS).collect();
        first.insert(STILL_OPEN.into(), "true".into());
        let id = once::create(cx, ResourceType::SecurityGroup, &first, send, |made| made.group_id).await?;
        self.update(cx, &id, &Self { tags: first, ..Self::default() }).await?;
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let found = cx.call(&EC2, |ec2| ec2.describe_security_groups().group_ids(id).send()).await;
        let Some(found) = found.unless(GROUP_NOT_FOUND)?.and_then(|found| found.security_groups?.pop()) else {
            return Ok(None);
        };
        let rules = rules_of(cx, id).await?;
        let group = Self {
            tags: tags::from_sdk(found.tags()),
            name: found.group_name.unwrap_or_default(),
            description: found.description.unwrap_or_default(),
            vpc_id: found.vpc_id,
            ingress: Some(Inline::read(&rules, id)),
            egress: Some(Inline::read(&rules, id)),
            ..Self::default()
        };
        let owner_id = found.owner_id.unwrap_or_default();
        Ok(Some((group, Outputs { arn: arn(cx, &owner_id, "security-group", id), owner_id })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let mut egress = Inline::if_changed(&self.egress, &old.egress);
        if old.tags.contains_key(STILL_OPEN) {
            revoke_default_egress(cx, id).await?;
            egress = self.egress.as_deref();
        }
        sync_rules(cx, id, Inline::if_changed(&self.ingress, &old.ingress), egress).await?;
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if self.revoke_rules_on_delete {
            sync_rules(cx, id, Some(&[]), Some(&[])).await?;
        }
        let deleted = cx.call(&EC2, |ec2| ec2.delete_security_group().group_id(id).send());
        let advice = || "A network interface still has it, or another group's rule refers to it.".into();
        deleted.retry_on(IN_USE, Duration::MAX).await.advise_on(IN_USE, advice).unless(GROUP_NOT_FOUND).map(drop)
    }
}
