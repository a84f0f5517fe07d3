//! A shared library with a C interface that keeps a graph between calls.
//!
//! A program may close it at any time between calls. If it has not called [`plugin_stop`], the
//! graph stays allocated, as any value in a `static` does.

use std::sync::{Mutex, MutexGuard, PoisonError};

use graph_runtime::{Device, Graph, Result, graph};

type Collatz = Graph<'static, (u64,), u32>;

fn slot() -> MutexGuard<'static, Option<Collatz>> {
    static GRAPH: Mutex<Option<Collatz>> = Mutex::new(None);
    GRAPH.lock().unwrap_or_else(PoisonError::into_inner)
}

fn build(on_gpu: bool) -> Result<Collatz> {
    let device = if on_gpu { Device::first_gpu()? } else { Device::host() };
    graph!(|start: u64| {
        let mut n = start;
        let mut steps = 0u32;
        #[max_trips(10_000)]
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        steps
    })
    .build(&device)
}

fn reported<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| eprintln!("plugin: {error}")).ok()
}

/// Builds the graph, and gives whether that worked.
#[unsafe(no_mangle)]
pub extern "C" fn plugin_start(on_gpu: bool) -> bool {
    reported(build(on_gpu)).map(|graph| *slot() = Some(graph)).is_some()
}

/// The steps that the Collatz sequence takes from `start` to 1, or -1 after an error.
#[unsafe(no_mangle)]
pub extern "C" fn plugin_steps(start: u64) -> i64 {
    slot().as_mut().and_then(|graph| reported(graph.run(start))).map_or(-1, i64::from)
}

/// Tears the graph down, and gives whether that worked.
#[unsafe(no_mangle)]
pub extern "C" fn plugin_stop() -> bool {
    slot().take().is_none_or(|graph| reported(graph.close()).is_some())
}
