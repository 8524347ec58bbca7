//! Cuts a daemon's OpenAPI document into one shape file per API version.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

const OLDEST_VERSION: u32 = 37;

/// The keywords that make up a shape. All others, prose above all, are left out.
const KEYWORDS: &[&str] = &[
    "$ref",
    "deprecated",
    "enum",
    "format",
    "in",
    "items",
    "name",
    "parameters",
    "requestBody",
    "required",
    "schema",
    "type",
];

#[derive(Debug, clap::Args)]
pub struct Spec {
    /// A saved `/openapi` reply, or the URL of a slurmrestd (which needs SLURM_JWT and curl)
    #[arg(required = true, value_name = "FILE|URL")]
    sources: Vec<String>,
}

impl Spec {
    /// Writes each version that the sources serve, unless its file is fuller already.
    pub fn run(self) -> Result<()> {
        let mut shapes = read_shapes()?;
        for source in &self.sources {
            let found = read(source).and_then(|document| split(&document));
            for (version, shape) in found.with_context(|| format!("cannot use {source}"))? {
                if shapes.get(&version).map(fullness) >= Some(fullness(&shape)) {
                    println!("v0.0.{version}: kept, as {source} has no more");
                    continue;
                }
                fs::create_dir_all(directory())?;
                let file = directory().join(format!("v0.0.{version}.json"));
                fs::write(file, format!("{shape:#}\n"))?;
                println!("v0.0.{version}: written from {source}");
                shapes.insert(version, shape);
            }
        }
        Ok(())
    }
}

/// The committed shapes, by the last part of their version.
pub fn read_shapes() -> Result<BTreeMap<u32, Value>> {
    let mut shapes = BTreeMap::new();
    for entry in fs::read_dir(directory()).into_iter().flatten() {
        let path = entry?.path();
        if let Some(version) = path.file_stem().and_then(|stem| version(stem.to_str()?)) {
            let shape = serde_json::from_slice(&fs::read(&path)?)
                .with_context(|| format!("{} is not JSON", path.display()))?;
            shapes.insert(version, shape);
        }
    }
    Ok(shapes)
}

/// The members of a JSON object. Anything else has none.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn directory() -> PathBuf {
    crate::root().join("openapi")
}

fn version(text: &str) -> Option<u32> {
    text.strip_prefix("v0.0.")?.parse().ok()
}

fn read(source: &str) -> Result<Value> {
    let bytes = if source.starts_with("http://") || source.starts_with("https://") {
        download(source)?
    } else {
        fs::read(source)?
    };
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(json).context("expected the reply to GET /openapi, as JSON in UTF-8")
}

fn download(url: &str) -> Result<Vec<u8>> {
    let token = env::var("SLURM_JWT").context("set SLURM_JWT; `scontrol token` prints one")?;
    let user = env::var("SLURM_USER_NAME").or_else(|_| env::var("USER"));
    let user = user.context("set SLURM_USER_NAME to the token's user")?;
    // The headers go through standard input, since anyone can read a command line.
    let mut curl = Command::new("curl")
        .args("-q --fail --silent --show-error --max-time 60 --header @-".split(' '))
        .args(["--noproxy", "*"])
        .arg(format!("{}/openapi", url.trim_end_matches('/')))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run curl")?;
    let headers = format!("X-SLURM-USER-NAME: {user}\nX-SLURM-USER-TOKEN: {token}\n");
    let stdin = curl.stdin.as_mut().context("curl takes no input")?;
    stdin.write_all(headers.as_bytes())?;
    let output = curl.wait_with_output()?;
    ensure!(output.status.success(), "curl could not fetch /openapi");
    Ok(output.stdout)
}

fn split(document: &Value) -> Result<BTreeMap<u32, Value>> {
    let mut routes = BTreeMap::<u32, Map<String, Value>>::new();
    for (path, methods) in members(&document["paths"]) {
        let version = path.split('/').nth(2).and_then(version);
        if let Some(version) = version.filter(|version| *version >= OLDEST_VERSION) {
            let path = path.trim_end_matches('/').to_owned();
            let paths = routes.entry(version).or_default();
            // v0.0.38 has a stray schema among its methods.
            let operations = members(methods).filter(|(_, item)| item["responses"].is_object());
            let operations = operations.map(|(method, item)| (method.clone(), strip(item)));
            paths.insert(path, operations.collect());
        }
    }
    ensure!(
        !routes.is_empty(),
        "it has no route of v0.0.{OLDEST_VERSION} or later"
    );
    routes
        .into_iter()
        .map(|(version, paths)| {
            let paths = Value::Object(paths);
            let shape = json!({
                "openapi": document["openapi"],
                "info": {"version": format!("v0.0.{version}")},
                "components": {"schemas": schemas_used_by(&paths, document)?},
                "paths": paths,
            });
            Ok((version, shape))
        })
        .collect()
}

fn schemas_used_by(paths: &Value, document: &Value) -> Result<Map<String, Value>> {
    let mut schemas = Map::new();
    let mut wanted = BTreeSet::new();
    collect_references(paths, &mut wanted);
    while let Some(name) = wanted.pop_first() {
        if !schemas.contains_key(&name) {
            let schema = document["components"]["schemas"].get(&name);
            let schema = strip(schema.with_context(|| format!("schema {name} is missing"))?);
            collect_references(&schema, &mut wanted);
            schemas.insert(name, schema);
        }
    }
    Ok(schemas)
}

fn collect_references(value: &Value, names: &mut BTreeSet<String>) {
    let reference = value["$ref"].as_str().and_then(|to| to.rsplit('/').next());
    names.extend(reference.map(str::to_owned));
    let items = value.as_array().into_iter().flatten();
    for child in members(value).map(|(_, child)| child).chain(items) {
        collect_references(child, names);
    }
}

fn strip(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(strip).collect(),
        Value::Object(object) => object
            .iter()
            .filter_map(|(key, value)| {
                let value = match key.as_str() {
                    // The keys of these are names, and a field may well be called `description`.
                    "properties" | "responses" => strip_each(value),
                    "content" => json!({"application/json": strip(value.get("application/json")?)}),
                    key if KEYWORDS.contains(&key) => strip(value),
                    _ => return None,
                };
                Some((key.clone(), value))
            })
            .collect(),
        _ => value.clone(),
    }
}

fn strip_each(object: &Value) -> Value {
    members(object)
        .map(|(name, value)| (name.clone(), strip(value)))
        .collect()
}

/// Operations count most, then the size of their description.
fn fullness(shape: &Value) -> (usize, usize) {
    let operations = members(&shape["paths"]).flat_map(|(_, methods)| members(methods));
    (operations.count(), shape.to_string().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_has_one_version_and_no_prose() {
        let reply = json!({"schema": {"$ref": "#/components/schemas/qos"}});
        let get = json!({"get": {"summary": "prose", "responses": {"200": {
            "description": "prose",
            "content": {"application/json": reply, "application/yaml": reply},
        }}}});
        let description = json!({"type": "string", "description": "prose"});
        let document = json!({
            "paths": {"/slurmdb/v0.0.42/qos/": get, "/slurm/v0.0.36/ping": get, "/openapi": get},
            "components": {"schemas": {
                "qos": {"description": "prose", "properties": {"description": description}},
                "unused": {"type": "string"},
            }},
        });
        let shapes = split(&document).unwrap();
        assert_eq!(shapes.keys().collect::<Vec<_>>(), [&42]);
        assert_eq!(
            shapes[&42]["paths"]["/slurmdb/v0.0.42/qos"]["get"],
            json!({"responses": {"200": {"content": {"application/json": reply}}}})
        );
        assert_eq!(
            shapes[&42]["components"]["schemas"],
            json!({"qos": {"properties": {"description": {"type": "string"}}}})
        );
    }

    #[test]
    fn another_document_is_refused() {
        let error = split(&json!({"jobs": []})).unwrap_err();
        assert!(error.to_string().contains("no route"), "{error}");
    }
}
