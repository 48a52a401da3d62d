//! Tags on accounts, units and policies.

use aws_sdk_organizations::types::Tag;
use awsmux_lifecycle::prelude::*;

use super::{ORGANIZATIONS, write};

pub fn to_sdk(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    let tags = tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build());
    Ok(non_empty(tags.collect::<Result<Vec<_>, _>>()?))
}

pub async fn read(cx: &Cx, id: &str) -> Result<Tags> {
    let tags = list!(cx, tags, |c| c.list_tags_for_resource().resource_id(id)).await?;
    Ok(tags.into_iter().map(|tag| (tag.key, tag.value)).collect())
}

pub async fn update(cx: &Cx, id: &str, old: &Tags, new: &Tags) -> Result<()> {
    let TagChanges { set, remove } = TagChanges::between(old, new);
    if !remove.is_empty() {
        let untag =
            cx.call(&ORGANIZATIONS, |c| c.untag_resource().resource_id(id).set_tag_keys(Some(remove.clone())).send());
        write(cx, untag).await?;
    }
    if let Some(set) = to_sdk(&set)? {
        write(cx, cx.call(&ORGANIZATIONS, |c| c.tag_resource().resource_id(id).set_tags(Some(set.clone())).send()))
            .await?;
    }
    Ok(())
}
