//! `getCallerIdentity`.

use awsmux_lifecycle::prelude::*;
use awsmux_sessions::STS;

/// Tells whose credentials a session gives.
#[derive(Deserialize, JsonSchema)]
pub struct GetCallerIdentity {}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallerIdentity {
    /// The account's id.
    account_id: String,
    /// The ARN of the user or of the assumed role.
    arn: String,
    /// The caller's unique id.
    user_id: String,
}

impl Function for GetCallerIdentity {
    const TOKEN: &str = "awsmux:index:getCallerIdentity";
    const TRAITS: Traits = Traits::GLOBAL;
    type Output = CallerIdentity;

    async fn invoke(&self, cx: &Cx) -> Result<CallerIdentity> {
        let caller = cx.call(&STS, |sts| sts.get_caller_identity().send()).await?;
        Ok(CallerIdentity {
            account_id: caller.account.unwrap_or_default(),
            arn: caller.arn.unwrap_or_default(),
            user_id: caller.user_id.unwrap_or_default(),
        })
    }
}
