//! History, efficiency and usage.
