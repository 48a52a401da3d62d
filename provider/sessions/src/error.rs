//! What can go wrong on the way to AWS, in words that say what to do.

use std::error::Error as StdError;
use std::fmt;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use aws_smithy_types::error::operation::BuildError;
use aws_types::request_id::RequestId;
use awsmux_scheduler::Stop;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A call failed.
    #[error(transparent)]
    Aws(Box<AwsError>),
    /// No call was made, for want of credentials. Its code is never taken for the service's answer.
    #[error("cannot get credentials from {from}: {cause}")]
    Credentials { from: String, cause: Box<Error> },
    #[error("{why} while {doing}")]
    Stopped { why: Stop, doing: String },
    /// We declined to go on.
    #[error("{0}")]
    Refused(String),
    #[error("{cause}\n{advice}")]
    Advised { cause: Box<Error>, advice: String },
}

impl Error {
    pub fn refused(reason: impl Into<String>) -> Self {
        Self::Refused(reason.into())
    }

    /// AWS's answer lacks a field that its documentation promises.
    pub fn missing(field: &str) -> Self {
        Self::Refused(format!("AWS's answer has no {field}"))
    }

    pub fn stopped(doing: impl Into<String>) -> impl FnOnce(Stop) -> Self {
        |why| Self::Stopped { why, doing: doing.into() }
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self::Advised { cause: Box::new(self), advice: advice.into() }
    }

    /// Says that a create may have taken effect. `clue` tells how to find the object.
    pub fn may_exist(self, clue: &str) -> Self {
        self.advise(format!("It may exist all the same; if so, {clue}. Unless the state has it, import or delete it."))
    }

    /// The failure of the call itself, as opposed to that of a call for its credentials.
    pub fn aws(&self) -> Option<&AwsError> {
        match self {
            Self::Aws(error) => Some(error),
            Self::Advised { cause, .. } => cause.aws(),
            _ => None,
        }
    }

    /// Whether the service answered with one of these codes.
    pub fn is(&self, codes: &[&str]) -> bool {
        self.aws().is_some_and(|error| codes.contains(&error.code.as_str()))
    }

    /// The error under any advice.
    pub fn root(&self) -> &Self {
        match self {
            Self::Advised { cause, .. } => cause.root(),
            other => other,
        }
    }
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        Self::Refused(format!("the request is incomplete: {error}"))
    }
}

/// How far a failed call got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// The request could not be built.
    Unbuilt,
    /// No connection could be made, so it had no effect.
    Unsent,
    /// It may have arrived, but no whole answer came back.
    Unanswered,
    Answered(u16),
}

#[derive(Clone, Debug)]
pub struct AwsError {
    pub api: &'static str,
    /// Empty if AWS gave none.
    pub code: String,
    pub message: String,
    pub request_id: Option<String>,
    pub reach: Reach,
}

impl AwsError {
    pub(crate) fn from_sdk<E>(api: &'static str, error: &SdkError<E, HttpResponse>) -> Self
    where
        E: ProvideErrorMetadata + StdError + 'static,
    {
        let message = error.message().map_or_else(|| causes(error), str::to_owned);
        let reach = match error {
            SdkError::ConstructionFailure(_) => Reach::Unbuilt,
            // A success that cannot be read is as good as no answer.
            SdkError::ServiceError(answer) if answer.raw().status().is_success() => Reach::Unanswered,
            SdkError::ServiceError(answer) => Reach::Answered(answer.raw().status().as_u16()),
            // The SDK's own connection metadata is missing on some paths; hyper's wording is not.
            SdkError::DispatchFailure(_) if message.contains("(Connect)") => Reach::Unsent,
            SdkError::DispatchFailure(failure) if failure.is_other() && failure.as_other().is_none() => Reach::Unbuilt,
            _ => Reach::Unanswered,
        };
        let code = error.code().unwrap_or_default().to_owned();
        Self { api, code, message, request_id: error.request_id().map(str::to_owned), reach }
    }

    pub fn is_denial(&self) -> bool {
        crate::retry::is_denial(self)
    }

    pub fn is_explicit_deny(&self) -> bool {
        crate::retry::is_explicit_deny(self)
    }

    /// Whether a write may have taken effect in spite of this error.
    pub fn leaves_doubt(&self) -> bool {
        matches!(self.reach, Reach::Unanswered | Reach::Answered(500..)) && !crate::retry::is_throttling(self)
    }
}

impl fmt::Display for AwsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reach {
            _ if !self.code.is_empty() => write!(f, "{} answered {}", self.api, self.code)?,
            Reach::Answered(status) => write!(f, "{} answered HTTP {status}", self.api)?,
            _ => write!(f, "{} got no answer", self.api)?,
        }
        write!(f, ": {}", self.message)?;
        self.request_id.iter().try_for_each(|id| write!(f, " (request id {id})"))
    }
}

impl StdError for AwsError {}

impl From<AwsError> for Error {
    fn from(error: AwsError) -> Self {
        Self::Aws(Box::new(error))
    }
}

/// An error and its sources. The SDK's `DisplayErrorContext` would add the raw response, secrets and all.
pub(crate) fn causes(error: &(dyn StdError + 'static)) -> String {
    let mut texts: Vec<_> =
        std::iter::successors(Some(error), |&error| error.source()).map(|e| e.to_string()).collect();
    texts.dedup();
    texts.join(": ")
}

pub trait ResultExt<T> {
    /// `None` if the service answered with one of its not-found `codes`. Nothing else means gone.
    fn unless(self, codes: &[&str]) -> Result<Option<T>>;

    /// Adds advice to an error with one of these `codes`.
    fn advise_on(self, codes: &[&str], advice: impl FnOnce() -> String) -> Result<T>;
}

impl<T> ResultExt<T> for Result<T> {
    fn unless(self, codes: &[&str]) -> Result<Option<T>> {
        match self {
            Err(error) if error.is(codes) => Ok(None),
            other => other.map(Some),
        }
    }

    fn advise_on(self, codes: &[&str], advice: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| if error.is(codes) { error.advise(advice()) } else { error })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_not_found_on_the_way_to_credentials_does_not_mean_gone() {
        let answer = Error::from(AwsError {
            api: "Any",
            code: "NoSuchEntity".into(),
            message: String::new(),
            request_id: None,
            reach: Reach::Answered(404),
        });
        assert!(matches!(Err::<(), _>(answer.clone().advise("advice")).unless(&["NoSuchEntity"]), Ok(None)));
        let credentials = Error::Credentials { from: "a role".into(), cause: Box::new(answer) };
        assert!(Err::<(), _>(credentials).unless(&["NoSuchEntity"]).is_err());
    }
}
