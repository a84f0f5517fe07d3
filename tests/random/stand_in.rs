//! Random programs against the test driver. It runs no kernel, but it holds each call of a build, an
//! update and a teardown to the driver's rules.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

#[path = "../failure/harness.rs"]
#[allow(dead_code, reason = "this test needs little of the shared harness")]
mod harness;

use graph_runtime::cudarc::nvrtc::Ptx;
use graph_runtime::{Device, Error, ErrorKind, Module, Passes};
use proptest::prop_oneof;
use test_driver::Report;

use self::harness::{driver, with_test_driver};
use crate::compare::{Bench, Run, Way, fault_of};
use crate::gpu::library_of;
use crate::language::drive::Sites;
use crate::language::generate::{parallel_programs, programs};
use crate::language::settings::{PROGRAMS, setting};
use crate::language::tree::Program;

/// The one call that is not judged. The test driver takes each argument of each node for an address in
/// use, be it a number, or the old address that work keeps while no run reaches it.
const LAUNCH: &str = "cuGraphLaunch";

/// The kernels that programs call, with parameters of the right widths and no code.
fn empty_kernels() -> String {
    let kernels: [(_, &[u32]); 7] = [
        ("stir", &[32, 32, 32, 64]),
        ("reverse", &[32, 64]),
        ("shift", &[32, 64, 64]),
        ("offset", &[32, 64, 64]),
        ("sum", &[32, 64, 64]),
        ("mix", &[64, 64]),
        ("count", &[64]),
    ];
    let entries = kernels.map(|(name, widths)| {
        let parameters =
            widths.iter().enumerate().map(|(at, bits)| format!(".param .u{bits} p{at}"));
        format!(
            ".visible .entry {name}({}) {{ ret; }}\n",
            parameters.collect::<Vec<_>>().join(", ")
        )
    });
    format!(".version 7.0\n.target sm_70\n.address_size 64\n{}", entries.concat())
}

/// The errors of the build, or of each run.
fn errors_of(bench: &Bench, program: &Program, runs: &[Run], passes: Passes) -> Vec<Error> {
    match bench.build(program, Way { passes, ..Way::DEFAULT }, &Sites::default()) {
        Ok(mut graph) => {
            let fail = |run: &Run| bench.run(&mut graph, run, &mut run.buffers(program)).err();
            runs.iter().filter_map(fail).collect()
        }
        Err(error) => vec![error],
    }
}

/// Gives how many kernel nodes were updated. The driver starts afresh, as it slows with each handle.
fn check(program: &Program, runs: &[Run]) -> usize {
    let ptx = empty_kernels();
    // SAFETY: the test driver runs no kernel.
    let library = unsafe { library_of(&Module::from_ptx("empty.ptx", &ptx), Ptx::from_src(&ptx)) };
    let bench = Bench { device: Device::first_gpu().unwrap(), library: library.unwrap() };
    for passes in [Passes::ALL, Passes::NONE] {
        for error in errors_of(&bench, program, runs, passes) {
            let is_expected = match error.kind() {
                ErrorKind::Driver { call, .. } => *call == LAUNCH,
                _ => fault_of(&error).is_some(),
            };
            assert!(is_expected, "{error}, with {passes:?}: {program:?}");
        }
    }
    drop(bench);
    let is_update = |call: &&&str| call.starts_with("cuGraphExecKernelNodeSetParams");
    let updates = driver().calls.iter().filter(is_update).count();
    let mut report = driver().reset();
    report.violations.retain(|violation| !violation.starts_with(LAUNCH));
    assert_eq!(report, Report::default(), "{program:?}");
    updates
}

#[test]
fn no_program_misuses_the_driver() {
    with_test_driver(|| {
        let cases = (prop_oneof![programs(3, 3), parallel_programs(3, 2)], Run::several());
        let cases = crate::draw(&cases, setting(PROGRAMS).unwrap_or(100));
        assert!(cases.iter().map(|(program, runs)| check(program, runs)).sum::<usize>() > 0);
        Ok(())
    });
}
