//! `ec2.VpcPeeringConnection`.

use aws_sdk_ec2::types::{self, ResourceType};
use awsmux_lifecycle::prelude::*;

use super::{
    ACTIVE, NOT_FOUND, PENDING, WRONG_STATE, Wishes, await_status, find, is_accepted, is_here, is_live, options, status,
};
use crate::filter::named;
use crate::network::given;
use crate::{EC2, once, tags};

options!(Requester, "VpcPeeringConnectionRequester");
options!(Accepter, "VpcPeeringConnectionAccepter");

/// A request to connect two VPCs. In another account or region, a VpcPeeringConnectionAccepter accepts it.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VpcPeeringConnection {
    /// The VPC on this side.
    #[schemars(extend("replaces" = true))]
    vpc_id: String,
    /// The other VPC.
    #[schemars(extend("replaces" = true))]
    peer_vpc_id: String,
    /// The other VPC's account. Defaults to this one.
    #[schemars(extend("format" = "account-id", "computed" = true, "replaces" = true))]
    peer_owner_id: Option<String>,
    /// The other VPC's region. Defaults to this one.
    #[schemars(extend("format" = "region", "computed" = true, "replaces" = true))]
    peer_region: Option<String>,
    /// Accept it too. Both VPCs must be in one account and region.
    #[schemars(extend("computed" = true))]
    auto_accept: Option<bool>,
    /// This side's options, which AWS takes only once the connection is accepted. Left out, they stay as they are.
    #[schemars(extend("computed" = true))]
    requester: Option<Requester>,
    /// The other side's options, if it is in this account and region. Left out, they stay as they are.
    #[schemars(extend("computed" = true))]
    accepter: Option<Accepter>,
    /// Its tags in this account and region.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// Its status when it was last read or written here, such as `pending-acceptance` or `active`.
    #[schemars(extend("volatile" = true))]
    accept_status: String,
}

impl VpcPeeringConnection {
    fn wishes(&self, cx: &Cx) -> Result<Wishes> {
        let wishes = Wishes {
            accept: self.auto_accept == Some(true),
            requester_dns: Requester::wanted(&self.requester),
            accepter_dns: Accepter::wanted(&self.accepter),
        };
        let peer_is_here = given(&self.peer_owner_id).is_none_or(|owner| owner == cx.account())
            && given(&self.peer_region).is_none_or(|region| region == cx.region());
        if !peer_is_here && (wishes.accept || wishes.accepter_dns.is_some()) {
            return Err(Error::refused("`autoAccept` and `accepter` need both VPCs in one account and region")
                .advise("Set them on a VpcPeeringConnectionAccepter with the other VPC's `session` and `region`."));
        }
        Ok(wishes)
    }

    fn joins_our_vpcs(&self, connection: &types::VpcPeeringConnection) -> bool {
        let ends = [connection.requester_vpc_info(), connection.accepter_vpc_info()].map(|end| end?.vpc_id());
        ends.contains(&Some(self.vpc_id.as_str())) && ends.contains(&Some(self.peer_vpc_id.as_str()))
    }
}

impl Resource for VpcPeeringConnection {
    const TOKEN: &str = "awsmux:ec2:VpcPeeringConnection";
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        problems.add_if(self.vpc_id == self.peer_vpc_id, "peerVpcId", "is the same VPC as `vpcId`");
    }

    /// Acceptance cannot be taken back, so false asks for nothing.
    fn normalize(&mut self) {
        self.auto_accept = self.auto_accept.filter(|accept| *accept);
    }

    fn collides_with(&self, old: &Self) -> bool {
        BTreeSet::from([&self.vpc_id, &self.peer_vpc_id]) == BTreeSet::from([&old.vpc_id, &old.peer_vpc_id])
    }

    /// Two VPCs have at most one connection, and AWS answers a second request with the first one's id.
    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        for side in ["requester-vpc-info.vpc-id", "accepter-vpc-info.vpc-id"] {
            let found = all_pages(|token| async move {
                let page = cx.call(&EC2, |ec2| {
                    let ours = ec2.describe_vpc_peering_connections().filters(named(side, &self.vpc_id));
                    ours.set_next_token(token.clone()).send()
                });
                page.await.map(|page| (page.vpc_peering_connections, page.next_token))
            });
            if let Some(same) = found.await?.into_iter().find(|found| is_live(found) && self.joins_our_vpcs(found)) {
                return Ok(same.vpc_peering_connection_id.map(Occupant::new));
            }
        }
        Ok(None)
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let wishes = self.wishes(cx)?;
        if !wishes.accept && [wishes.requester_dns, wishes.accepter_dns].contains(&Some(true)) {
            return Err(Error::refused("a connection takes options only once it has been accepted")
                .advise("Leave `requester` and `accepter` out until then, or set `autoAccept`."));
        }
        let send = |ec2: &aws_sdk_ec2::Client, tags| {
            ec2.create_vpc_peering_connection()
                .vpc_id(&self.vpc_id)
                .peer_vpc_id(&self.peer_vpc_id)
                .set_peer_owner_id(sdk_value(&self.peer_owner_id))
                .set_peer_region(sdk_value(&self.peer_region))
                .set_tag_specifications(tags)
                .send()
        };
        let kind = ResourceType::VpcPeeringConnection;
        let made =
            once::create(cx, kind, &self.tags, send, |made| made.vpc_peering_connection?.vpc_peering_connection_id);
        let id = made.await?;
        wishes.apply(cx, &id, await_status(cx, &id, &[PENDING, ACTIVE]).await?).await?;
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(found) = find(cx, id).await? else { return Ok(None) };
        let (own, peer) = (found.requester_vpc_info(), found.accepter_vpc_info());
        if !is_here(cx, own) {
            return Err(Error::refused(format!("{id} was requested from another account or region"))
                .advise("Here it is a VpcPeeringConnectionAccepter."));
        }
        let connection = Self {
            vpc_id: string(own.and_then(|own| own.vpc_id())).unwrap_or_default(),
            peer_vpc_id: string(peer.and_then(|peer| peer.vpc_id())).unwrap_or_default(),
            peer_owner_id: string(peer.and_then(|peer| peer.owner_id())),
            peer_region: string(peer.and_then(|peer| peer.region()).or(Some(cx.region()))),
            auto_accept: (is_here(cx, peer) && is_accepted(&found)).then_some(true),
            requester: Some(Requester::of(own)),
            accepter: is_here(cx, peer).then(|| Accepter::of(peer)),
            tags: tags::from_sdk(found.tags()),
        };
        Ok(Some((connection, Outputs { accept_status: status(&found).into() })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        self.wishes(cx)?.apply(cx, id, await_status(cx, id, &[PENDING, ACTIVE]).await?).await?;
        tags::update(cx, id, &old.tags, &self.tags).await
    }

    /// One that has ended cannot be deleted, and one that is changing has to finish first.
    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        cx.wait_for(&format!("{id} to be deleted"), || async {
            if find(cx, id).await?.is_some() {
                let deleted =
                    cx.call(&EC2, |ec2| ec2.delete_vpc_peering_connection().vpc_peering_connection_id(id).send());
                deleted.await.unless(NOT_FOUND).unless(WRONG_STATE)?;
            }
            Ok(find(cx, id).await?.is_none().then_some(()))
        })
        .await
    }
}
