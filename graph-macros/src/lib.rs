//! The macros of `graph-runtime`. Depend on that crate, which re-exports them.
#![forbid(unsafe_code)]

mod signature;
