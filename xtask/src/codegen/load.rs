//! Reads a shape file into an [`Api`], without correcting it.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::api::{Api, Fields, Operation, Shape};
use super::names;
use crate::spec::members;

/// Slurm's schemas nest about half as deep, so only a cycle gets here.
const MAX_DEPTH: usize = 48;

pub fn api(version: u32, document: &Value) -> Result<Api> {
    let schemas = Schemas(&document["components"]["schemas"]);
    let mut operations = Vec::new();
    for (path, methods) in members(&document["paths"]) {
        for (method, operation) in members(methods) {
            let operation = schemas.operation(method, path, operation);
            operations.push(operation.with_context(|| format!("in {method} {path}"))?);
        }
    }
    names::name_operations(&mut operations);
    Ok(Api {
        version,
        operations,
    })
}

struct Schemas<'a>(&'a Value);

impl Schemas<'_> {
    fn operation(&self, method: &str, path: &str, operation: &Value) -> Result<Operation> {
        ensure!(
            matches!(method, "get" | "post" | "delete"),
            "unknown method"
        );
        let ["", family, _, route] = path.splitn(4, '/').collect::<Vec<_>>()[..] else {
            bail!("expected /FAMILY/VERSION/ROUTE");
        };
        let mut query = Fields::new();
        for parameter in operation["parameters"].as_array().into_iter().flatten() {
            let name = parameter["name"].as_str().context("nameless parameter")?;
            match parameter["in"].as_str() {
                Some("path") => {}
                Some("query") => {
                    query.insert(name.to_owned(), self.shape(&parameter["schema"], 0)?);
                }
                _ => bail!("parameter {name} is in neither the path nor the query"),
            }
        }
        let reply = self.content(&operation["responses"]["200"])?;
        Ok(Operation {
            name: String::new(),
            method: method.to_owned(),
            family: family.to_owned(),
            route: route.to_owned(),
            query,
            repeats_keys: false,
            body: self.content(&operation["requestBody"])?,
            reply: reply.unwrap_or(Shape::Record(None, Fields::new())),
        })
    }

    fn content(&self, message: &Value) -> Result<Option<Shape>> {
        let schema = message["content"]["application/json"].get("schema");
        schema.map(|schema| self.shape(schema, 0)).transpose()
    }

    fn shape(&self, schema: &Value, depth: usize) -> Result<Shape> {
        ensure!(depth < MAX_DEPTH, "the schema contains itself");
        if let Some(reference) = schema["$ref"].as_str() {
            return self.component(reference, depth + 1);
        }
        if let Some(values) = schema.get("enum") {
            let values = serde_json::from_value(values.clone());
            return Ok(Shape::Enum(
                None,
                values.context("expected an enum of strings")?,
            ));
        }
        Ok(match schema["type"].as_str() {
            Some("boolean") => Shape::Bool,
            Some("integer") if schema["format"] == "int32" => Shape::Int32,
            Some("integer") => Shape::Integer,
            Some("number") => Shape::Float,
            Some("string") => Shape::Text,
            Some("array") => Shape::list(self.shape(&schema["items"], depth + 1)?),
            Some("object") | None => self.object(schema, depth + 1)?,
            Some(other) => bail!("unknown type {other}"),
        })
    }

    fn component(&self, reference: &str, depth: usize) -> Result<Shape> {
        let name = reference.trim_start_matches("#/components/schemas/");
        let schema = self.0.get(name);
        let schema = schema.with_context(|| format!("schema {name} is missing"))?;
        let mut shape = self
            .shape(schema, depth)
            .with_context(|| format!("in schema {name}"))?;
        if shape.item().name().is_none() {
            shape.set_name(&names::of_schema(name));
        }
        Ok(shape)
    }

    fn object(&self, schema: &Value, depth: usize) -> Result<Shape> {
        let mut fields = Fields::new();
        for (key, field) in members(&schema["properties"]) {
            let shape = self.shape(field, depth);
            fields.insert(
                key.clone(),
                shape.with_context(|| format!("in field {key}"))?,
            );
        }
        Ok(match fields.get("number") {
            Some(number) if fields.keys().eq(["infinite", "number", "set"]) => {
                Shape::Number(Box::new(number.clone()))
            }
            _ if fields.is_empty() => Shape::Any,
            _ => Shape::Record(None, fields),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn error_for(schema: Value) -> String {
        let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/a"}}});
        let document = json!({
            "paths": {"/slurm/v0.0.46/x": {"get": {"responses": {"200": {"content": content}}}}},
            "components": {"schemas": {"a": schema}},
        });
        format!("{:#}", api(46, &document).unwrap_err())
    }

    #[test]
    fn unfamiliar_input_is_reported_with_its_place() {
        assert_eq!(
            error_for(json!({"properties": {"b": {"type": "tuple"}}})),
            "in get /slurm/v0.0.46/x: in schema a: in field b: unknown type tuple"
        );
        let cycle = error_for(json!({"$ref": "#/components/schemas/a"}));
        assert!(cycle.ends_with("the schema contains itself"), "{cycle}");
    }
}
