//! Types that are too many to register one by one. Their tokens are `awsmux:<prefix>/<service>:<Type>`.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use awsmux_scheduler::locked;

use crate::kind::Kind;
use crate::shape::closest;
use crate::single::Single;
use crate::{Error, Handler, Result};

/// Stands for every service.
pub(crate) const ALL: &str = "all";

/// It is asked only about tokens that no registered type has.
pub trait Catalog: Send + Sync {
    fn tokens(&self) -> Vec<String>;
    fn handler(&self, token: &str) -> Option<Arc<dyn Handler>>;
}

/// A catalog, and those of its types that this process has used.
#[derive(Default)]
pub(crate) struct Cataloged {
    pub catalog: Option<Box<dyn Catalog>>,
    used: Mutex<HashMap<String, Arc<dyn Kind>>>,
}

impl Cataloged {
    pub(crate) fn tokens(&self) -> impl Iterator<Item = String> {
        self.catalog.iter().flat_map(|catalog| catalog.tokens())
    }

    pub(crate) fn kind(&self, token: &str) -> Option<Arc<dyn Kind>> {
        if let Some(kind) = locked(&self.used).get(token) {
            return Some(kind.clone());
        }
        let kind = Arc::new(self.build(token)?);
        Some(locked(&self.used).entry(token.to_owned()).or_insert(kind).clone())
    }

    fn build(&self, token: &str) -> Option<Single> {
        self.catalog.as_ref()?.handler(token).map(Single::new)
    }

    /// The types of these services. Each is built in its turn, and is not kept.
    pub(crate) fn of_services(&self, services: &[&str]) -> Result<impl Iterator<Item = Single>> {
        let wanted: BTreeSet<_> = services.iter().map(|service| service.to_lowercase()).collect();
        let mut tokens: Vec<_> = self.tokens().collect();
        let known: BTreeSet<_> = tokens.iter().map(|token| service_of(token)).chain([ALL]).collect();
        if let Some(unknown) = wanted.iter().find(|service| !known.contains(service.as_str())) {
            let hint = closest(unknown, known.into_iter()).map(|known| format!("; did you mean {known}?"));
            return Err(Error::refused(format!("there is no service {unknown:?}{}", hint.unwrap_or_default())));
        }
        tokens.retain(|token| wanted.contains(ALL) || wanted.contains(service_of(token)));
        Ok(tokens.into_iter().filter_map(|token| self.build(&token)))
    }
}

fn service_of(token: &str) -> &str {
    token.split([':', '/']).nth(2).unwrap_or_default()
}
