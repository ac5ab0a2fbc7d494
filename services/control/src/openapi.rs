//! The OpenAPI document, made from the operations' own schemas.

use serde_json::{Map, Value, json};
use url::Url;

use crate::link;
use crate::operation::{Descriptor, Effect, OPERATIONS};

pub(crate) fn document(public_url: &Url) -> Value {
    let paths: Map<String, Value> = OPERATIONS
        .iter()
        .map(|operation| (format!("/api/v1/{}", operation.name), path(operation)))
        .collect();
    let outputs = OPERATIONS
        .iter()
        .map(|operation| (operation.name.to_owned(), json!(operation.output_schema)));
    let mut schemas: Map<String, Value> = outputs.collect();
    let fields = json!({"message": {"type": "string"}, "argument": {"type": ["string", "null"]}});
    schemas.insert(
        "error".to_owned(),
        json!({"type": "object", "properties": {"error": {"type": "object", "properties": fields}}}),
    );
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Proxium", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": link(public_url, "")}],
        "security": [{"admin_token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"admin_token": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
            "schemas": schemas,
        },
    })
}

/// Every operation takes POST with a JSON body. One that only reads also takes GET with a query.
fn path(operation: &Descriptor) -> Value {
    let answer = |description: &str, schema: &str| json!({"description": description, "content": {"application/json": {"schema": {"$ref": format!("#/components/schemas/{schema}")}}}});
    let method = |id: String| {
        json!({
            "operationId": id,
            "description": operation.description,
            "x-least-role": operation.access.role,
            "responses": {
                "200": answer("Done.", operation.name),
                "400": answer("A bad argument. Nothing was changed.", "error"),
                "401": answer("The token is missing, expired or revoked.", "error"),
                "403": answer("The token may not do this.", "error"),
                "404": answer("No such object in this organisation.", "error"),
            },
        })
    };
    let mut post = method(operation.name.to_owned());
    post["requestBody"] =
        json!({"content": {"application/json": {"schema": operation.parameters.schema}}});
    if operation.access.effect != Effect::Read {
        return json!({"post": post});
    }
    let parameter = |(name, schema): (&String, &Value)| json!({"name": name, "in": "query", "required": operation.parameters.required().any(|required| required == name), "schema": schema});
    let mut get = method(format!("{}_by_query", operation.name));
    get["parameters"] = operation.parameters.properties().map(parameter).collect();
    json!({"get": get, "post": post})
}
