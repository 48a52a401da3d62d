//! The HealthGate resource. Its state records what has passed, and nothing else belongs to it.
//!
//! A failure is never partial state. The engine then keeps the entry as it was, so the next run sees
//! the same difference and checks again, whether or not a refresh came between.

mod command;
mod http;
mod inputs;
mod watch;

use std::sync::Arc;

use async_trait::async_trait;
use awsmux_protocol::{Object, Properties};
use awsmux_sessions::Aws;
use futures::future::BoxFuture;
use inputs::HealthGate;
use watch::Watch;

use crate::autoname::Naming;
use crate::check::{all_inputs, check_shape};
use crate::concurrency::with_concurrency;
use crate::kind::{Diff, Failure, Kind, Stored};
use crate::request::Request;
use crate::resource::decode;
use crate::shape::Record;
use crate::work::Action;
use crate::{Descriptor, Error, Problems, Result, Traits};

pub(crate) const TOKEN: &str = "awsmux:index:HealthGate";
const EC2: &str = "ec2";
const NO_EC2: &str = "this build of awsmux leaves EC2 out";

/// What one check found. An error in its place means that waiting cannot help.
pub enum Health {
    Passing,
    /// `output` is what the service or the program said, if anything.
    Failing {
        reason: String,
        output: String,
    },
}

impl Health {
    pub fn failing(reason: String) -> Self {
        Self::Failing { reason, output: String::new() }
    }
}

/// Checks the instance with this id. The crate that has the EC2 SDK registers it.
pub type InstanceCheck = for<'a> fn(&'a Aws, &'a str) -> BoxFuture<'a, Result<Health>>;

pub(crate) struct GateKind {
    descriptor: Descriptor,
    inputs: Record,
}

impl GateKind {
    pub(crate) fn new() -> Self {
        let (inputs, outputs) = (Record::of::<HealthGate>(), Record::default());
        let descriptor = Descriptor { token: TOKEN.into(), inputs, outputs, traits: Traits::REGIONAL };
        Self { inputs: all_inputs(&descriptor), descriptor }
    }

    fn echo(&self, inputs: &Object) -> Object {
        let (shown, mut outputs) = (self.outputs(), inputs.clone());
        outputs.retain(|name, _| shown.field(name).is_some());
        outputs
    }

    async fn pass(&self, request: &Arc<Request>, action: Action, inputs: &Object) -> Result<()> {
        let gate: HealthGate = decode(&self.descriptor.inputs, inputs)?;
        let mut job = request.job(action, &self.descriptor).in_group_of(inputs);
        let outcome = async {
            job.join_group().await?;
            Watch::new(request, &gate, inputs)?.until_healthy().await
        };
        let outcome = outcome.await;
        job.finish(outcome.is_ok()).await;
        outcome
    }
}

#[async_trait]
impl Kind for GateKind {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn inputs(&self) -> &Record {
        &self.inputs
    }

    fn outputs(&self) -> Record {
        with_concurrency(&self.descriptor.inputs)
    }

    async fn check(&self, request: &Request, _: &Naming<'_>, olds: &Object, news: &mut Properties) -> Problems {
        let news = &mut news.values;
        let mut problems = check_shape(&self.descriptor, &self.inputs, news);
        if !problems.is_empty() {
            return problems;
        }
        // In a preview this fails if something other than a string is unknown.
        if let Ok(gate) = decode::<HealthGate>(&self.descriptor.inputs, news) {
            let mut found = Problems::default();
            gate.validate(&mut found);
            problems.extend_known(found, news);
        }
        // The other checks need neither credentials nor a region.
        if news.get(EC2).is_some_and(|ec2| !ec2.is_null()) {
            problems.add_if(request.run.registry.instance_check.is_none(), EC2, NO_EC2);
            request.run.pin(olds, news, true, &mut problems).await;
        }
        problems
    }

    /// Never a replacement, which the engine would carry on to whatever uses the gate's outputs.
    fn diff(&self, _: &Request, old: &Stored, news: &Object, _: bool) -> Result<Diff> {
        Ok(Diff { changes: self.descriptor.inputs.changes(&old.outputs, news), delete_first: false })
    }

    fn preview(&self, _: Option<&Stored>, news: &Object) -> (String, Object) {
        (String::new(), self.echo(news))
    }

    async fn create(&self, request: &Arc<Request>, inputs: &Object) -> Result<(String, Object), Failure> {
        self.pass(request, Action::Create, inputs).await?;
        Ok((format!("gate-{:08x}", fastrand::u32(..)), self.echo(inputs)))
    }

    async fn read(&self, _: &Arc<Request>, stored: Stored) -> Result<Option<Stored>> {
        if stored.inputs.is_empty() {
            return Err(Error::refused("a HealthGate exists only in its stack, so it cannot be imported or looked up"));
        }
        Ok(Some(stored))
    }

    async fn update(&self, request: &Arc<Request>, old: &Stored, news: &Object) -> Result<Object, Failure> {
        if self.descriptor.inputs.changes(&old.outputs, news).iter().any(|change| !change.local) {
            self.pass(request, Action::Update, news).await?;
        }
        Ok(self.echo(news))
    }

    async fn delete(&self, _: &Arc<Request>, _: &Stored) -> Result<()> {
        Ok(())
    }
}
