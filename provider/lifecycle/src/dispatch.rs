//! Answers the engine's requests about resources and functions, once the provider is configured.

use std::sync::Arc;

use awsmux_protocol::{Object, Path, Properties, partial_failure, rpc};
use tonic::Status;

use crate::autoname::Naming;
use crate::concurrency::concurrency_change;
use crate::diff::secrecy_changes;
use crate::kind::{Failure, Kind, Stored};
use crate::request::Request;
use crate::run::Run;
use crate::secrets::{Secrets, mark_declared};
use crate::{Error, Problems};

type Answer<T> = Result<T, Status>;

pub(crate) fn failures(
    problems: Problems,
    inputs: &Properties,
    redact: impl Fn(&str) -> String,
) -> Vec<rpc::CheckFailure> {
    // The engine prints the value of the property that a failure names, secret or not.
    let failure = |(path, reason): (Path, String)| match inputs.has_secret(&Path::of(path.root())) {
        true => rpc::CheckFailure { property: String::new(), reason: format!("{path}: {}", redact(&reason)) },
        false => rpc::CheckFailure { property: path.to_string(), reason: redact(&reason) },
    };
    problems.failures.into_iter().map(failure).collect()
}

impl Request {
    pub(crate) fn status(&self, error: Error) -> Status {
        Status::unknown(self.redact(&error.to_string()))
    }

    fn kind(&self) -> Answer<Arc<dyn Kind>> {
        self.run.registry.kind(self.urn.type_token()).map_err(|error| self.status(error))
    }

    pub(crate) async fn report(&self, mut problems: Problems, inputs: &Properties) -> Vec<rpc::CheckFailure> {
        std::mem::take(&mut problems.warnings)
            .iter()
            .for_each(|(path, reason)| self.warn(&format!("{path}: {reason}")));
        self.flush().await;
        failures(problems, inputs, |reason| self.redact(reason))
    }

    /// Outputs are as secret as the `inputs` that they came from.
    fn protect(&self, kind: &dyn Kind, inputs: &Properties, outputs: Object) -> Properties {
        let mut outputs = Secrets::of([inputs]).with_texts(&self.run.tag_secrets).protect(outputs);
        mark_declared(&kind.descriptor().outputs, &mut outputs);
        outputs
    }

    fn failure(&self, failure: Failure, inputs: &Properties) -> Status {
        let Some((id, outputs)) = failure.partial else { return self.status(failure.error) };
        self.run.guard.note_half_made(&self.urn);
        partial_failure(id, inputs, &self.secrets.protect(outputs), self.redact(&failure.error.to_string()))
    }
}

impl Run {
    pub(crate) async fn check(self: Arc<Self>, call: rpc::CheckRequest) -> Answer<rpc::CheckResponse> {
        let (olds, mut news) = (Properties::decode(call.olds), Properties::admit(call.news)?);
        let request = Request::new(self, call.urn, 0.0, [&news]);
        let kind = request.kind()?;
        request.run.guard.note_check(&request.urn);
        let naming = Naming { name: request.urn.name(), seed: &call.random_seed, options: call.autonaming.as_ref() };
        let mut problems = kind.check(&request, &naming, &olds.values, &mut news).await;
        if problems.is_empty() {
            request.declare_group(&news.values, &mut problems);
        }
        let mut inputs = request.secrets.protect(news.values);
        mark_declared(kind.inputs(), &mut inputs);
        Ok(rpc::CheckResponse { inputs: Some(inputs.encode()), failures: request.report(problems, &inputs).await })
    }

    pub(crate) async fn diff(self: Arc<Self>, call: rpc::DiffRequest) -> Answer<rpc::DiffResponse> {
        let (olds, mut news) = (Properties::decode(call.olds), Properties::decode(call.news));
        let request = Request::new(self, call.urn, 0.0, [&olds, &news]);
        let kind = request.kind()?;
        let newly_secret: Vec<_> = secrecy_changes(&olds, &news).collect();
        let old = Stored { id: call.id, inputs: Properties::decode(call.old_inputs).values, outputs: olds.values };
        kind.ignore_changes(&call.ignore_changes, &old, &mut news.values);
        let follows_check = request.run.guard.take_check(&request.urn);
        let mut diff = kind.diff(&request, &old, &news.values, follows_check).map_err(|error| request.status(error))?;
        if !request.run.guard.is_importing(&request.urn) {
            diff.changes.extend(newly_secret.into_iter().chain(concurrency_change(&old.outputs, &news.values)));
        }
        Ok(diff.into())
    }

    pub(crate) async fn create(self: Arc<Self>, call: rpc::CreateRequest) -> Answer<rpc::CreateResponse> {
        let inputs = Properties::decode(call.properties);
        let request = Request::new(self, call.urn, call.timeout, [&inputs]);
        let kind = request.kind()?;
        let outcome = match call.preview {
            true => Ok(kind.preview(None, &inputs.values)),
            false => kind.create(&request, &inputs.values).await,
        };
        request.flush().await;
        let (id, outputs) = outcome.map_err(|failure| request.failure(failure, &inputs))?;
        Ok(rpc::CreateResponse {
            id,
            properties: Some(request.protect(&*kind, &inputs, outputs).encode()),
            ..Default::default()
        })
    }

    pub(crate) async fn read(self: Arc<Self>, call: rpc::ReadRequest) -> Answer<rpc::ReadResponse> {
        let (inputs, outputs) = (Properties::decode(call.inputs), Properties::decode(call.properties));
        let request = Request::new(self, call.urn, call.timeout, [&inputs, &outputs]);
        let kind = request.kind()?;
        let outcome =
            kind.read(&request, Stored { id: call.id, inputs: inputs.values.clone(), outputs: outputs.values }).await;
        request.flush().await;
        let Some(found) = outcome.map_err(|error| request.status(error))? else {
            return Ok(rpc::ReadResponse::default());
        };
        let (mut inputs, mut outputs) =
            (request.protect(&*kind, &inputs, found.inputs), request.secrets.protect(found.outputs));
        mark_declared(kind.inputs(), &mut inputs);
        mark_declared(&kind.descriptor().inputs.and(&kind.descriptor().outputs), &mut outputs);
        Ok(rpc::ReadResponse {
            id: found.id,
            inputs: Some(inputs.encode()),
            properties: Some(outputs.encode()),
            ..Default::default()
        })
    }

    pub(crate) async fn update(self: Arc<Self>, call: rpc::UpdateRequest) -> Answer<rpc::UpdateResponse> {
        let (olds, mut news) = (Properties::decode(call.olds), Properties::decode(call.news));
        let request = Request::new(self, call.urn, call.timeout, [&olds, &news]);
        let kind = request.kind()?;
        let old = Stored { id: call.id, inputs: Properties::decode(call.old_inputs).values, outputs: olds.values };
        kind.ignore_changes(&call.ignore_changes, &old, &mut news.values);
        let outcome = match call.preview {
            true => Ok(kind.preview(Some(&old), &news.values).1),
            false => kind.update(&request, &old, &news.values).await,
        };
        request.flush().await;
        let outputs = outcome.map_err(|failure| request.failure(failure, &news))?;
        Ok(rpc::UpdateResponse {
            properties: Some(request.protect(&*kind, &news, outputs).encode()),
            ..Default::default()
        })
    }

    pub(crate) async fn delete(self: Arc<Self>, call: rpc::DeleteRequest) -> Answer<()> {
        let outputs = Properties::decode(call.properties);
        let request = Request::new(self, call.urn, call.timeout, [&outputs]);
        let stored =
            Stored { id: call.id, inputs: Properties::decode(call.old_inputs).values, outputs: outputs.values };
        let outcome = request.kind()?.delete(&request, &stored).await;
        request.flush().await;
        outcome.map_err(|error| request.status(error))
    }

    pub(crate) async fn invoke(self: Arc<Self>, call: rpc::InvokeRequest) -> Answer<rpc::InvokeResponse> {
        let mut arguments = Properties::admit(call.args)?;
        let request = Request::new(self, String::new(), 0.0, [&arguments]);
        let function = request.run.registry.function_type(&call.tok).map_err(|error| request.status(error))?;
        let failures = request.report(function.check(&mut arguments.values), &arguments).await;
        if !failures.is_empty() {
            return Ok(rpc::InvokeResponse { r#return: None, failures });
        }
        let result = function.invoke(&request, &arguments.values).await.map_err(|error| request.status(error))?;
        Ok(rpc::InvokeResponse { r#return: Some(request.secrets.protect(result).encode()), failures })
    }
}
