//! What the crates ask of the driver, and what they do when it fails. These tests need no GPU: each
//! runs in a child process that loads the test driver as its libcuda.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

/// Runs each of the tests that `tests/capture` has for a GPU against the test driver.
macro_rules! on_a_gpu {
    ($(fn $name:ident($device:ident) $body:block)*) => {$(
        #[test]
        fn $name() {
            $crate::harness::with_temporaries(|$device| {
                $body;
                Ok(())
            });
        }
    )*};
}

mod calls;
mod clusters;
mod collectives;
#[path = "../capture/cudarc.rs"]
mod cudarc;
mod each_call;
#[path = "../behaviour/filling.rs"]
mod filling;
mod harness;
mod misuse;
mod per_thread;
mod products;
mod program;
mod raw;
mod recordings;
#[path = "../capture/support/common.rs"]
mod support;
mod teams;
mod vendor_notes;
mod versions;
