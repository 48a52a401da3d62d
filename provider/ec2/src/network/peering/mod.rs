//! Peering connections, and the calls that their two sides share.

pub mod accepter;
pub mod connection;

use aws_sdk_ec2::types::{PeeringConnectionOptionsRequest, VpcPeeringConnection, VpcPeeringConnectionVpcInfo};
use awsmux_lifecycle::prelude::*;

use super::gone;
use crate::once::LAG;
use crate::{EC2, VISIBLE_WITHIN};

const NOT_FOUND: &[&str] = &["InvalidVpcPeeringConnectionID.NotFound", "InvalidVpcPeeringConnectionId.NotFound"];
const WRONG_STATE: &[&str] = &["InvalidStateTransition"];
const PENDING: &str = "pending-acceptance";
const ACTIVE: &str = "active";

/// One side's options. Each use has a type of its own in the SDKs, as it has in pulumi-aws.
macro_rules! options {
    ($name:ident, $public:literal) => {
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        #[schemars(rename = $public)]
        struct $name {
            /// Whether the other VPC resolves this one's public host names to private addresses.
            #[serde(default)]
            allow_remote_vpc_dns_resolution: bool,
        }

        impl $name {
            fn of(side: Option<&aws_sdk_ec2::types::VpcPeeringConnectionVpcInfo>) -> Self {
                Self { allow_remote_vpc_dns_resolution: super::resolves_dns(side) }
            }

            fn wanted(options: &Option<Self>) -> Option<bool> {
                options.as_ref().map(|options| options.allow_remote_vpc_dns_resolution)
            }
        }
    };
}
use options;

fn resolves_dns(side: Option<&VpcPeeringConnectionVpcInfo>) -> bool {
    side.and_then(|side| side.peering_options()?.allow_dns_resolution_from_remote_vpc) == Some(true)
}

/// Whether this side of a connection is in the caller's account and region.
fn is_here(cx: &Cx, side: Option<&VpcPeeringConnectionVpcInfo>) -> bool {
    side.is_some_and(|side| side.owner_id() == Some(cx.account()) && side.region().is_none_or(|at| at == cx.region()))
}

fn status(connection: &VpcPeeringConnection) -> &str {
    connection.status().and_then(|status| status.code()).map_or("", |code| code.as_str())
}

/// AWS goes on listing a connection for a while after it has ended.
fn is_live(connection: &VpcPeeringConnection) -> bool {
    !["deleted", "deleting", "expired", "failed", "rejected"].contains(&status(connection))
}

fn is_accepted(connection: &VpcPeeringConnection) -> bool {
    [ACTIVE, "provisioning"].contains(&status(connection))
}

async fn find(cx: &Cx, id: &str) -> Result<Option<VpcPeeringConnection>> {
    let found = cx.call(&EC2, |ec2| ec2.describe_vpc_peering_connections().vpc_peering_connection_ids(id).send());
    Ok(found.await.unless(NOT_FOUND)?.and_then(|found| found.vpc_peering_connections?.pop()).filter(is_live))
}

/// The connection, once it has one of these statuses. It takes a while to reach another account or region.
async fn await_status(cx: &Cx, id: &str, wanted: &[&str]) -> Result<VpcPeeringConnection> {
    cx.wait_for(&format!("{id} to be {}", wanted.join(" or ")), || async {
        let found = cx.call(&EC2, |ec2| ec2.describe_vpc_peering_connections().vpc_peering_connection_ids(id).send());
        let found = found.retry_on(NOT_FOUND, VISIBLE_WITHIN).await;
        let found = found.advise_on(NOT_FOUND, || "Check that `session` and `region` are those of its VPC.".into())?;
        let connection = found.vpc_peering_connections.and_then(|mut all| all.pop()).ok_or_else(|| gone(id))?;
        if !is_live(&connection) {
            let reason = connection.status().and_then(|status| status.message()).unwrap_or("AWS gave no reason");
            return Err(Error::refused(format!("{id} has the status {}: {reason}", status(&connection)))
                .advise("Remove the cause, and run `pulumi up --refresh` to make a new request."));
        }
        Ok(wanted.contains(&status(&connection)).then_some(connection))
    })
    .await
}

/// What either side wants of a connection. `None` leaves an option as it is.
struct Wishes {
    accept: bool,
    requester_dns: Option<bool>,
    accepter_dns: Option<bool>,
}

impl Wishes {
    async fn apply(&self, cx: &Cx, id: &str, mut connection: VpcPeeringConnection) -> Result<()> {
        if self.accept && status(&connection) == PENDING {
            let accepted =
                cx.call(&EC2, |ec2| ec2.accept_vpc_peering_connection().vpc_peering_connection_id(id).send());
            let accepted = accepted.retry_on(NOT_FOUND, LAG).await;
            // After a lost reply the repeated call fails, though the connection is accepted.
            if accepted.is_err() && !find(cx, id).await?.as_ref().is_some_and(is_accepted) {
                return accepted.map(drop);
            }
            connection = await_status(cx, id, &[ACTIVE]).await?;
        }
        let change = |wanted: Option<bool>, side| {
            let allow = wanted.filter(|wanted| *wanted != resolves_dns(side))?;
            Some(PeeringConnectionOptionsRequest::builder().allow_dns_resolution_from_remote_vpc(allow).build())
        };
        let requester = change(self.requester_dns, connection.requester_vpc_info());
        let accepter = change(self.accepter_dns, connection.accepter_vpc_info());
        if requester.is_none() && accepter.is_none() {
            return Ok(());
        } else if status(&connection) != ACTIVE {
            return Err(Error::refused(format!("{id} takes options only once it has been accepted")));
        }
        let modified = cx.call(&EC2, |ec2| {
            ec2.modify_vpc_peering_connection_options()
                .vpc_peering_connection_id(id)
                .set_requester_peering_connection_options(requester.clone())
                .set_accepter_peering_connection_options(accepter.clone())
                .send()
        });
        modified.await.map(drop)
    }
}
