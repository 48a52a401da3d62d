//! Looks up objects of any type.

use awsmux_lifecycle::prelude::*;
use awsmux_protocol::Object;

use crate::api::Api;

/// Reads one object of any type that Cloud Control manages. It fails if the object does not exist.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GetResource {
    /// The type's name in the CloudFormation registry, such as `AWS::SQS::Queue`.
    type_name: String,
    /// Cloud Control's identifier. The parts of a compound one are joined by `|`.
    identifier: String,
}

/// An object as Cloud Control describes it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Description {
    /// Cloud Control's identifier.
    identifier: String,
    /// The properties, as AWS spells them.
    properties: Object,
}

impl Function for GetResource {
    const TOKEN: &'static str = "awsmux:cc:getResource";
    type Output = Description;

    async fn invoke(&self, cx: &Cx) -> Result<Description> {
        let Self { type_name, identifier } = self;
        let found = Api { cx, type_name }.get(identifier).await?;
        let properties =
            found.ok_or_else(|| Error::refused(format!("the {type_name} {identifier:?} does not exist")))?;
        Ok(Description { identifier: identifier.clone(), properties })
    }
}

/// Lists the objects of any type that Cloud Control can list.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListResources {
    /// The type's name in the CloudFormation registry, such as `AWS::SQS::Queue`.
    type_name: String,
    /// The properties that some types need to be listed, such as their parent's id, as AWS spells them.
    resource_model: Option<Object>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Listing {
    /// The objects' identifiers, sorted.
    identifiers: Vec<String>,
    /// The objects, in the same order. Many types list only the properties of the identifier.
    resources: Vec<Description>,
}

impl Function for ListResources {
    const TOKEN: &'static str = "awsmux:cc:listResources";
    type Output = Listing;

    async fn invoke(&self, cx: &Cx) -> Result<Listing> {
        let found = Api { cx, type_name: &self.type_name }.list(self.resource_model.as_ref()).await?;
        let found = BTreeMap::from_iter(found);
        Ok(Listing {
            identifiers: found.keys().cloned().collect(),
            resources: found
                .into_iter()
                .map(|(identifier, properties)| Description { identifier, properties })
                .collect(),
        })
    }
}
