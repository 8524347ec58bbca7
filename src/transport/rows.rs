//! Reads the rows of a long list while its reply is still arriving.
//!
//! Each row is cut out of the text as soon as it has been read. What remains is a short reply of
//! the same shape, which is judged like any other. A row that cannot be read stays in it with all
//! that follows, so failures need no handling here.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::{
    json,
    untyped::{AnyValue, downcast, downcast_mut},
};

/// How a list is read a row at a time.
pub(super) struct ListFormat {
    key: &'static str,
    empty: fn() -> AnyValue,
    read_row: Box<ReadRow>,
    append: fn(&mut AnyValue, AnyValue),
}

/// Adds the row at the start of a text to a list, and returns its length with the comma after it.
/// `None` if there is no comma yet, without which the row may not be whole.
type ReadRow = dyn Fn(&str, &mut AnyValue) -> serde_json::Result<Option<usize>> + Send + Sync;

impl ListFormat {
    pub fn new<W: DeserializeOwned, T: Send + 'static>(
        key: &'static str,
        convert: Arc<impl Fn(W) -> Option<T> + Send + Sync + 'static>,
    ) -> Self {
        let read_row = move |text: &str, list: &mut AnyValue| {
            let mut values = serde_json::Deserializer::from_str(text).into_iter();
            let row = values.next().transpose()?;
            let after = text[values.byte_offset()..].trim_ascii_start();
            let Some((row, rest)) = row.zip(after.strip_prefix(',')) else {
                return Ok(None);
            };
            downcast_mut::<Vec<T>>(list).extend(convert(row));
            Ok(Some(text.len() - rest.len()))
        };
        Self {
            key,
            empty: || Box::new(Vec::<T>::new()),
            read_row: Box::new(read_row),
            append: |list, rest| downcast_mut::<Vec<T>>(list).append(&mut downcast(rest)),
        }
    }
}

/// The rows that have been cut out of a reply.
pub(super) struct EarlyRows {
    pub list: AnyValue,
    /// How many there were, with those that the list does not keep.
    pub count: usize,
    pub key: &'static str,
    append: fn(&mut AnyValue, AnyValue),
}

impl EarlyRows {
    /// The whole list, given the rows that stayed in the reply.
    pub fn followed_by(mut self, rest: AnyValue) -> AnyValue {
        (self.append)(&mut self.list, rest);
        self.list
    }
}

pub(super) struct RowReader<'a> {
    format: &'a ListFormat,
    decoder: encoding_rs::Decoder,
    /// The text up to the list's opening bracket, once that has come.
    head: Option<String>,
    unread: String,
    /// How long `unread` must be for another try. It doubles, so that a long or bad row is not
    /// scanned again for each chunk.
    next_try: usize,
    pub rows: EarlyRows,
}

impl<'a> RowReader<'a> {
    pub fn new(format: &'a ListFormat) -> Self {
        Self {
            format,
            decoder: encoding_rs::UTF_8.new_decoder(),
            head: None,
            unread: String::new(),
            next_try: 0,
            rows: EarlyRows {
                list: (format.empty)(),
                count: 0,
                key: format.key,
                append: format.append,
            },
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.decode(chunk, false);
        if self.unread.len() < self.next_try {
            return;
        }
        if self.head.is_none() {
            let start = json::list_start(&self.unread, self.format.key);
            self.head = start.map(|start| self.unread.drain(..start).collect());
        }
        if self.head.is_some()
            && self.read_rows().is_err_and(|error| error.is_syntax())
            && let Some(repaired) = json::repair(&self.unread)
        {
            self.unread = repaired;
            let _ = self.read_rows();
        }
        self.next_try = 2 * self.unread.len();
    }

    /// The rows, and the reply without them.
    pub fn finish(mut self) -> (EarlyRows, Vec<u8>) {
        self.decode(&[], true);
        self.unread.insert_str(0, &self.head.unwrap_or_default());
        (self.rows, self.unread.into_bytes())
    }

    fn read_rows(&mut self) -> serde_json::Result<()> {
        let mut read = 0;
        let outcome = loop {
            match (self.format.read_row)(&self.unread[read..], &mut self.rows.list) {
                Ok(Some(length)) => read += length,
                outcome => break outcome.map(drop),
            }
            self.rows.count += 1;
        };
        self.unread.drain(..read);
        outcome
    }

    /// Replaces any byte that is not UTF-8, and keeps a character that spans two chunks.
    fn decode(&mut self, bytes: &[u8], is_last: bool) {
        let room = self.decoder.max_utf8_buffer_length(bytes.len());
        self.unread.reserve(room.unwrap_or_default());
        let _ = self
            .decoder
            .decode_to_string(bytes, &mut self.unread, is_last);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn chunks_of_any_size_give_the_same_rows() {
        let reply =
            b"{\"meta\": {\"jobs\": [0, 0]}, \"note\": \"\\\"jobs\\\": [\", \"Jobs\" : [12345 , \
            {\"name\": \"caf\xe9 \xc3\xa9],\"}, [Infinity, -nan], \"inf\", {}, 7, 8],
            \"errors\": [1, 2]}";
        let rows = json!([12345, {"name": "caf\u{fffd} é],"}, ["Infinity", null], "inf", {}, 7, 8]);
        let format = ListFormat::new("jobs", Arc::new(Some::<Value>));
        for size in 1..=reply.len() {
            let mut reader = RowReader::new(&format);
            reply.chunks(size).for_each(|chunk| reader.push(chunk));
            let (early, rest) = reader.finish();
            assert!(early.count > 0 || size > 20, "{size}");

            let rest = String::from_utf8(rest).unwrap();
            let rest: Value = serde_json::from_str(&json::repair(&rest).unwrap_or(rest)).unwrap();
            let all = early.followed_by(Box::new(rest["Jobs"].as_array().unwrap().clone()));
            assert_eq!(json!(downcast::<Vec<Value>>(all)), rows, "{size}");
            assert_eq!(rest["errors"], json!([1, 2]), "{size}");
        }
    }
}
