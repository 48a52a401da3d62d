//! Components: resources that the provider builds out of others, so that every language shares them.

mod scope;

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use awsmux_protocol::{Object, Properties, rpc, unknown};
use schemars::JsonSchema;
pub use scope::{Child, Registered, Scope};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tonic::Status;

use crate::check::check_shape;
use crate::request::Request;
use crate::resource::{decode, encode};
use crate::run::Run;
use crate::shape::Record;
use crate::{Descriptor, Error, Problems, Registry, Result, Traits};

/// One component. The implementing struct is its inputs, in which a preview's unknown strings stay as they are.
pub trait Component: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const TOKEN: &'static str;
    type Outputs: Serialize + JsonSchema;

    /// Gives shapes to the inputs that are passed on to children as plain JSON.
    fn refine(_inputs: &mut Record, _registry: &Registry) {}

    fn validate(&self, _problems: &mut Problems) {}

    /// Registers the children. `None` says that a preview cannot know which there will be.
    ///
    /// The engine deletes children that are not registered, unless this fails. So it must fail if it leaves any out.
    fn construct(&self, scope: &Scope) -> impl Future<Output = Result<Option<Self::Outputs>>> + Send;
}

#[async_trait]
pub(crate) trait ComponentType: Send + Sync {
    fn descriptor(&self, registry: &Registry) -> Descriptor;
    fn validate(&self, shape: &Record, inputs: &Object, problems: &mut Problems);
    async fn construct(&self, scope: &Scope, shape: &Record, inputs: &Object) -> Result<Option<Object>>;
}

#[async_trait]
impl<C: Component> ComponentType for PhantomData<C> {
    fn descriptor(&self, registry: &Registry) -> Descriptor {
        let mut inputs = Record::of::<C>();
        C::refine(&mut inputs, registry);
        Descriptor { token: C::TOKEN.into(), inputs, outputs: Record::of::<C::Outputs>(), traits: Traits::REGIONAL }
    }

    fn validate(&self, shape: &Record, inputs: &Object, problems: &mut Problems) {
        if let Ok(component) = decode::<C>(shape, inputs) {
            component.validate(problems);
        }
    }

    async fn construct(&self, scope: &Scope, shape: &Record, inputs: &Object) -> Result<Option<Object>> {
        match decode::<C>(shape, inputs) {
            Ok(component) => Ok(component.construct(scope).await?.as_ref().map(encode)),
            Err(_) if scope.is_preview() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Run {
    pub(crate) async fn construct(
        self: Arc<Self>,
        mut call: rpc::ConstructRequest,
    ) -> Result<rpc::ConstructResponse, Status> {
        let mut inputs = Properties::admit(call.inputs.take())?;
        let request = Request::new(self, String::new(), 0.0, [&inputs]);
        let component = request.run.registry.component_type(&call.r#type).map_err(|error| request.status(error))?;
        let descriptor = component.descriptor(&request.run.registry);
        let name = format!("{} {:?}", descriptor.name(), call.name);
        let failed = |error: Error| request.status(Error::refused(format!("{name}: {error}")));

        let mut problems = check_shape(&descriptor, &descriptor.inputs, &mut inputs.values);
        if problems.is_empty() {
            let mut found = Problems::default();
            component.validate(&descriptor.inputs, &inputs.values, &mut found);
            problems.extend_known(found, &inputs.values);
        }
        if !problems.is_empty() {
            return Err(failed(Error::refused(problems.lines().join("\n"))));
        }

        let scope = Scope::open(request.clone(), call, &inputs).await.map_err(failed)?;
        let outcome = component.construct(&scope, &descriptor.inputs, &inputs.values).await;
        let outputs = outcome.map_err(failed)?.unwrap_or_else(|| {
            scope.warn(
                "its inputs are not known yet, so this preview leaves its resources out, and may show them as deleted",
            );
            descriptor.outputs.fields.iter().map(|field| (field.name.clone(), unknown())).collect()
        });
        scope.close(outputs).await.map_err(failed)
    }
}
