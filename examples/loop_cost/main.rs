//! What an iteration of a loop costs, on the workloads of `benches/baseline/loop_cost.cu`.
//!
//! `graph` is the default build and `graph-plain` has the passes off. With `--all` it goes on to
//! short loops, large grids, build times, cuBLAS, and the cost of cancel, new arguments and `swap`.

mod bandwidth;
mod features;
mod frontier;
mod kernels;
mod matrix;
mod poisson;
mod timing;
mod workloads;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::Parser;
use graph_runtime::{Device, Pass, Passes, Result};
use graph_workspace::system::System;
use graph_workspace::{cli, gmres, matrix_market};

use crate::poisson::{cg, cg_of_any_size, parallel_cg};
use crate::timing::{Report, Timing};
use crate::workloads::{
    branchy, counted_steps, host_driven_steps, parallel_branchy, parallel_steps, recorded_steps,
    sent_steps, steps, steps_of_a_function, steps_of_any_size,
};

type Workload<'w> = &'w dyn Fn(Passes) -> Result<Timing>;

/// Times an iteration of several loops on the first GPU.
#[derive(Parser)]
#[command(name = "loop_cost")]
struct Arguments {
    /// Also time short loops, large grids, builds and features
    #[arg(long)]
    all: bool,
    /// Symmetric positive definite matrices in the Matrix Market format, to solve as `cg` does
    #[arg(value_name = "FILE.mtx")]
    matrices: Vec<PathBuf>,
}

fn main() -> ExitCode {
    cli::exit(run(&Arguments::parse()))
}

fn run(Arguments { all, matrices }: &Arguments) -> anyhow::Result<()> {
    let mut systems = Vec::new();
    for path in matrices {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        systems.push((name, System::new(matrix_market::read_square(path)?)?));
    }
    let (device, report) = (&Device::first_gpu()?, &mut Report::default());
    let workloads: [(&str, Workload<'_>); 6] = [
        ("step-16", &|passes| steps(device, passes, 256, 2001)),
        ("step-16-short", &|passes| steps(device, passes, 256, 3)),
        ("branchy", &|passes| branchy(device, passes, 2001)),
        ("cg-128", &|passes| cg(device, passes, 128, 2001)),
        ("cg-512", &|passes| cg(device, passes, 512, 2001)),
        ("cg-2048", &|passes| cg(device, passes, 2048, 201)),
    ];
    for (name, workload) in workloads {
        for (strategy, passes) in [("graph-plain", Passes::NONE), ("graph", Passes::ALL)] {
            report.per_trip(name, strategy, &workload(passes)?);
        }
    }
    let in_rust: [Workload<'_>; 6] = [
        &|passes| parallel_steps(device, passes, 256, 2001),
        &|passes| parallel_steps(device, passes, 256, 3),
        &|passes| parallel_branchy(device, passes, 2001),
        &|passes| parallel_cg(device, passes, 128, 2001),
        &|passes| parallel_cg(device, passes, 512, 2001),
        &|passes| parallel_cg(device, passes, 2048, 201),
    ];
    for ((name, _), workload) in workloads.into_iter().zip(in_rust) {
        report.per_trip(name, "parallel", &workload(Passes::ALL)?);
    }
    report.per_trip("step-16", "device-argument", &counted_steps(device, 256, 2001)?);
    report.per_trip("step-16", "no-ptx", &steps_of_a_function(device, 256, 2001)?);
    report.per_trip("step-16", "recorded", &recorded_steps(device, 256, 2001)?);
    report.per_trip("step-16", "host-driven", &host_driven_steps(device, 256, 2001)?);
    report.per_trip("step-16", "channel", &sent_steps(device, 256, 2001)?);
    report.per_trip("cg-128", "any-size", &cg_of_any_size(device, 128, 2001)?);
    report.per_trip("cg-2048", "any-size", &cg_of_any_size(device, 2048, 201)?);
    for (name, capacity) in [("frontier-4k", 1 << 12), ("frontier-16m", 1 << 24)] {
        report.per_trip(name, "graph", &frontier::closure(device, capacity)?);
    }
    for (name, system) in &systems {
        report.per_trip(name, "parallel", &matrix::cg(device, system)?);
        report.per_trip(name, "library", &matrix::cg_of_library_calls(device, system)?);
    }
    report.per_trip(
        "gmres-96",
        "parallel",
        &matrix::gmres(device, &gmres::convection_diffusion(96)?)?,
    );
    if *all {
        other_costs(device, &[workloads[0], workloads[2], workloads[3]], report)?;
        println!("\nOne pass over 2^26 elements");
        bandwidth::beside_cublas(device, report)?;
    }
    ensure!(!report.has_wrong, "a result is wrong");
    Ok(())
}

/// `built` are the workloads whose build is timed.
fn other_costs(device: &Device, built: &[(&str, Workload<'_>)], report: &mut Report) -> Result<()> {
    println!("\nA whole run, with the passes on and off");
    for trips in [1, 2, 8, 30, 100] {
        let name = |workload| format!("{workload}, {trips} trips");
        on_and_off(report, &name("step-16"), |timing| timing.run, &|passes| {
            steps(device, passes, 256, trips)
        })?;
        on_and_off(report, &name("branchy"), |timing| timing.run, &|passes| {
            branchy(device, passes, trips.cast_signed())
        })?;
        on_and_off(report, &name("cg-128"), |timing| timing.run, &|passes| {
            cg(device, passes, 128, trips)
        })?;
        on_and_off(report, &name("cg-512"), |timing| timing.run, &|passes| {
            cg(device, passes, 512, trips)
        })?;
    }
    for (blocks, trips) in [(4096, 8), (4096, 200), (32_768, 8), (32_768, 200)] {
        let name = format!("{blocks} blocks, {trips} trips");
        on_and_off(report, &name, |timing| timing.run, &|passes| {
            steps(device, passes, blocks * 256, trips)
        })?;
        on_and_off(report, "  of any size", |timing| timing.run, &|passes| {
            steps_of_any_size(device, passes, blocks * 256, trips)
        })?;
    }

    println!("\nA whole run, with and without a persistent kernel");
    for (side, trips) in
        [16, 128, 512, 4096].into_iter().flat_map(|side| [1, 3, 100].map(|trips| (side, trips)))
    {
        let [with, without] = [Passes::ALL, Passes::ALL.without(Pass::Persistent)]
            .map(|passes| parallel_cg(device, passes, side, trips));
        let (with, without, name) = (with?, without?, format!("cg-{side}, {trips} trips"));
        report.compare(
            &name,
            with.correct && without.correct,
            [("with", with.run), ("without", without.run)],
        );
    }

    println!("\nA build, once the kernels are loaded");
    for &(name, workload) in built {
        on_and_off(report, name, |timing| timing.build, workload)?;
    }

    println!("\nWhat features cost");
    features::cancel_and_progress(device, report)?;
    features::new_arguments(device, report)?;
    features::swap(device, report)
}

fn on_and_off(
    report: &mut Report,
    name: &str,
    time: fn(&Timing) -> std::time::Duration,
    workload: Workload<'_>,
) -> Result<()> {
    let (on, off) = (workload(Passes::ALL)?, workload(Passes::NONE)?);
    let correct = on.correct && off.correct && on.trips == off.trips;
    report.compare(name, correct, [("graph", time(&on)), ("plain", time(&off))]);
    Ok(())
}
