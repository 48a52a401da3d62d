//! `ec2.RouteTableAssociation`.

use aws_sdk_ec2::types;
use awsmux_lifecycle::prelude::*;

use super::find;
use crate::EC2;
use crate::filter::named;
use crate::network::{check_one_of, given};
use crate::once::{LAG, is_not_found};

/// Makes a subnet or a gateway use a route table.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteTableAssociation {
    /// The table.
    #[schemars(extend("replaces" = true))]
    route_table_id: String,
    /// The subnet. Give this or `gatewayId`.
    #[schemars(extend("replaces" = true))]
    subnet_id: Option<String>,
    /// The internet gateway or virtual private gateway whose incoming traffic the table routes.
    #[schemars(extend("replaces" = true))]
    gateway_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// AWS's id for the association.
    association_id: String,
}

fn split(id: &str) -> Result<(&str, &str)> {
    id.split_once('/').ok_or_else(|| Error::refused("the id is <subnet or gateway id>/<route table id>"))
}

fn state(association: &types::RouteTableAssociation) -> &str {
    association.association_state().and_then(|state| state.state()).map_or("", |state| state.as_str())
}

fn of_user(table: types::RouteTable, user: &str) -> Option<types::RouteTableAssociation> {
    table.associations?.into_iter().find(|association| {
        association.subnet_id().or(association.gateway_id()) == Some(user)
            && !["disassociated", "failed"].contains(&state(association))
    })
}

async fn find_association(cx: &Cx, id: &str) -> Result<Option<types::RouteTableAssociation>> {
    let (user, table) = split(id)?;
    Ok(find(cx, table).await?.and_then(|table| of_user(table, user)))
}

impl RouteTableAssociation {
    fn user(&self) -> &str {
        given(&self.subnet_id).or(given(&self.gateway_id)).unwrap_or_default()
    }
}

impl Resource for RouteTableAssociation {
    const TOKEN: &str = "awsmux:ec2:RouteTableAssociation";
    type Outputs = Outputs;

    fn validate(&self, problems: &mut Problems) {
        let users = [("subnetId", given(&self.subnet_id)), ("gatewayId", given(&self.gateway_id))];
        check_one_of(&Path::default(), &users, problems);
    }

    fn id(&self) -> Option<String> {
        Some(format!("{}/{}", self.user(), self.route_table_id))
    }

    fn collides_with(&self, old: &Self) -> bool {
        self.user() == old.user()
    }

    /// A subnet or gateway has one association, whichever the table.
    async fn occupant(&self, cx: &Cx) -> Result<Option<Occupant>> {
        let filter = if given(&self.subnet_id).is_some() { "association.subnet-id" } else { "association.gateway-id" };
        let found = cx.call(&EC2, |ec2| ec2.describe_route_tables().filters(named(filter, self.user())).send()).await?;
        let table =
            found.route_tables.into_iter().flatten().find_map(|table| of_user(table, self.user())?.route_table_id);
        Ok(table.map(|table| Occupant::new(format!("{}/{table}", self.user()))))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let (id, doubts) = (self.id().unwrap_or_default(), cx.operation().writes_in_doubt());
        let associated = cx.call(&EC2, |ec2| {
            ec2.associate_route_table()
                .route_table_id(&self.route_table_id)
                .set_subnet_id(sdk_value(&self.subnet_id))
                .set_gateway_id(sdk_value(&self.gateway_id))
                .send()
        });
        if let Err(error) = associated.retry_if(is_not_found, LAG).await {
            // An unanswered attempt may have made it.
            let repeated = error.is(&["Resource.AlreadyAssociated"]) && cx.operation().writes_in_doubt() > doubts;
            if !repeated || find_association(cx, &id).await?.is_none() {
                return Err(error);
            }
        }
        Ok(id)
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        Ok(find_association(cx, id).await?.map(|found| {
            let (subnet_id, gateway_id) = (found.subnet_id, found.gateway_id);
            let association = Self { route_table_id: found.route_table_id.unwrap_or_default(), subnet_id, gateway_id };
            (association, Outputs { association_id: found.route_table_association_id.unwrap_or_default() })
        }))
    }

    /// Every input is part of the id, so an association that exists is as wanted.
    async fn update(&self, _: &Cx, _: &str, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let found = find_association(cx, id).await?;
        let Some(association) = found.and_then(|found| found.route_table_association_id) else { return Ok(()) };
        let removed = cx.call(&EC2, |ec2| ec2.disassociate_route_table().association_id(&association).send());
        removed.await.unless(&["InvalidAssociationID.NotFound"])?;
        let is_gone = || async { Ok(find_association(cx, id).await?.is_none().then_some(())) };
        cx.wait_for("the association to go", is_gone).await
    }
}
