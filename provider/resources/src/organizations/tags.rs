//! Tags on accounts, units and policies.

use awsmux_lifecycle::prelude::*;

use super::ORGANIZATIONS;

pub async fn read(cx: &Cx, id: &str) -> Result<Tags> {
    let tags = all_pages(|token| async move {
        let page = cx
            .call(&ORGANIZATIONS, |c| c.list_tags_for_resource().resource_id(id).set_next_token(token.clone()).send())
            .await?;
        Ok((page.tags, page.next_token))
    });
    Ok(tags.await?.into_iter().map(|tag| (tag.key, tag.value)).collect())
}
