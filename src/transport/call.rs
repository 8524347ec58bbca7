//! A request together with the way to read its reply.

use std::{fmt, marker::PhantomData, mem, sync::Arc};

use futures_util::future::BoxFuture;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny};

use super::{
    Envelope, Identity, Request,
    rows::ListFormat,
    untyped::{AnyValue, UntypedCall, downcast_mut, downcast_ref},
};
use crate::SlurmError;

/// What a dialect hands to the transport. Any reply that it does not provide for is an error.
pub(crate) struct Call<T> {
    untyped: UntypedCall,
    result: PhantomData<fn() -> T>,
}

impl<T: Send + 'static> Call<T> {
    /// Reads the reply's keys, other than `meta`, `errors` and `warnings`, as a `W`.
    pub fn object<W: DeserializeOwned>(
        request: Request,
        convert: impl Fn(W, &Envelope) -> T + Send + Sync + 'static,
    ) -> Self {
        Self::new(request, move |text| {
            let (envelope, wire) = Envelope::split(text, PhantomData)?;
            let value = convert(wire, &envelope);
            Ok((envelope, value))
        })
    }

    pub fn new(
        request: Request,
        read: impl Fn(&str) -> serde_json::Result<(Envelope, T)> + Send + Sync + 'static,
    ) -> Self {
        let read = move |text: &str| {
            let (envelope, value) = read(text)?;
            Ok((envelope, Box::new(value) as AnyValue))
        };
        Self {
            untyped: UntypedCall::new(request, Box::new(read)),
            result: PhantomData,
        }
    }

    pub fn into_untyped(self) -> UntypedCall {
        self.untyped
    }

    /// The result when Slurm says that nothing matched: error 9003, or status 204.
    pub fn if_empty(mut self, value: fn() -> T) -> Self {
        self.untyped.if_empty = Some(Box::new(move || Box::new(value())));
        self
    }

    /// The result when Slurm says that nothing changed: status 304.
    pub fn if_unchanged(mut self, value: fn() -> T) -> Self {
        self.untyped.if_unchanged = Some(Box::new(move || Box::new(value())));
        self
    }

    /// Tells when a result is good although the reply lists errors, which are then logged.
    pub fn accept_errors_if(mut self, is_good: fn(&T, &[SlurmError]) -> bool) -> Self {
        self.untyped.is_good_despite =
            Box::new(move |value, errors| is_good(downcast_ref(value), errors));
        self
    }
}

impl<T: Send + 'static> Call<Vec<T>> {
    /// Reads the list under `key`, in any letter case, converting each `W` as it is read.
    pub fn list<W: DeserializeOwned>(
        request: Request,
        key: &'static str,
        convert: impl Fn(W) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        let convert = Arc::new(convert);
        let list = ListFormat::new(key, Arc::clone(&convert));
        let read = move |text: &str| {
            let convert = &*convert;
            Envelope::split(text, Listing { key, convert })
        };
        let mut call = Self::new(request, read).if_empty(Vec::new);
        call.untyped.list = Some(list);
        call
    }

    /// Hands the rows of a long list to `take` as they arrive, before the reply is known to be
    /// good. No more is read until it has finished. The call's result has only the remaining rows.
    pub fn take_rows(
        mut self,
        take: impl Fn(Vec<T>) -> BoxFuture<'static, ()> + Send + Sync + 'static,
    ) -> Self {
        self.untyped.take_rows = Some(Box::new(move |rows| take(mem::take(downcast_mut(rows)))));
        self
    }
}

impl Call<()> {
    /// For a reply that only says that all went well.
    pub fn acknowledged(request: Request) -> Self {
        Self::new(request, |text| Ok((Envelope::required(text)?, ())))
    }
}

impl Call<Identity> {
    /// Reads only what the server says about itself, which a failure says too.
    pub fn identity(request: Request) -> Self {
        let read = |text: &str| {
            let envelope = Envelope::read(text)?;
            let identity = envelope.identity.clone();
            Ok((
                envelope,
                identity.ok_or_else(|| de::Error::missing_field("meta"))?,
            ))
        };
        let mut call = Self::new(request, read);
        call.untyped.ignores_failure = true;
        call
    }
}

/// Visits a reply's top level to find the list, and then the list.
struct Listing<'a, W, T> {
    key: &'static str,
    convert: &'a dyn Fn(W) -> Option<T>,
}

struct Items<'a, W, T>(&'a dyn Fn(W) -> Option<T>);

impl<'de, W: DeserializeOwned, T> DeserializeSeed<'de> for Listing<'_, W, T> {
    type Value = Vec<T>;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Vec<T>, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, W: DeserializeOwned, T> de::Visitor<'de> for Listing<'_, W, T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object with `{}`", self.key)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Vec<T>, A::Error> {
        let mut items = None;
        while let Some(key) = map.next_key::<String>()? {
            if key.eq_ignore_ascii_case(self.key) {
                items = Some(map.next_value_seed(Items(self.convert))?);
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        items.ok_or_else(|| de::Error::missing_field(self.key))
    }
}

impl<'de, W: DeserializeOwned, T> DeserializeSeed<'de> for Items<'_, W, T> {
    type Value = Vec<T>;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Vec<T>, D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, W: DeserializeOwned, T> de::Visitor<'de> for Items<'_, W, T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
        let mut items = Vec::new();
        while let Some(wire) = list.next_element()? {
            items.extend(self.0(wire));
        }
        Ok(items)
    }
}
