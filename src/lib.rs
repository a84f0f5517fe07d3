//! What the examples share.

pub mod csr;
pub mod matrix_market;

pub use csr::Csr;
