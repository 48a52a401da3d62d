//! Functions: look-ups that take `session` and `region` as resources do.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use awsmux_protocol::{Object, has_unknown};
use futures::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::check::check_shape;
use crate::place::{PlaceInputs, REGION, SESSION, text};
use crate::request::Request;
use crate::resource::{decode, encode};
use crate::shape::Record;
use crate::work::Action;
use crate::{Cx, Descriptor, Problems, Result, Traits};

/// One function. The implementing struct is its arguments.
pub trait Function: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const TOKEN: &'static str;
    const TRAITS: Traits = Traits::REGIONAL;
    type Output: Serialize + JsonSchema;

    fn invoke(&self, cx: &Cx) -> impl Future<Output = Result<Self::Output>> + Send;
}

#[async_trait]
trait Invoker: Send + Sync {
    async fn invoke(&self, cx: &Cx, shape: &Record, arguments: &Object) -> Result<Object>;
}

#[async_trait]
impl<F: Function> Invoker for PhantomData<F> {
    async fn invoke(&self, cx: &Cx, shape: &Record, arguments: &Object) -> Result<Object> {
        Ok(encode(&decode::<F>(shape, arguments)?.invoke(cx).await?))
    }
}

pub(crate) struct FunctionType {
    /// Its inputs include `session` and `region`.
    pub descriptor: Descriptor,
    invoker: Box<dyn Invoker>,
}

impl FunctionType {
    pub(crate) fn of<F: Function>() -> Self {
        let (inputs, outputs) = (Record::of::<F>().and(&Record::of::<PlaceInputs>()), Record::of::<F::Output>());
        Self {
            descriptor: Descriptor { token: F::TOKEN.into(), inputs, outputs, traits: F::TRAITS },
            invoker: Box::new(PhantomData::<F>),
        }
    }

    pub(crate) fn check(&self, arguments: &mut Object) -> Problems {
        check_shape(&self.descriptor, &self.descriptor.inputs, arguments)
    }

    /// An empty result is how a preview says "unknown".
    pub(crate) async fn invoke(&self, request: &Arc<Request>, arguments: &Object) -> Result<Object> {
        if arguments.values().any(has_unknown) {
            return Ok(Object::new());
        }
        let (session, region) = (text(arguments, SESSION), text(arguments, REGION));
        let mut place = request.run.locate_or_fail(session, region, !self.descriptor.traits.global).await?;
        if place.region.is_empty() {
            place.region = region.unwrap_or(request.run.sessions.sts_region(place.handle.partition)).to_owned();
        }
        let job = request.job(Action::Invoke, &self.descriptor);
        let result = job.finish_in(&place, |cx| {
            async move { self.invoker.invoke(&cx, &self.descriptor.inputs, arguments).await }.boxed()
        });
        result.await.map_err(|setback| setback.error)
    }
}
