//! Every operation, in a form that a face can list and call by name.

use std::pin::Pin;
use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use super::arguments::{Arguments, Parameters};
use super::{Access, Caller, Operation};
use crate::error::{Error, Result};

pub(crate) static OPERATIONS: LazyLock<Vec<Descriptor>> = LazyLock::new(crate::operations::all);

type Performing<'a> = Pin<Box<dyn Future<Output = Result<Performed>> + Send + 'a>>;

pub(crate) struct Descriptor {
    pub(crate) name: &'static str,
    pub(crate) description: String,
    pub(crate) access: Access,
    pub(crate) takes_project: bool,
    pub(crate) parameters: Parameters,
    pub(crate) output_schema: Map<String, Value>,
    pub(crate) perform: for<'a> fn(Caller<'a>, Arguments) -> Performing<'a>,
}

#[derive(Debug)]
pub(crate) struct Performed {
    pub(crate) output: Value,
    pub(crate) summary: String,
}

impl Descriptor {
    pub(crate) fn of<O: Operation>() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
        let object = |schema: schemars::Schema| {
            let mut object = schema.as_object().cloned().unwrap_or_default();
            object.shift_remove("title");
            object
        };
        let mut input = object(settings.clone().into_generator().into_root_schema_for::<O>());
        let description = input.shift_remove("description");
        Self {
            name: O::NAME,
            description: description
                .as_ref()
                .and_then(Value::as_str)
                .unwrap_or_default()
                .replace('\n', " "),
            access: O::ACCESS,
            takes_project: O::REFUSES_PROJECT.is_none(),
            parameters: Parameters::new(input, O::REFUSES_PROJECT),
            output_schema: object(
                settings.for_serialize().into_generator().into_root_schema_for::<O::Output>(),
            ),
            perform: |caller, arguments| {
                Box::pin(async move {
                    let output = caller.perform::<O>(arguments).await?;
                    Ok(Performed {
                        summary: O::summary(&output),
                        output: serde_json::to_value(output).map_err(Error::internal)?,
                    })
                })
            },
        }
    }
}

pub(crate) fn find(name: &str) -> Result<&'static Descriptor> {
    OPERATIONS
        .iter()
        .find(|operation| operation.name == name)
        .ok_or_else(|| Error::NotFound("no such operation".to_owned()))
}
