//! Calls on one bucket. Names are global, so each call makes S3 check that the bucket is this account's.

use aws_sdk_s3::Client;
use aws_sdk_s3::config::Builder;
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::{Call, Service, ServiceInfo};

const NAMES: &[&str] = &["s3", "s3api"];
static VIRTUAL_HOSTED: Service<Client> = Service { info: ServiceInfo::regional(NAMES), build: Client::new };
static PATH_STYLE: Service<Client> = Service {
    info: ServiceInfo::regional(NAMES),
    build: |config| Client::from_conf(Builder::from(config).force_path_style(true).build()),
};

/// How long S3 may deny that a new bucket exists.
const SETTLING: Duration = Duration::from_secs(30);
const NO_BUCKET: &[&str] = &["NoSuchBucket"];
/// What S3 answers for a bucket of another account or region, among other causes.
const MAYBE_ELSEWHERE: &[&str] =
    &["AccessDenied", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "PermanentRedirect"];

pub fn service(cx: &Cx) -> &'static Service<Client> {
    if cx.uses_s3_path_style() { &PATH_STYLE } else { &VIRTUAL_HOSTED }
}

/// Prepares a [`BucketCall`]: `on_bucket!(cx, name, |c| c.get_bucket_policy())`.
macro_rules! on_bucket {
    ($cx:expr, $bucket:expr, |$client:ident| $request:expr) => {
        $crate::s3::calls::BucketCall {
            cx: $cx,
            bucket: $bucket,
            call: $cx.call($crate::s3::calls::service($cx), |$client| {
                $request.bucket($bucket).expected_bucket_owner($cx.account()).send()
            }),
        }
    };
}

#[must_use]
pub struct BucketCall<'a, T> {
    pub cx: &'a Cx,
    pub bucket: &'a str,
    pub call: Call<'a, T>,
}

impl<'a, T: Send + 'a> BucketCall<'a, T> {
    /// `None` if the bucket does not exist.
    pub async fn if_present(self) -> Result<Option<T>> {
        self.send().await.unless(NO_BUCKET)
    }

    /// For a bucket that must exist, but may be too new for S3 to know.
    pub async fn required(self) -> Result<T> {
        let bucket = self.bucket;
        let outcome = Self { call: self.call.retry_on(NO_BUCKET, SETTLING), ..self }.send().await;
        outcome.advise_on(NO_BUCKET, || format!("There is no bucket {bucket:?}. Check its name, or create it first."))
    }

    async fn send(self) -> Result<T> {
        let Self { cx, bucket, call } = self;
        if let Some((name, owner)) = bucket.split_once(',') {
            return Err(Error::refused("the id is the bucket's name alone")
                .advise(format!("Give its owner as the session: {name}@{}@{owner}", cx.region())));
        }
        match call.await {
            Err(error) if error.is(MAYBE_ELSEWHERE) => {
                let cause = locate(cx, bucket).await.ok().and_then(|location| location.objection(bucket));
                Err(match cause {
                    Some(cause) => error.root().clone().advise(format!("The cause: {cause}")),
                    None => error,
                })
            }
            outcome => outcome,
        }
    }
}

pub enum Location {
    Here,
    Nowhere,
    /// In this account, but in the given region.
    Region(String),
    NotOurs,
}

impl Location {
    fn objection(&self, bucket: &str) -> Option<String> {
        match self {
            Self::Here | Self::Nowhere => None,
            Self::Region(region) => Some(format!("the bucket {bucket:?} is in {region}. Set `region` to that.")),
            Self::NotOurs => Some(format!(
                "the bucket {bucket:?} belongs to another account, and is left alone. Use a `session` in that account, \
                 or if your bucket is gone and its name was taken, run `pulumi state delete`."
            )),
        }
    }
}

pub async fn locate(cx: &Cx, bucket: &str) -> Result<Location> {
    match on_bucket!(cx, bucket, |c| c.head_bucket()).call.await {
        Ok(_) => return Ok(Location::Here),
        Err(error) if error.is(&["NotFound"]) => return Ok(Location::Nowhere),
        Err(error) if error.aws().is_none() => return Err(error),
        // The answer to a HEAD has no reason, and a policy can hide a bucket from its owner. The list tells.
        Err(_) => {}
    }
    let owned = all_pages(|token| async move {
        let page =
            cx.call(service(cx), |c| c.list_buckets().prefix(bucket).set_continuation_token(token.clone()).send());
        page.await.map(|page| (page.buckets, page.continuation_token))
    });
    Ok(match owned.await?.into_iter().find(|owned| owned.name() == Some(bucket)).map(|owned| owned.bucket_region) {
        None => Location::NotOurs,
        Some(Some(region)) if region != cx.region() => Location::Region(region),
        Some(_) => Location::Here,
    })
}

/// The occupant for one of a bucket's settings: what is there now, if `is_chosen` says that someone set it.
pub async fn setting_occupant<R: Resource>(
    cx: &Cx,
    bucket: &str,
    is_chosen: impl Fn(&R) -> bool,
) -> Result<Option<Occupant>> {
    // Asked first, since a create would wait minutes for a denial to pass.
    if let Some(objection) = locate(cx, bucket).await?.objection(bucket) {
        return Err(Error::refused(objection));
    }
    let found = R::read(cx, bucket, None).await?;
    Ok(found.filter(|(setting, _)| is_chosen(setting)).map(|_| Occupant::new(bucket)))
}
