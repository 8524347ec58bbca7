//! Changes to the records of the accounting database.
