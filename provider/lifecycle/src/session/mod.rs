//! The Session resource. Its id is a handle, and nothing in AWS belongs to it.

mod inputs;

use std::sync::Arc;

use async_trait::async_trait;
use awsmux_protocol::{Object, Path, Properties, has_unknown, unknown};
use awsmux_sessions::{Handle, HopTarget};
use futures::FutureExt;
use inputs::Session;
use schemars::JsonSchema;
use serde::Serialize;

use crate::autoname::Naming;
use crate::check::check_shape;
use crate::concurrency::{CONCURRENCY, with_concurrency};
use crate::kind::{Diff, Failure, Kind, Stored};
use crate::place::{Place, TARGET, switched_account, text};
use crate::request::Request;
use crate::resource::{decode, encode};
use crate::shape::{Change, Record};
use crate::work::Action;
use crate::{Descriptor, Error, Problems, Result, Traits};

pub(crate) const TOKEN: &str = "awsmux:index:Session";
const STORE_ONCE: &str = "a Session's inputs become its id, which Pulumi stores in plain text. Put keys and secret \
    external ids in the provider's `credentials` map, and name the entry in `credentialsName`";

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Outputs {
    /// The account that the session enters.
    account_id: String,
    /// The account's partition, such as `aws`.
    partition: String,
    /// The role that the inputs name, if any.
    arn: Option<String>,
    /// The session as a string, for `session` in any stack. It holds no secret.
    handle: String,
    /// The region of resources that use this session and name none.
    region: Option<String>,
}

fn outputs(handle: &Handle, given: &Object) -> Object {
    let arn = handle.hops.last().and_then(|hop| match &hop.target {
        HopTarget::Role(arn) => Some(arn.clone()),
        HopTarget::Account(_) => None,
    });
    let (account_id, partition) = (handle.account.clone(), handle.partition.to_string());
    let mut outputs =
        encode(&Outputs { account_id, partition, arn, handle: handle.to_string(), region: handle.region.clone() });
    outputs.extend(given.get(CONCURRENCY).map(|group| (CONCURRENCY.to_owned(), group.clone())));
    outputs
}

/// Check pins the whole handle.
fn pinned(inputs: &Object) -> Option<Handle> {
    text(inputs, TARGET)?.parse().ok()
}

/// The old account, if only the credentials decided it and the program still names the same ones.
fn implied_account(olds: &Object, news: &Object) -> Option<String> {
    let unnamed = ["accountId", "roleArn"].iter().all(|name| !olds.contains_key(*name) && !news.contains_key(*name));
    let same_start = ["profile", "credentialsName", "source"].iter().all(|name| olds.get(*name) == news.get(*name));
    pinned(olds).filter(|_| unnamed && same_start).map(|handle| handle.account)
}

pub(crate) struct SessionKind {
    descriptor: Descriptor,
    inputs: Record,
}

impl SessionKind {
    pub(crate) fn new() -> Self {
        let traits =
            Traits::GLOBAL.refusing(&[("accessKey", STORE_ONCE), ("secretKey", STORE_ONCE), ("token", STORE_ONCE)]);
        let descriptor = Descriptor {
            token: TOKEN.into(),
            inputs: Record::of::<Session>(),
            outputs: Record::of::<Outputs>(),
            traits,
        };
        Self { inputs: with_concurrency(&descriptor.inputs), descriptor }
    }
}

#[async_trait]
impl Kind for SessionKind {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn inputs(&self) -> &Record {
        &self.inputs
    }

    fn outputs(&self) -> Record {
        self.descriptor.outputs.clone()
    }

    async fn check(&self, request: &Request, _: &Naming<'_>, olds: &Object, news: &mut Properties) -> Problems {
        let mut problems = check_shape(&self.descriptor, self.inputs(), &mut news.values);
        news.secrets.iter().for_each(|path| problems.add(path.clone(), format!("cannot be secret: {STORE_ONCE}")));
        let mut handle = None;
        if problems.is_empty() && !news.values.iter().any(|(name, value)| name != CONCURRENCY && has_unknown(value)) {
            let session: Session = decode(&self.descriptor.inputs, &news.values).unwrap_or_default();
            handle = session
                .handle(&request.run.sessions)
                .await
                .map_err(|(name, reason)| problems.add(Path::of(name), reason))
                .ok();
        }
        if let (Some(old), Some(new)) = (implied_account(olds, &news.values), &handle) {
            problems.add_if(old != new.account, "accountId", &switched_account(&old, &new.account));
        }
        news.values.extend(handle.map(|handle| (TARGET.to_owned(), handle.to_string().into())));
        problems
    }

    /// A Session is compared with its old inputs, to which the engine has applied this already.
    fn ignore_changes(&self, _: &[String], _: &Stored, _: &mut Object) {}

    fn diff(&self, _: &Request, old: &Stored, news: &Object, _: bool) -> Result<Diff> {
        let mut changes = self.descriptor.inputs.changes(&old.inputs, news);
        if changes.is_empty() && text(news, TARGET) != Some(&old.id) {
            changes.push(Change::update(Path::of(TARGET)));
        }
        changes.iter_mut().for_each(|change| change.replaces = true);
        Ok(Diff { changes, delete_first: false })
    }

    fn preview(&self, _: Option<&Stored>, news: &Object) -> (String, Object) {
        let given = |name: &String| news.get(name).cloned().unwrap_or_else(unknown);
        match pinned(news) {
            Some(handle) => (handle.to_string(), outputs(&handle, news)),
            None => (
                String::new(),
                self.descriptor.outputs.fields.iter().map(|field| (field.name.clone(), given(&field.name))).collect(),
            ),
        }
    }

    async fn create(&self, request: &Arc<Request>, inputs: &Object) -> Result<(String, Object), Failure> {
        let handle = pinned(inputs).ok_or_else(|| Error::refused("its inputs are unknown outside a preview"))?;
        let place = Place { handle, region: String::new() };
        if !request.skips_forgotten(&place, "created") {
            let entered = request
                .job(Action::Create, &self.descriptor)
                .in_group_of(inputs)
                .finish_in(&place, |cx| async move { cx.authenticate().await }.boxed());
            entered.await.map_err(|setback| setback.error)?;
        }
        Ok((place.handle.to_string(), outputs(&place.handle, inputs)))
    }

    async fn read(&self, _: &Arc<Request>, stored: Stored) -> Result<Option<Stored>> {
        let handle =
            stored.id.parse().map_err(|cause| Error::refused(format!("a Session's id is its handle: {cause}")))?;
        Ok(Some(Stored { outputs: outputs(&handle, &stored.outputs), ..stored }))
    }

    async fn update(&self, _: &Arc<Request>, old: &Stored, news: &Object) -> Result<Object, Failure> {
        Ok(self.preview(Some(old), news).1)
    }

    async fn delete(&self, _: &Arc<Request>, _: &Stored) -> Result<()> {
        Ok(())
    }
}
