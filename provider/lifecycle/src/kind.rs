//! What the three kinds of resource (single, fan-out and Session) each do with the engine's requests.

use std::sync::Arc;

use async_trait::async_trait;
use awsmux_protocol::{Object, Properties};

use crate::autoname::Naming;
use crate::request::Request;
use crate::shape::{Change, Record};
use crate::{Descriptor, Error, Handler, Problems, Result};

pub(crate) struct Stored {
    pub id: String,
    pub inputs: Object,
    pub outputs: Object,
}

pub(crate) struct Failure {
    pub error: Error,
    /// The id and outputs of what exists in spite of the error.
    pub partial: Option<(String, Object)>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, partial: None }
    }
}

#[derive(Default)]
pub(crate) struct Diff {
    pub changes: Vec<Change>,
    pub delete_first: bool,
}

impl Diff {
    pub(crate) fn replaces(&self) -> bool {
        self.changes.iter().any(|change| change.replaces)
    }
}

#[async_trait]
pub(crate) trait Kind: Send + Sync {
    fn descriptor(&self) -> &Descriptor;

    /// The code for the one object, if the kind has such.
    fn handler(&self) -> Option<Arc<dyn Handler>> {
        None
    }

    /// All inputs that users may give.
    fn inputs(&self) -> &Record;

    /// All outputs that the schema shows.
    fn outputs(&self) -> Record;

    /// Validates `news`, and adds names and hidden inputs.
    async fn check(&self, request: &Request, naming: &Naming<'_>, olds: &Object, news: &mut Properties) -> Problems;

    fn ignore_changes(&self, patterns: &[String], old: &Stored, news: &mut Object) {
        crate::ignore::ignore_changes(&self.descriptor().inputs, patterns, &old.outputs, news);
    }

    /// `follows_check` is false for the engine's probes and in a refresh.
    fn diff(&self, request: &Request, old: &Stored, news: &Object, follows_check: bool) -> Result<Diff>;

    /// The id, or an empty string, and the outputs, as far as they are known without a call.
    fn preview(&self, old: Option<&Stored>, news: &Object) -> (String, Object);

    async fn create(&self, request: &Arc<Request>, inputs: &Object) -> Result<(String, Object), Failure>;

    /// Refreshes what is stored or, if that is not our state, looks the id up. `None` means gone.
    async fn read(&self, request: &Arc<Request>, stored: Stored) -> Result<Option<Stored>>;

    async fn update(&self, request: &Arc<Request>, old: &Stored, news: &Object) -> Result<Object, Failure>;

    async fn delete(&self, request: &Arc<Request>, stored: &Stored) -> Result<()>;
}
