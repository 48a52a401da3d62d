//! Creates that take no client token, made so that a lost reply leaves no second object.
//!
//! The call gives the object a tag with a random value. If no answer comes, that tag finds the object. The value is
//! never reused, so nothing that another run or resource made can be taken for ours.

use aws_sdk_ec2::Client;
use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_ec2::types::{Filter, ResourceType, Tag, TagSpecification};
use awsmux_lifecycle::prelude::*;
use awsmux_sessions::AwsError;
use tokio::time::Instant;

use crate::{EC2, VISIBLE_WITHIN, client_token, tags};

const MARK: &str = "awsmux:creating";
const MOST_TAGS: usize = 50;
/// How long a call is repeated while EC2 denies that an object which it names exists. A mistyped id takes as long.
pub const LAG: Duration = Duration::from_secs(15);

pub fn is_not_found(error: &AwsError) -> bool {
    error.code.ends_with(".NotFound")
}

/// Makes one object with `wanted` as its tags, tells [`Cx::created`], and returns its id.
///
/// `send` must pass the tags that it is given to `set_tag_specifications`. `id_of` finds the id in the answer.
pub async fn create<T, E, F>(
    cx: &Cx,
    kind: ResourceType,
    wanted: &Tags,
    send: impl Fn(&Client, Option<Vec<TagSpecification>>) -> F + Send + Sync,
    id_of: impl Fn(T) -> Option<String> + Send + Sync,
) -> Result<String>
where
    T: Send,
    E: ProvideErrorMetadata + std::error::Error + 'static,
    F: Future<Output = Result<T, SdkError<E>>> + Send,
{
    let (mark, doubts) = (client_token(), cx.operation().writes_in_doubt());
    let mut first: Tags = wanted.clone().into_iter().take(MOST_TAGS - 1).collect();
    first.insert(MARK.into(), mark.clone());
    let made = async {
        loop {
            let sent = cx.call(&EC2, |ec2| send(ec2, tags::on_create(kind.clone(), &first))).at_most_once();
            match sent.retry_if(is_not_found, LAG).await {
                Ok(answer) => return id_of(answer).ok_or_else(|| Error::missing("id")),
                Err(error) if !error.aws().is_some_and(AwsError::leaves_doubt) => return Err(error),
                Err(error) => match await_marked(cx, &mark).await {
                    Ok(Some(id)) => return Ok(id),
                    Ok(None) => {}
                    Err(cause) => return Err(error.advise(format!("Looking for the object failed: {cause}"))),
                },
            }
        }
    };
    let made = made.await;
    let in_doubt = cx.operation().writes_in_doubt() > doubts;
    let id = made.map_err(|error| match in_doubt {
        true => error.may_exist(&format!("it has the tag {MARK}={mark}")),
        false => error,
    })?;
    cx.created(&id);
    if in_doubt {
        for twin in marked(cx, &mark).await?.iter().filter(|found| **found != id) {
            cx.warn(&format!("{twin} came of an unanswered call and showed up too late. Nothing uses it; delete it"));
        }
    }
    unmark(cx, &id).await?;
    first.remove(MARK);
    tags::update(cx, &id, &first, wanted).await?;
    Ok(id)
}

async fn marked(cx: &Cx, mark: &str) -> Result<Vec<String>> {
    let filter = |name: &str, value: &str| Filter::builder().name(name).values(value).build();
    let found = all_pages(|token| async move {
        let page = cx.call(&EC2, |ec2| {
            let marked = ec2.describe_tags().filters(filter("key", MARK)).filters(filter("value", mark));
            marked.set_next_token(token.clone()).send()
        });
        page.await.map(|page| (page.tags, page.next_token))
    });
    Ok(found.await?.into_iter().filter_map(|tag| tag.resource_id).collect())
}

/// `None` once the object has stayed away for so long that the call cannot have made it.
async fn await_marked(cx: &Cx, mark: &str) -> Result<Option<String>> {
    // A short deadline must leave time for another attempt.
    let until = Instant::now() + VISIBLE_WITHIN.min(cx.operation().remaining() / 2);
    cx.wait_for("the outcome of a call that got no answer", || async {
        let found = marked(cx, mark).await?.pop();
        Ok((found.is_some() || Instant::now() >= until).then_some(found))
    })
    .await
}

async fn unmark(cx: &Cx, id: &str) -> Result<()> {
    let removed = cx.call(&EC2, |ec2| ec2.delete_tags().resources(id).tags(Tag::builder().key(MARK).build()).send());
    removed.retry_if(is_not_found, VISIBLE_WITHIN).await.map(drop)
}
