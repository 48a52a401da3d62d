//! Tags on Config's objects. A Put takes them only when it creates the object.

use aws_sdk_config::types::Tag;
use awsmux_lifecycle::prelude::*;

use super::CONFIG;

const PER_CALL: usize = 50;

pub fn to_sdk(tags: &Tags) -> Option<Vec<Tag>> {
    non_empty(tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()))
}

pub async fn read(cx: &Cx, arn: &str) -> Result<Tags> {
    let tags = all_pages(|token| async move {
        let page = cx
            .call(&CONFIG, |c| c.list_tags_for_resource().resource_arn(arn).set_next_token(token.clone()).send())
            .await?;
        Ok((page.tags, page.next_token))
    });
    Ok(tags.await?.into_iter().filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default()))).collect())
}

pub async fn update(cx: &Cx, arn: &str, old: &Tags, new: &Tags) -> Result<()> {
    let changes = TagChanges::between(old, new);
    for keys in changes.remove.chunks(PER_CALL) {
        cx.call(&CONFIG, |c| c.untag_resource().resource_arn(arn).set_tag_keys(Some(keys.to_vec())).send()).await?;
    }
    if !changes.set.is_empty() {
        cx.call(&CONFIG, |c| c.tag_resource().resource_arn(arn).set_tags(to_sdk(&changes.set)).send()).await?;
    }
    Ok(())
}
