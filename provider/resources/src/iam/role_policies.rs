//! The calls on a role's inline and attached policies, which three types share.

use awsmux_lifecycle::prelude::*;
use awsmux_sessions::AwsError;

use super::{IAM, NOT_FOUND, SETTLING, document};

/// A role or policy that is not found may only be new. One of AWS's own policies never is.
pub fn may_be_new(error: &AwsError) -> bool {
    NOT_FOUND.contains(&&*error.code) && !error.message.contains(":iam::aws:policy/")
}

/// Empty if the role does not exist.
pub async fn attached(cx: &Cx, role: &str) -> Result<BTreeSet<String>> {
    let policies = all_pages(|marker| async move {
        let page =
            cx.call(&IAM, |iam| iam.list_attached_role_policies().role_name(role).set_marker(marker.clone()).send());
        page.await.map(|page| (page.attached_policies, page.marker))
    });
    Ok(policies.await.unless(NOT_FOUND)?.into_iter().flatten().filter_map(|policy| policy.policy_arn).collect())
}

pub async fn attach(cx: &Cx, role: &str, arn: &str) -> Result<()> {
    let attach = cx.call(&IAM, |iam| iam.attach_role_policy().role_name(role).policy_arn(arn).send());
    attach.retry_if(may_be_new, SETTLING).await.map(drop).advise_on(NOT_FOUND, || {
        "Check the role's name and the policy's ARN, which includes any path, such as service-role/.".into()
    })
}

pub async fn detach(cx: &Cx, role: &str, arn: &str) -> Result<()> {
    let detach = cx.call(&IAM, |iam| iam.detach_role_policy().role_name(role).policy_arn(arn).send());
    detach.await.unless(NOT_FOUND).map(drop)
}

/// Empty if the role does not exist.
pub async fn inline_names(cx: &Cx, role: &str) -> Result<BTreeSet<String>> {
    let names = all_pages(|marker| async move {
        let page = cx.call(&IAM, |iam| iam.list_role_policies().role_name(role).set_marker(marker.clone()).send());
        page.await.map(|page| (Some(page.policy_names), page.marker))
    });
    Ok(names.await.unless(NOT_FOUND)?.into_iter().flatten().collect())
}

pub async fn read_inline(cx: &Cx, role: &str, name: &str) -> Result<Option<Policy>> {
    let found = cx.call(&IAM, |iam| iam.get_role_policy().role_name(role).policy_name(name).send());
    found.await.unless(NOT_FOUND)?.map(|found| document::from_sdk(Some(found.policy_document()))).transpose()
}

pub async fn put_inline(cx: &Cx, role: &str, name: &str, policy: &Policy) -> Result<()> {
    let text = document::to_sdk(policy);
    let put =
        cx.call(&IAM, |iam| iam.put_role_policy().role_name(role).policy_name(name).policy_document(&text).send());
    put.retry_if(may_be_new, SETTLING).await.map(drop)
}

pub async fn delete_inline(cx: &Cx, role: &str, name: &str) -> Result<()> {
    let delete = cx.call(&IAM, |iam| iam.delete_role_policy().role_name(role).policy_name(name).send());
    delete.await.unless(NOT_FOUND).map(drop)
}

/// Leaves exactly `wanted` attached. What goes is detached first, since a role has a quota of attachments.
pub async fn set_attached(cx: &Cx, role: &str, wanted: &BTreeSet<String>) -> Result<()> {
    let actual = attached(cx, role).await?;
    for arn in actual.difference(wanted) {
        detach(cx, role, arn).await?;
    }
    for arn in wanted.difference(&actual) {
        attach(cx, role, arn).await?;
    }
    Ok(())
}

/// Leaves exactly `wanted` inline. What goes is deleted first, since their total size has a quota.
pub async fn set_inline(cx: &Cx, role: &str, wanted: &BTreeMap<&str, &Policy>) -> Result<()> {
    for name in inline_names(cx, role).await?.iter().filter(|name| !wanted.contains_key(name.as_str())) {
        delete_inline(cx, role, name).await?;
    }
    for (name, policy) in wanted {
        put_inline(cx, role, name, policy).await?;
    }
    Ok(())
}
