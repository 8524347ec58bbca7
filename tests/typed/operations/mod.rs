//! Calls any operation of any version by name, with JSON in and out, so that one test serves all.

// The live suite and the offline tests each use a part.
#![allow(dead_code)]

use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use slurmrest::{Client, Result, model::Timestamp};

pub struct Operation {
    pub api: u8,
    pub name: &'static str,
    pub method: &'static str,
    /// Such as `slurm/job/{}`.
    pub route: &'static str,
    run: for<'a> fn(&'a Client, Arguments) -> LocalBoxFuture<'a, Result<Reply>>,
}

#[derive(Clone, Default)]
pub struct Arguments {
    /// Fills the path.
    pub segment: String,
    /// The query or body in its serde form. Null stands for the default.
    pub input: Value,
    /// For the `_if_changed` methods.
    pub time: Timestamp,
}

#[derive(Debug)]
pub struct Reply {
    pub json: Value,
    pub debug: String,
}

/// The operations of one version. There are none unless its feature is on.
pub fn of(api: u8) -> impl Iterator<Item = &'static Operation> {
    ALL.iter()
        .copied()
        .flatten()
        .filter(move |operation| operation.api == api)
}

pub fn find(api: u8, name: &str) -> Option<&'static Operation> {
    of(api).find(|operation| operation.name == name)
}

/// Calls an operation that this version must have.
pub async fn call(
    client: &Client,
    api: u8,
    name: &str,
    segment: &str,
    input: Value,
) -> Result<Value> {
    let operation = find(api, name).unwrap_or_else(|| panic!("v0.0.{api} has no {name}"));
    let arguments = Arguments {
        segment: segment.into(),
        input,
        ..Arguments::default()
    };
    Ok(operation.call(client, arguments).await?.json)
}

impl Operation {
    pub async fn call(&self, client: &Client, arguments: Arguments) -> Result<Reply> {
        (self.run)(client, arguments).await
    }
}

impl Arguments {
    fn segment(&self) -> &str {
        &self.segment
    }

    /// Leaks, so that the macro can pass all arguments alike.
    fn input<T: DeserializeOwned>(&self) -> &'static T {
        let input = if self.input.is_null() {
            json!({})
        } else {
            self.input.clone()
        };
        Box::leak(serde_json::from_str(&input.to_string()).unwrap())
    }

    fn time(&self) -> Timestamp {
        self.time
    }
}

impl Reply {
    fn new(reply: impl serde::Serialize + std::fmt::Debug) -> Self {
        let json = serde_json::from_slice(&serde_json::to_vec(&reply).unwrap()).unwrap();
        Self {
            json,
            debug: format!("{reply:?}"),
        }
    }

    /// The first keys that the module does not declare, as `Debug` names them.
    pub fn undeclared(&self) -> Option<&str> {
        self.debug
            .split("undeclared: ")
            .nth(1)?
            .split_inclusive(']')
            .next()
    }
}

macro_rules! index {
    ($($api:literal $feature:literal $module:ident {
        $($method:ident $route:literal $name:ident($($argument:ident),*),)*
    })*) => {
        static ALL: &[&[Operation]] = &[$(
            #[cfg(feature = $feature)]
            &[$(Operation {
                api: $api,
                name: stringify!($name),
                method: stringify!($method),
                route: $route,
                run: |client, _arguments| Box::pin(async move {
                    client.$module()?.$name($(_arguments.$argument()),*).await.map(Reply::new)
                }),
            },)*],
        )*];
    };
}

include!("index.rs");
