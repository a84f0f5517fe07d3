//! Writes the kernels that a graph needs besides the user's.
//!
//! A `Kernel` builds one entry from typed values in virtual registers, which the driver's assembler
//! allocates. No instruction assumes that the threads of a warp take the same path.

mod atomics;
mod built_ins;
mod collectives;
mod division;
mod graph_api;
mod groups;
mod kernel;
mod math;
mod memory;
mod module;
mod narrow;
mod operators;
mod parallel;
mod persistent;
mod scalar_kernel;
mod team;
mod translator;
mod value;
mod wide;

pub(crate) use built_ins::BuiltIn;
pub(crate) use math::MathFunction;
pub(crate) use module::Ptx;
pub(crate) use scalar_kernel::{ConditionReader, ScalarModule};
