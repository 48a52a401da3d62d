//! `ec2.VpcPeeringConnectionAccepter`.

use aws_sdk_ec2::types::VpcPeeringConnection;
use awsmux_lifecycle::prelude::*;

use super::{ACTIVE, PENDING, Wishes, await_status, find, is_accepted, is_here, options, status};
use crate::tags;

options!(Accepter, "VpcPeeringConnectionAccepterAccepter");

/// The accepting side of a peering connection. Deleting it leaves the connection, which is the requester's to delete.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VpcPeeringConnectionAccepter {
    /// The connection.
    #[schemars(extend("replaces" = true))]
    vpc_peering_connection_id: String,
    /// Accept it. Without this, someone else has to.
    #[schemars(extend("computed" = true))]
    auto_accept: Option<bool>,
    /// This side's options, which AWS takes only once the connection is accepted. Left out, they stay as they are.
    #[schemars(extend("computed" = true))]
    accepter: Option<Accepter>,
    /// The connection's tags in this account and region.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The connection's status, such as `pending-acceptance` or `active`.
    #[schemars(extend("volatile" = true))]
    accept_status: String,
    /// The VPC on this side.
    vpc_id: String,
    /// The requester's VPC.
    peer_vpc_id: String,
    /// The requester's account.
    peer_owner_id: String,
    /// The requester's region.
    peer_region: String,
}

fn require_here(cx: &Cx, id: &str, connection: &VpcPeeringConnection) -> Result<()> {
    match connection.accepter_vpc_info() {
        Some(side) if !is_here(cx, Some(side)) => {
            let (owner, region) = (side.owner_id().unwrap_or_default(), side.region().unwrap_or(cx.region()));
            Err(Error::refused(format!("{id} is for the account {owner} to accept, in {region}"))
                .advise("Give the accepter that `session` and `region`."))
        }
        _ => Ok(()),
    }
}

impl Resource for VpcPeeringConnectionAccepter {
    const TOKEN: &str = "awsmux:ec2:VpcPeeringConnectionAccepter";
    const TRAITS: Traits = Traits::REGIONAL
        .refusing(&[("requester", "set it on the VpcPeeringConnection, once the connection is accepted")]);
    type Outputs = Outputs;

    /// Acceptance cannot be taken back, so false asks for nothing.
    fn normalize(&mut self) {
        self.auto_accept = self.auto_accept.filter(|accept| *accept);
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let id = &self.vpc_peering_connection_id;
        self.update(cx, id, &Self::default()).await.map(|()| id.clone())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        require_here(cx, id, &found)?;
        let (own, peer) = (found.accepter_vpc_info(), found.requester_vpc_info());
        let accepter = Self {
            vpc_peering_connection_id: id.into(),
            auto_accept: is_accepted(&found).then_some(true),
            accepter: Some(Accepter::of(own)),
            tags: tags::from_sdk(found.tags()),
        };
        let outputs = Outputs {
            accept_status: status(&found).into(),
            vpc_id: string(own.and_then(|own| own.vpc_id())).unwrap_or_default(),
            peer_vpc_id: string(peer.and_then(|peer| peer.vpc_id())).unwrap_or_default(),
            peer_owner_id: string(peer.and_then(|peer| peer.owner_id())).unwrap_or_default(),
            peer_region: peer.and_then(|peer| peer.region()).unwrap_or(cx.region()).into(),
        };
        Ok(Some((accepter, outputs)))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let connection = await_status(cx, id, &[PENDING, ACTIVE]).await?;
        require_here(cx, id, &connection)?;
        let accepter_dns = Accepter::wanted(&self.accepter);
        let wishes = Wishes { accept: self.auto_accept == Some(true), requester_dns: None, accepter_dns };
        wishes.apply(cx, id, connection).await?;
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    async fn delete(&self, _: &Cx, _: &str) -> Result<()> {
        Ok(())
    }
}
