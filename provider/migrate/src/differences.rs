//! What the shapes of our types cannot tell about pulumi-aws's. A type that is not named here needs nothing.

use awsmux_protocol::Object;

use crate::Result;
use crate::export::Entry;

const AUTHORIZATION: &str = "awsmux:cfg:AggregateAuthorization";

/// The types that a `cfg.Baseline` adopts.
pub const IN_BASELINE: [&str; 5] = [
    "awsmux:cfg:Recorder",
    "awsmux:cfg:DeliveryChannel",
    "awsmux:cfg:RecorderStatus",
    "awsmux:cfg:RetentionConfiguration",
    "awsmux:cfg:Rule",
];

/// `aws:cfg/recorder:Recorder` is `awsmux:cfg:Recorder`. v7 dropped the `V2` of S3's types.
pub fn our_token(theirs: &str) -> Option<String> {
    let (path, name) = theirs.strip_prefix("aws:")?.split_once(':')?;
    let module = path.split('/').next()?;
    let name = name.strip_suffix("V2").filter(|_| module == "s3").unwrap_or(name);
    Some(format!("awsmux:{module}:{name}"))
}

/// The properties whose ARN is always in the resource's own account.
pub fn own_arns(token: &str) -> &'static [&'static str] {
    match token {
        "awsmux:cfg:Recorder" => &["arn", "roleArn"],
        "awsmux:iam:RolePolicyAttachment" => &["policyArn"],
        // A delegated administrator can make these, and their ARNs may name the management account.
        "awsmux:cfg:OrganizationManagedRule" | "awsmux:organizations:Policy" => &[],
        _ => &["arn"],
    }
}

/// The input that pulumi-aws calls `region`, for a type on which that is not where the resource lives.
pub fn region_means(token: &str) -> Option<&'static str> {
    (token == AUTHORIZATION).then_some("authorizedAwsRegion")
}

/// An input of v6 that makes no difference to AWS, whatever its value.
pub fn obsolete_input(token: &str) -> Option<&'static str> {
    (token == "awsmux:ec2:Eip").then_some("vpc")
}

/// Adds the outputs that pulumi-aws keeps elsewhere, or that v6 lacks.
pub fn add_outputs(token: &str, entry: &Entry, region: &str, outputs: &mut Object) {
    let (name, value) = match token {
        "awsmux:ec2:RouteTableAssociation" => ("associationId", entry.id().into()),
        "awsmux:s3:Bucket" => ("bucketRegion", region.into()),
        // pulumi-aws turns access off on delete, and so shall we.
        "awsmux:organizations:AwsServiceAccess" => ("alreadyEnabled", false.into()),
        _ => return,
    };
    outputs.entry(name).or_insert(value);
}

/// Refuses inputs that look like ours and mean something else.
pub fn check_inputs(token: &str, inputs: &Object) -> Result<()> {
    let is_sha1 = |text: &str| text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if token == "awsmux:ec2:Instance" && inputs.get("userData").and_then(|data| data.as_str()).is_some_and(is_sha1) {
        return Err("the state holds only a hash of its `userData`, so the first `up` would restart it".into());
    }
    Ok(())
}
