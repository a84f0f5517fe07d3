//! A benchmark of how the cost of `build` grows with the size of a graph. Run it with `--release`.
#![expect(clippy::cast_precision_loss, reason = "the figures are printed to a few digits")]

mod by_hand;
mod heap;
mod shapes;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use graph_runtime::{Device, Passes};
use graph_workspace::cli::{self, Options};

use crate::shapes::Shape;

const MEBIBYTE: f64 = (1 << 20) as f64;

/// Builds graphs of two sizes in several shapes, and on a GPU compares with the driver alone.
#[derive(Parser)]
#[command(name = "growth")]
struct Arguments {
    #[command(flatten)]
    options: Options,
    /// The nodes of the smaller graphs; the larger have ten times as many
    #[arg(long, default_value_t = 1_000, value_parser = clap::value_parser!(u16).range(50..=5_000))]
    nodes: u16,
    /// How often each is built; the fastest counts
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// The gibibytes to upload to a GPU
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    upload: u8,
}

fn main() -> ExitCode {
    cli::exit(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Result<()> {
    let device = arguments.options.device()?;
    let sizes = [1, 10].map(|factor| factor * usize::from(arguments.nodes));

    // On the host, all the time and the memory are this library's own.
    println!("{:<16} {:>21} {:>21}   growth (aim: 12x at most)", "nodes", sizes[0], sizes[1]);
    for (name, shape) in shapes::ALL {
        let cost = |size| arguments.cost(&Device::host(), shape, size, Passes::ALL);
        let (small, large) = (cost(sizes[0])?, cost(sizes[1])?);
        let (time, memory) =
            (large.time.div_duration_f64(small.time), large.bytes as f64 / small.bytes as f64);
        println!("{name:<16} {small} {large}   {time:4.1}x time, {memory:4.1}x memory");
    }

    let Some(stream) = device.stream() else { return Ok(()) };
    let chain = by_hand::Chain::load(stream)?;
    let mut floor = Duration::MAX;
    for _ in 0..arguments.repeats {
        floor = floor.min(chain.time_build(sizes[1])?);
    }
    println!("\na chain of {} kernels, with driver calls alone: {floor:.1?}", sizes[1]);
    for (name, passes) in [("off", Passes::NONE), ("on", Passes::ALL)] {
        let time = arguments.cost(&device, shapes::chain, sizes[1], passes)?.time;
        let ratio = time.div_duration_f64(floor);
        println!("the same with the passes {name}: {time:.1?}, {ratio:.2}x (aim: 2x at most)");
    }
    upload(&device, usize::from(arguments.upload) << 30)
}

fn upload(device: &Device, bytes: usize) -> Result<()> {
    // Not zeros, which would take no memory until they were read.
    let data = vec![1u8; bytes];
    let before = heap::peak_resident()?;
    let _buffer = device.upload(&data)?;
    let extra = heap::peak_resident()?.saturating_sub(before) as f64;
    println!(
        "\nuploading {} GiB: {:.1} MiB more host memory, {:.2}% (aim: under 5%)",
        bytes >> 30,
        extra / MEBIBYTE,
        100.0 * extra / bytes as f64,
    );
    Ok(())
}

struct Cost {
    time: Duration,
    /// The peak on the heap.
    bytes: usize,
}

impl Arguments {
    fn cost(&self, device: &Device, shape: Shape, size: usize, passes: Passes) -> Result<Cost> {
        let mut least = Cost { time: Duration::MAX, bytes: usize::MAX };
        for _ in 0..self.repeats {
            let start = Instant::now();
            let (graph, bytes) =
                heap::peak_of(|| shapes::define(shape, size).passes(passes).build(device));
            least = Cost { time: least.time.min(start.elapsed()), bytes: least.bytes.min(bytes) };
            graph?.close()?;
        }
        Ok(least)
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:7.1} ms {:6.1} MiB",
            self.time.as_secs_f64() * 1e3,
            self.bytes as f64 / MEBIBYTE
        )
    }
}
