//! Slurm's error numbers with their texts, and the HTTP status that each release gives them.

use super::release::Build;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Errno(pub i32, pub &'static str);

macro_rules! errnos {
    ($($name:ident = $number:literal, $text:literal;)*) => {
        $(pub(super) const $name: Errno = Errno($number, $text);)*
    };
}

errnos! {
    UNSPECIFIED = -1, "Unspecified error";
    NONE = 0, "No error";
    CONNECTION_REFUSED = 111, "Connection refused";
    UNEXPECTED_MESSAGE = 1000, "Unexpected message received";
    AUTHENTICATION = 1007, "Protocol authentication error";
    CONTROLLER_CONNECTION = 1800, "Unable to contact slurm controller (connect failure)";
    NO_CHANGE = 1900, "Data has not changed since time specified";
    INVALID_PARTITION = 2000, "Invalid partition name specified";
    NO_DEFAULT_PARTITION = 2001, "No partition specified or system default partition";
    ACCESS_DENIED = 2002, "Access/permission denied";
    GROUP_NOT_PERMITTED = 2003, "User's group not permitted to use this partition";
    NODES_NOT_IN_PARTITION = 2004, "Requested nodes not in this partition";
    TOO_MANY_CPUS = 2005, "More processors requested than permitted";
    INVALID_NODE_COUNT = 2006, "Node count specification invalid";
    NO_SCRIPT = 2009, "Job script not specified";
    INVALID_USER = 2010, "Invalid user id";
    NO_SUCH_NODES = 2014, "Requested node configuration is not available";
    NODES_BUSY = 2016, "Requested nodes are busy";
    INVALID_JOB_ID = 2017, "Invalid job id specified";
    INVALID_NODE = 2018, "Invalid node name specified";
    WRITING_TO_FILE = 2019, "I/O error writing script/environment to file";
    IN_TRANSITION = 2020, "Job can not be altered now, try again later";
    ALREADY_DONE = 2021, "Job/step already completing or completed";
    JOB_PENDING = 2024, "Job is pending execution";
    INVALID_NODE_STATE = 2028, "Invalid node state specified";
    INVALID_FEATURE = 2029, "Invalid feature specification";
    NOT_SUPPORTED = 2036, "Requested operation not supported on this system";
    DEPENDENCY = 2038, "Job dependency problem";
    JOB_HELD = 2042, "Job is in held state, pending scheduler release";
    INVALID_MEMORY = 2044, "Memory required by task is not available";
    INVALID_ACCOUNT = 2045, "Invalid account or account/partition combination specified";
    INVALID_PARENT = 2046, "Invalid parent account specified";
    INVALID_LICENSES = 2048, "Invalid license specification";
    POLICY = 2050, "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)";
    INVALID_TIME_LIMIT = 2051, "Requested time limit is invalid (missing or exceeds some limit)";
    RESERVATION_ACCESS = 2052, "Access denied to requested reservation";
    INVALID_RESERVATION = 2053, "Requested reservation is invalid";
    INVALID_TIME = 2054, "Invalid time specified";
    RESERVATION_BUSY = 2055, "Requested reservation is in use";
    RESERVATION_OVERLAP = 2058, "Requested reservation overlaps with another reservation";
    NO_DIRECTORY = 2063, "Job cannot be submitted without the current working directory specified.";
    INVALID_QOS = 2066, "Invalid qos specification";
    PARTITION_UNAVAILABLE = 2070, "Required partition not available (inactive or drain)";
    INVALID_GRES = 2072, "Invalid generic resource (gres) specification";
    JOB_NOT_PENDING = 2073, "Job is no longer pending execution";
    INVALID_ARRAY = 2081, "Invalid job array specification";
    JOB_FINISHED = 2084, "Job has already finished";
    RESERVATION_STARTED = 2104, "Reservation already started";
    NOT_WHOLE_JOB = 2108, "Operation not permitted on individual component of heterogeneous job";
    INVALID_NICE = 2123, "Invalid --nice value";
    INVALID_TIME_MIN = 2124, "Invalid time-min specification (exceeds job's time or other limits)";
    NO_ENVIRONMENT = 2127, "Environment is missing in job";
    INVALID_PREFER = 2133, "Invalid preferred feature specification";
    SIGNAL_FAILED = 2172, "Cannot signal job";
    INVALID_NODE_TRANSITION = 2180, "Invalid node state transition";
    ZERO_BYTES = 5005, "Zero Bytes were transmitted or received";
    DATABASE_CONNECTION = 7000, "Unable to connect to database";
    JOBS_ON_ASSOCIATION = 7001, "Job(s) active, cancel job(s) before remove";
    DEFAULT_ACCOUNT = 7009, "You can not remove the default account of a user";
    DEFAULT_QOS = 7011, "This request would make it so some associations would not have access to their default qos.";
    INVALID_QUERY = 9000, "Query empty or not RFC7320 compliant";
    PARSING = 9001, "Failure during parsing";
    INVALID_JOB_DESCRIPTION = 9002, "Jobs description entry not found, empty or not dictionary or list";
    EMPTY_RESULT = 9003, "Nothing found with query";
    PATH_NOT_FOUND = 9200, "Unable to resolve path";
    UNREADABLE_FLAGS = 9207, "Unable to parse flags";
    AMBIGUOUS_CHANGE = 9210, "Request matched more than one object to modify. Modifications must only apply to a single object. Try adding more properties to make update match a unique object.";
    AMBIGUOUS_QUERY = 9211, "Request matched more than one object to query. Request is limited to query of a single matching object.";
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
            1800 | 7000 if build.since(24, 11) => 502,
            1007 if build.since(24, 11) => 511,
            2000..=2185 | 7001..=7013 if build.since(26, 5) => 422,
            _ => 500,
        }
    }
}
