//! Tags on EC2's objects.

use aws_sdk_ec2::types::{ResourceType, Tag, TagSpecification};
use awsmux_lifecycle::prelude::*;

use crate::EC2;

fn to_sdk(tags: &Tags) -> Option<Vec<Tag>> {
    non_empty(tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()))
}

/// Tags for the call that creates an object, so that it never exists without them.
pub fn on_create(kind: ResourceType, tags: &Tags) -> Option<Vec<TagSpecification>> {
    to_sdk(tags).map(|tags| vec![TagSpecification::builder().resource_type(kind).set_tags(Some(tags)).build()])
}

pub fn from_sdk(tags: &[Tag]) -> Tags {
    tags.iter().filter_map(|tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default()))).collect()
}

pub async fn update(cx: &Cx, id: &str, old: &Tags, new: &Tags) -> Result<()> {
    let changes = TagChanges::between(old, new);
    // With no tags at all, DeleteTags would delete every tag.
    if let Some(keys) = non_empty(changes.remove.iter().map(|key| Tag::builder().key(key).build())) {
        cx.call(&EC2, |ec2| ec2.delete_tags().resources(id).set_tags(Some(keys.clone())).send()).await?;
    }
    if let Some(tags) = to_sdk(&changes.set) {
        cx.call(&EC2, |ec2| ec2.create_tags().resources(id).set_tags(Some(tags.clone())).send()).await?;
    }
    Ok(())
}
