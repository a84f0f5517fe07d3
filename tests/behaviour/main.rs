//! What graphs do, as a user's crate sees it. Each test runs on the host and on a GPU.

#[macro_use]
mod setup;

mod control_flow;
mod inspect;
mod kernels;
mod macros;
mod passes;
mod raw;
