//! Write a loop in Rust and run all of it, branches too, as one CUDA graph.

#[cfg(test)]
mod ptxas;
mod splice;
