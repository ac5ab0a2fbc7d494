//! Every operation, in a form that an interface can list and call by name.

use std::io;
use std::pin::Pin;
use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde::Serialize;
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
    pub(crate) is_large: bool,
    pub(crate) parameters: Parameters,
    pub(crate) output_schema: Map<String, Value>,
    run: for<'a> fn(Caller<'a>, &'static Descriptor, Arguments) -> Performing<'a>,
}

/// Any operation's output.
pub(crate) trait Output: Send + Sync {
    fn to_value(&self) -> Value;
    fn write_json(&self, out: &mut dyn io::Write) -> io::Result<()>;
}

impl<T: Serialize + Send + Sync> Output for T {
    fn to_value(&self) -> Value {
        serde_json::json!(self)
    }

    fn write_json(&self, out: &mut dyn io::Write) -> io::Result<()> {
        Ok(serde_json::to_writer(out, self)?)
    }
}

pub(crate) struct Performed {
    pub(crate) output: Box<dyn Output>,
    pub(crate) summary: String,
}

/// Some MCP clients do not follow references.
pub(crate) fn schema_settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    })
}

impl Descriptor {
    pub(crate) async fn perform(
        &'static self,
        caller: Caller<'_>,
        arguments: Arguments,
    ) -> Result<Performed> {
        (self.run)(caller, self, arguments).await
    }

    /// The same operation under another name.
    pub(crate) fn renamed(self, name: String, description: String) -> Self {
        Self { name: name.leak(), description, ..self }
    }

    pub(crate) fn of<O: Operation>() -> Self {
        let settings = schema_settings();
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
            is_large: O::IS_LARGE,
            takes_project: O::REFUSES_PROJECT.is_none(),
            parameters: Parameters::new(input, O::REFUSES_PROJECT),
            output_schema: object(
                settings.for_serialize().into_generator().into_root_schema_for::<O::Output>(),
            ),
            run: |caller, descriptor, arguments| {
                Box::pin(async move {
                    let output = caller.perform_as::<O>(descriptor, arguments).await?;
                    Ok(Performed { summary: O::summary(&output), output: Box::new(output) })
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
