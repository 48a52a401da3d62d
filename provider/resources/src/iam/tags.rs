//! Tags on roles and policies. Keys are not case-sensitive, so old ones go before new ones are set.

use aws_sdk_iam::types::Tag;
use awsmux_lifecycle::prelude::*;

use super::IAM;

pub fn to_sdk(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    let tags = tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build());
    Ok(non_empty(tags.collect::<Result<Vec<_>, _>>()?))
}

pub fn from_sdk(tags: &[Tag]) -> Tags {
    tags.iter().map(|tag| (tag.key.clone(), tag.value.clone())).collect()
}

pub async fn update_role(cx: &Cx, name: &str, old: &Tags, new: &Tags) -> Result<()> {
    let changes = TagChanges::between(old, new);
    if let keys @ Some(_) = non_empty(changes.remove) {
        cx.call(&IAM, |iam| iam.untag_role().role_name(name).set_tag_keys(keys.clone()).send()).await?;
    }
    if let tags @ Some(_) = to_sdk(&changes.set)? {
        let tag = cx.call(&IAM, |iam| iam.tag_role().role_name(name).set_tags(tags.clone()).send());
        tag.retry_on(super::NOT_FOUND, super::LISTING_LAG).await?;
    }
    Ok(())
}

pub async fn update_policy(cx: &Cx, arn: &str, old: &Tags, new: &Tags) -> Result<()> {
    let changes = TagChanges::between(old, new);
    if let keys @ Some(_) = non_empty(changes.remove) {
        cx.call(&IAM, |iam| iam.untag_policy().policy_arn(arn).set_tag_keys(keys.clone()).send()).await?;
    }
    if let tags @ Some(_) = to_sdk(&changes.set)? {
        cx.call(&IAM, |iam| iam.tag_policy().policy_arn(arn).set_tags(tags.clone()).send()).await?;
    }
    Ok(())
}
