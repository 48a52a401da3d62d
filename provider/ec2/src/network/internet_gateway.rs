//! `ec2.InternetGateway`.

use aws_sdk_ec2::types::{self, ResourceType};
use awsmux_lifecycle::prelude::*;

use super::{IN_USE, arn, given};
use crate::filter::named;
use crate::once::{self, LAG, is_not_found};
use crate::{EC2, tags};

const NOT_FOUND: &[&str] = &["InvalidInternetGatewayID.NotFound"];

/// A VPC's way to the internet.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InternetGateway {
    /// The VPC to attach it to. If this is left out, its attachment stays as it is.
    #[schemars(extend("computed" = true))]
    vpc_id: Option<String>,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The gateway's ARN.
    arn: String,
    /// The account that owns it.
    owner_id: String,
}

async fn find(cx: &Cx, id: &str) -> Result<Option<types::InternetGateway>> {
    let found = cx.call(&EC2, |ec2| ec2.describe_internet_gateways().internet_gateway_ids(id).send());
    Ok(found.await.unless(NOT_FOUND)?.and_then(|found| found.internet_gateways?.pop()))
}

fn vpc_of(gateway: &types::InternetGateway) -> Option<String> {
    let mut attachments = gateway.attachments().iter();
    string(attachments.find(|attachment| attachment.state != Some(types::AttachmentStatus::Detached))?.vpc_id())
}

async fn attached_to(cx: &Cx, id: &str) -> Result<Option<String>> {
    Ok(find(cx, id).await?.as_ref().and_then(vpc_of))
}

async fn await_attachment(cx: &Cx, id: &str, vpc: Option<&str>) -> Result<()> {
    let done = || async { Ok((attached_to(cx, id).await?.as_deref() == vpc).then_some(())) };
    cx.wait_for(&format!("the attachment of {id} to change"), done).await
}

async fn attach(cx: &Cx, id: &str, vpc: &str) -> Result<()> {
    let attached = cx.call(&EC2, |ec2| ec2.attach_internet_gateway().internet_gateway_id(id).vpc_id(vpc).send());
    match attached.retry_if(is_not_found, LAG).await {
        // What a repeated call answers after a lost reply.
        Err(error) if error.is(&["Resource.AlreadyAssociated"]) => {
            if attached_to(cx, id).await?.as_deref() == Some(vpc) { Ok(()) } else { Err(error) }
        }
        Err(error) => Err(error),
        Ok(_) => await_attachment(cx, id, Some(vpc)).await,
    }
}

async fn detach(cx: &Cx, id: &str, vpc: &str) -> Result<()> {
    let detached = cx.call(&EC2, |ec2| ec2.detach_internet_gateway().internet_gateway_id(id).vpc_id(vpc).send());
    let advice = || format!("Release the public addresses that are still in use in {vpc}.");
    detached.retry_on(IN_USE, Duration::MAX).await.advise_on(IN_USE, advice).unless(&["Gateway.NotAttached"])?;
    await_attachment(cx, id, None).await
}

impl Resource for InternetGateway {
    const TOKEN: &str = "awsmux:ec2:InternetGateway";
    const TRAITS: Traits = Traits::REGIONAL.timing_out_after(20);
    type Outputs = Outputs;

    /// A VPC has at most one.
    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let Some(vpc) = given(&self.vpc_id) else { return Ok(None) };
        let found =
            cx.call(&EC2, |ec2| ec2.describe_internet_gateways().filters(named("attachment.vpc-id", vpc)).send());
        let mut gateways = found.await?.internet_gateways.into_iter().flatten();
        Ok(gateways.find_map(|gateway| gateway.internet_gateway_id).map(Occupant::new))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let send = |ec2: &aws_sdk_ec2::Client, tags| ec2.create_internet_gateway().set_tag_specifications(tags).send();
        let kind = ResourceType::InternetGateway;
        let id = once::create(cx, kind, &self.tags, send, |made| made.internet_gateway?.internet_gateway_id).await?;
        if let Some(vpc) = given(&self.vpc_id) {
            attach(cx, &id, vpc).await?;
        }
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        Ok(find(cx, id).await?.map(|found| {
            let gateway = Self { vpc_id: vpc_of(&found), tags: tags::from_sdk(found.tags()) };
            let owner_id = found.owner_id.unwrap_or_default();
            (gateway, Outputs { arn: arn(cx, &owner_id, "internet-gateway", id), owner_id })
        }))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        if let Some(wanted) = given(&self.vpc_id).filter(|_| self.vpc_id != old.vpc_id) {
            if let Some(current) = attached_to(cx, id).await?.filter(|current| current != wanted) {
                detach(cx, id, &current).await?;
            }
            attach(cx, id, wanted).await?;
        }
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        if let Some(vpc) = attached_to(cx, id).await? {
            detach(cx, id, &vpc).await?;
        }
        let deleted = cx.call(&EC2, |ec2| ec2.delete_internet_gateway().internet_gateway_id(id).send());
        deleted.retry_on(IN_USE, Duration::MAX).await.unless(NOT_FOUND).map(drop)
    }
}
