//! Breadth-first search, to a depth that only the device finds out.

mod kernels;

use std::collections::VecDeque;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use graph_runtime::graph;
use graph_workspace::Csr;
use graph_workspace::cli::{self, Input, Options, report};

use crate::kernels::{UNREACHED, expand};

/// Searches breadth first from the first vertex. Each entry is an edge from its row to its column.
#[derive(Parser)]
#[command(name = "bfs")]
struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    cli::exit(run(&Arguments::parse()))
}

fn run(Arguments { input, options }: &Arguments) -> Result<()> {
    let edges = input.matrix()?;
    let n = u32::try_from(edges.rows())?;
    let device = options.device()?;
    let (offsets, indices) = (device.upload(edges.offsets())?, device.upload(edges.indices())?);

    let mut search = graph!(|source: u32, levels: &mut [u32; n]| {
        fill(&mut levels, UNREACHED);
        levels[source] = 0;
        let mut frontier = [source; n];
        let mut next = [0; n];
        let (mut size, mut reached, mut level) = (1u32, 0, 0u32);
        while size > 0 {
            reached += size;
            level += 1;
            let mut found = 0;
            // SAFETY: the arrays are those of a `Csr` with `n` columns. The frontier is what the
            // last call found, or else the source, which indexing `levels` has checked.
            unsafe {
                expand(
                    n, &offsets, &indices, &frontier, &size, &level, levels, &mut next, &mut found,
                );
            }
            swap(&mut frontier, &mut next);
            size = found;
        }
        (reached, level - 1)
    })
    .build(&device)?;

    let mut levels = device.zeros::<u32>(edges.rows())?;
    let ((reached, depth), time) = options.time(|| search.run(0, &mut levels))?;
    let levels = levels.to_vec()?;
    ensure!(levels == search_with_a_queue(&edges), "the levels differ from a plain search's");

    let sum: u64 = levels.into_iter().filter(|&level| level != UNREACHED).map(u64::from).sum();
    report("reached", reached)?;
    report("depth", depth)?;
    report("level sum", sum)?;
    Ok(report("time", time)?)
}

fn search_with_a_queue(edges: &Csr) -> Vec<u32> {
    let mut levels = vec![UNREACHED; edges.rows()];
    let mut queue = VecDeque::from([(0, 0)]);
    while let Some((vertex, level)) = queue.pop_front() {
        if levels[vertex] == UNREACHED {
            levels[vertex] = level;
            let span = edges.offsets()[vertex] as usize..edges.offsets()[vertex + 1] as usize;
            queue.extend(edges.indices()[span].iter().map(|&to| (to as usize, level + 1)));
        }
    }
    levels
}
