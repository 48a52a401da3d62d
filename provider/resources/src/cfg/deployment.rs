//! Waits for what Config deploys in the background. A failure shows only in the status.

use awsmux_lifecycle::prelude::*;

pub const IN_USE: &[&str] = &["ResourceInUseException"];

pub struct Status {
    /// Such as `CREATE_IN_PROGRESS` or `DELETE_FAILED`.
    pub state: String,
    pub reason: String,
}

impl Status {
    fn is_busy(&self) -> bool {
        self.state.ends_with("_IN_PROGRESS")
    }

    pub fn has_failed(&self) -> bool {
        self.state.ends_with("_FAILED")
    }

    /// Whether the last Put has taken effect.
    pub fn is_deployed(&self) -> bool {
        !self.is_busy() && !self.has_failed()
    }

    pub fn is_leaving(&self) -> bool {
        self.state.starts_with("DELETE_") && !self.has_failed()
    }

    fn failure(&self) -> Error {
        Error::refused(format!("its status is {}: {}", self.state, self.reason))
    }
}

pub async fn deployed<F>(cx: &Cx, status: impl Fn() -> F) -> Result<()>
where
    F: Future<Output = Result<Option<Status>>>,
{
    let ended = || async {
        match status().await? {
            Some(status) if status.has_failed() => Err(status.failure()),
            Some(status) if status.is_leaving() => Err(Error::refused("someone else is deleting it")),
            status => Ok(status.filter(Status::is_deployed).map(drop)),
        }
    };
    cx.wait_for("Config to deploy it", ended).await
}

/// What remains once any deletion has ended.
pub async fn remaining<F>(cx: &Cx, status: impl Fn() -> F) -> Result<Option<Status>>
where
    F: Future<Output = Result<Option<Status>>>,
{
    let ended = || async {
        Ok(match status().await? {
            Some(status) if status.is_leaving() => (!status.is_busy()).then_some(None),
            status => Some(status),
        })
    };
    cx.wait_for("Config to delete it", ended).await
}

pub async fn deleted<F>(cx: &Cx, status: impl Fn() -> F) -> Result<()>
where
    F: Future<Output = Result<Option<Status>>>,
{
    let gone = || async {
        match remaining(cx, &status).await? {
            Some(status) if status.state == "DELETE_FAILED" => Err(status.failure()),
            status => Ok(status.is_none().then_some(())),
        }
    };
    cx.wait_for("Config to delete it", gone).await
}
