//! `cfg.AggregateAuthorization`.

use awsmux_lifecycle::prelude::*;

use super::{CONFIG, tags};

/// Lets an aggregator in another account collect this account's data from this region.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AggregateAuthorization {
    /// The aggregator's account.
    #[schemars(extend("format" = "account-id", "replaces" = true))]
    account_id: String,
    /// The aggregator's region. Older pulumi-aws programs give it as `region`, which here means where the
    /// authorization itself lives.
    #[schemars(extend("format" = "region", "replaces" = true))]
    authorized_aws_region: String,
    /// Its tags.
    #[serde(default)]
    tags: Tags,
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The authorization's ARN.
    arn: String,
}

fn split(id: &str) -> Result<(&str, &str)> {
    id.split_once(':').ok_or_else(|| Error::refused("the id is <account id>:<authorized region>"))
}

async fn find_arn(cx: &Cx, id: &str) -> Result<Option<String>> {
    let (account, region) = split(id)?;
    let all = all_pages(|token| async move {
        let page =
            cx.call(&CONFIG, |c| c.describe_aggregation_authorizations().set_next_token(token.clone()).send()).await?;
        Ok((page.aggregation_authorizations, page.next_token))
    });
    let mut all = all.await?.into_iter();
    let found = all
        .find(|found| found.authorized_account_id() == Some(account) && found.authorized_aws_region() == Some(region));
    Ok(found.and_then(|found| found.aggregation_authorization_arn))
}

impl Resource for AggregateAuthorization {
    const TOKEN: &str = "awsmux:cfg:AggregateAuthorization";
    type Outputs = Outputs;

    fn id(&self) -> Option<String> {
        Some(format!("{}:{}", self.account_id, self.authorized_aws_region))
    }

    async fn create(&self, cx: &Cx) -> Result<String> {
        let put = cx.call(&CONFIG, |c| {
            c.put_aggregation_authorization()
                .authorized_account_id(&self.account_id)
                .authorized_aws_region(&self.authorized_aws_region)
                .set_tags(tags::to_sdk(&self.tags))
                .send()
        });
        put.await?;
        Ok(self.id().unwrap_or_default())
    }

    async fn read(cx: &Cx, id: &str, _: Option<&Self>) -> Result<Found<Self>> {
        let Some(arn) = find_arn(cx, id).await? else { return Ok(None) };
        let (account, region) = split(id)?;
        let found = Self {
            account_id: account.into(),
            authorized_aws_region: region.into(),
            tags: tags::read(cx, &arn).await?,
        };
        Ok(Some((found, Outputs { arn })))
    }

    async fn update(&self, cx: &Cx, id: &str, old: &Self) -> Result<()> {
        let arn = find_arn(cx, id).await?.ok_or_else(|| Error::refused("it is gone; run `pulumi up --refresh`"))?;
        tags::update(cx, &arn, &old.tags, &self.tags).await
    }

    /// AWS answers the same whether or not it existed.
    async fn delete(&self, cx: &Cx, id: &str) -> Result<()> {
        let (account, region) = split(id)?;
        let deleted = cx.call(&CONFIG, |c| {
            c.delete_aggregation_authorization().authorized_account_id(account).authorized_aws_region(region).send()
        });
        deleted.await.map(drop)
    }
}
