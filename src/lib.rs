//! What the examples share.

pub mod child;
pub mod csr;
pub mod matrix_market;

pub use csr::Csr;
