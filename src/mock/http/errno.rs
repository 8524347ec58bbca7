//! Slurm's error numbers with their texts, and the HTTP status that each release gives them.

use crate::mock::release::Build;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::mock) struct Errno(pub i32, pub &'static str);

macro_rules! errnos {
    ($($name:ident = $number:literal, $text:literal;)*) => {
        $(pub(in crate::mock) const $name: Errno = Errno($number, $text);)*
    };
}

errnos! {
    UNSPECIFIED = -1, "Unspecified error";
    CONNECTION_REFUSED = 111, "Connection refused";
    UNEXPECTED_MESSAGE = 1000, "Unexpected message received";
    AUTHENTICATION = 1007, "Protocol authentication error";
    CONTROLLER_CONNECTION = 1800, "Unable to contact slurm controller (connect failure)";
    NO_CHANGE = 1900, "Data has not changed since time specified";
    INVALID_PARTITION = 2000, "Invalid partition name specified";
    NOT_SUPPORTED = 2036, "Requested operation not supported on this system";
    DATABASE_CONNECTION = 7000, "Unable to connect to database";
    INVALID_QUERY = 9000, "Query empty or not RFC7320 compliant";
    EMPTY_RESULT = 9003, "Nothing found with query";
}

impl Errno {
    pub fn status(self, build: &Build) -> u16 {
        match self.0 {
            0 => 200,
            1900 => 304,
            9000 if build.since(23, 2) => 422,
            9000..=9002 => 400,
            9003 if build.since(26, 5) => 204,
            9003 if build.since(23, 2) => 200,
            2017 if build.since(23, 2) => 404,
            9200 if build.since(25, 11) => 422,
            1800 | 7000 if build.since(24, 11) => 502,
            1007 if build.since(24, 11) => 511,
            2000..=2185 | 7001..=7013 if build.since(26, 5) => 422,
            _ => 500,
        }
    }
}
