//! Sorts AWS's failures by what can be done about them.

use crate::AwsError;
use crate::error::Reach;

const THROTTLING: &[&str] = &[
    "BandwidthLimitExceeded",
    "EC2ThrottledException",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "SlowDown",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
];
const PASSING: &[&str] = &[
    "ConcurrentModification",
    "ConcurrentModificationException",
    "IDPCommunicationError",
    "OperationAborted",
    "RequestTimeout",
    "RequestTimeoutException",
];
const EXPIRED: &[&str] = &["ExpiredToken", "ExpiredTokenException", "RequestExpired", "TokenRefreshRequired"];
const DENIED: &[&str] = &["AccessDenied", "AccessDeniedException", "UnauthorizedOperation"];
const NOT_SIGNED_UP: &[&str] = &["NotSignedUp", "OptInRequired", "SubscriptionRequiredException"];
const UNRECOGNISED: &[&str] = &["AuthFailure", "InvalidClientTokenId", "InvalidToken", "UnrecognizedClientException"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// Slow down, and try until the deadline.
    Throttled,
    /// Try until the deadline.
    Passing,
    /// May pass, or may be a quota or a wrong host name: try for a short while.
    Doubtful,
    /// Try again with new credentials.
    Expired,
    /// How a new account or role answers for its first minutes, and a wrong one for ever.
    NotYetAllowed,
    Final,
}

pub(crate) fn is_throttling(error: &AwsError) -> bool {
    THROTTLING.contains(&error.code.as_str()) || error.reach == Reach::Answered(429)
}

pub(crate) fn is_denial(error: &AwsError) -> bool {
    DENIED.contains(&error.code.as_str())
}

pub(crate) fn is_explicit_deny(error: &AwsError) -> bool {
    is_denial(error) && error.message.to_lowercase().contains("explicit deny")
}

pub(crate) fn classify(error: &AwsError) -> Fault {
    let code = error.code.as_str();
    match error.reach {
        _ if is_throttling(error) => Fault::Throttled,
        _ if EXPIRED.contains(&code) => Fault::Expired,
        _ if is_explicit_deny(error) => Fault::Final,
        _ if is_denial(error) || NOT_SIGNED_UP.contains(&code) => Fault::NotYetAllowed,
        _ if PASSING.contains(&code) => Fault::Passing,
        _ if code == "LimitExceededException" => Fault::Doubtful,
        Reach::Unsent => Fault::Doubtful,
        Reach::Unanswered | Reach::Answered(500 | 502..=504) => Fault::Passing,
        Reach::Unbuilt | Reach::Answered(_) => Fault::Final,
    }
}

/// What to do about a failure that any service can give.
pub(crate) fn advice(error: &AwsError) -> Option<&'static str> {
    let code = error.code.as_str();
    Some(match classify(error) {
        _ if is_explicit_deny(error) => {
            "A policy denies this explicitly, often a service control policy; retrying cannot help."
        }
        _ if is_denial(error) => "Grant this action to the session's role.",
        _ if NOT_SIGNED_UP.contains(&code) => "Check that the account is active and has enabled this region.",
        _ if UNRECOGNISED.contains(&code) => {
            "Check that the keys are current and that the account has enabled this region."
        }
        _ if code == "LimitExceededException" => {
            "This is a quota rather than a rate: free some of it, or ask AWS to raise it."
        }
        _ if error.reach == Reach::Unsent => {
            "Check the region's name, the network, and any proxy or endpoint settings."
        }
        Fault::Expired => "Renew the credentials and run again.",
        Fault::Throttled => "AWS kept throttling. Run again, or slow down with `concurrencyRules`.",
        Fault::Passing => "Run again; if it needs more time, raise `customTimeouts` or the provider's `timeouts`.",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_sorted_by_their_remedy() {
        for (code, message, reach, fault) in [
            ("ThrottlingException", "", Reach::Answered(400), Fault::Throttled),
            ("SlowDown", "", Reach::Answered(503), Fault::Throttled),
            ("LimitExceededException", "", Reach::Answered(400), Fault::Doubtful),
            ("ConcurrentModificationException", "", Reach::Answered(400), Fault::Passing),
            ("AccessDenied", "not authorized", Reach::Answered(403), Fault::NotYetAllowed),
            ("AccessDenied", "with an explicit deny in a policy", Reach::Answered(403), Fault::Final),
            ("ValidationException", "", Reach::Answered(400), Fault::Final),
            ("", "", Reach::Unanswered, Fault::Passing),
        ] {
            let error = AwsError { api: "Any", code: code.into(), message: message.into(), request_id: None, reach };
            assert_eq!(classify(&error), fault, "{code}");
        }
    }
}
