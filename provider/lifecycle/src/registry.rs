//! The provider's types by token. A type's shape is built when it is first used.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, LazyLock};

use crate::catalog::Cataloged;
use crate::component::{Component, ComponentType};
use crate::fan_out::{FanOut, FanOutKind};
use crate::function::FunctionType;
use crate::gate::{self, GateKind, InstanceCheck};
use crate::kind::Kind;
use crate::resource::Typed;
use crate::session::{self, SessionKind};
use crate::shape::{Record, closest};
use crate::single::Single;
use crate::{Catalog, Descriptor, Error, Function, Handler, Resource, Result};

pub struct Registry {
    kinds: BTreeMap<&'static str, LazyLock<Arc<dyn Kind>>>,
    parts: BTreeMap<&'static str, LazyLock<Arc<dyn Handler>>>,
    functions: BTreeMap<&'static str, LazyLock<Arc<FunctionType>>>,
    components: BTreeMap<&'static str, LazyLock<Arc<dyn ComponentType>>>,
    pub(crate) instance_check: Option<InstanceCheck>,
    pub(crate) cataloged: Cataloged,
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self {
            kinds: BTreeMap::new(),
            parts: BTreeMap::new(),
            functions: BTreeMap::new(),
            components: BTreeMap::new(),
            instance_check: None,
            cataloged: Cataloged::default(),
        };
        registry.kinds.insert(session::TOKEN, LazyLock::new(|| Arc::new(SessionKind::new())));
        registry.kinds.insert(gate::TOKEN, LazyLock::new(|| Arc::new(GateKind::new())));
        registry
    }
}

impl Registry {
    pub fn resource<R: Resource>(&mut self) -> &mut Self {
        self.kinds.insert(R::TOKEN, LazyLock::new(|| Arc::new(Single::new(Arc::new(Typed::<R>::new())))));
        self
    }

    /// For a type whose inputs no Rust type can hold.
    pub fn untyped<H: Handler + Default + 'static>(&mut self, token: &'static str) -> &mut Self {
        self.kinds.insert(token, LazyLock::new(|| Arc::new(Single::new(Arc::new(H::default())))));
        self
    }

    pub fn catalog(&mut self, catalog: impl Catalog + 'static) -> &mut Self {
        self.cataloged.catalog = Some(Box::new(catalog));
        self
    }

    pub fn fan_out<F: FanOut>(&mut self) -> &mut Self {
        self.kinds.insert(F::TOKEN, LazyLock::new(|| Arc::new(FanOutKind::<F>::new())));
        self
    }

    /// A type that only fan-outs use. Programs cannot name it, and the schema leaves it out.
    pub fn part<R: Resource>(&mut self) -> &mut Self {
        self.parts.insert(R::TOKEN, LazyLock::new(|| Arc::new(Typed::<R>::new())));
        self
    }

    pub fn function<F: Function>(&mut self) -> &mut Self {
        self.functions.insert(F::TOKEN, LazyLock::new(|| Arc::new(FunctionType::of::<F>())));
        self
    }

    pub fn component<C: Component>(&mut self) -> &mut Self {
        self.components.insert(C::TOKEN, LazyLock::new(|| Arc::new(PhantomData::<C>)));
        self
    }

    pub fn instance_check(&mut self, check: InstanceCheck) -> &mut Self {
        self.instance_check = Some(check);
        self
    }

    /// A registered resource's inputs, without those that every resource has.
    pub fn own_inputs(&self, token: &str) -> Record {
        self.kinds[token].descriptor().inputs.clone()
    }

    /// The code of a registered type that is one AWS object.
    pub fn registered_handler(&self, token: &str) -> Option<Arc<dyn Handler>> {
        self.kinds.get(token)?.handler()
    }

    pub(crate) fn component_type(&self, token: &str) -> Result<Arc<dyn ComponentType>> {
        find(&self.components, token)
    }

    pub(crate) fn components(&self) -> impl Iterator<Item = Descriptor> {
        self.components.values().map(|component| component.descriptor(self))
    }

    pub(crate) fn kind(&self, token: &str) -> Result<Arc<dyn Kind>> {
        let registered = self.kinds.get(token).map(|kind| Arc::clone(kind));
        registered.or_else(|| self.cataloged.kind(token)).ok_or_else(|| {
            let known: Vec<_> =
                self.kinds.keys().map(|token| token.to_string()).chain(self.cataloged.tokens()).collect();
            lacking(token, known.iter().map(String::as_str))
        })
    }

    pub(crate) fn handler(&self, token: &str) -> Result<Arc<dyn Handler>> {
        if let Some(part) = self.parts.get(token) {
            return Ok(Arc::clone(part));
        }
        self.kind(token)?.handler().ok_or_else(|| Error::refused(format!("{token} is not a single object")))
    }

    pub(crate) fn function_type(&self, token: &str) -> Result<Arc<FunctionType>> {
        find(&self.functions, token)
    }

    pub(crate) fn tokens(&self) -> impl Iterator<Item = &str> {
        self.kinds.keys().chain(self.functions.keys()).copied()
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = &dyn Kind> {
        self.kinds.values().map(|kind| &***kind)
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = &FunctionType> {
        self.functions.values().map(|function| &***function)
    }
}

fn find<T: Clone>(entries: &BTreeMap<&'static str, LazyLock<T>>, token: &str) -> Result<T> {
    entries.get(token).map(|entry| T::clone(entry)).ok_or_else(|| lacking(token, entries.keys().copied()))
}

fn lacking<'a>(token: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let hint = closest(token, known).map(|known| format!("; did you mean {known}?")).unwrap_or_default();
    Error::refused(format!("this build of awsmux {} has no {token}{hint}", crate::VERSION))
}
