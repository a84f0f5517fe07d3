//! The comparison on a GPU. Every program runs as a graph with all passes, and they take turns at
//! the other executor and at running with no pass. One with a persistent kernel also runs without
//! that pass, and those take turns at each forced team.
//!
//! Most of the time goes to the driver's compiler, so the programs are shared out among child
//! processes. That also lets a hang or a lost context be reported with the program that caused it.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant, SystemTime};
use std::{env, thread};

use graph_runtime::__private::TeamKind;
use graph_runtime::cudarc::nvrtc::{Ptx, compile_ptx};
use graph_runtime::{Device, Executor, Module, Pass, Passes};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::algebra::Libraries;
use crate::compare::{Bench, Run, Way};
use crate::language::generate::{library_programs, parallel_programs, programs};
use crate::language::kernels::{Kernels, Library, SOURCE};
use crate::language::settings::{PROGRAMS, SEED, setting};
use crate::language::tree::Program;

/// After this many seconds, no more programs are begun.
const SECONDS: &str = "GRAPH_TEST_SECONDS";
const PROCESSES: &str = "GRAPH_TEST_PROCESSES";
/// In each process.
const THREADS: &str = "GRAPH_TEST_THREADS";
/// Set in a child: the folder that it reports to.
const FOLDER: &str = "GRAPH_TEST_FOLDER";

const SHRINKING: Duration = Duration::from_secs(15);
/// How long a child may go with nothing to report before it counts as hung.
const PATIENCE: Duration = Duration::from_secs(60);

/// How programs are also built, in turn. With no pass, one has several times as many kernels.
const ROTA: [Option<(Executor, Passes)>; 8] = [
    Some((Executor::Stepwise, Passes::ALL)),
    None,
    Some((Executor::Graph, Passes::NONE)),
    None,
    None,
    Some((Executor::Stepwise, Passes::NONE)),
    None,
    None,
];

const TEAMS: [TeamKind; 3] = [TeamKind::Cluster, TeamKind::Grid, TeamKind::Block];

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[test]
#[ignore = "needs a GPU"]
fn every_operator_agrees_at_its_edge_values() -> Outcome {
    bench(&library()?)?.compare_operators();
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_sample_means_the_same_through_the_macro() -> Outcome {
    crate::sample::compare(&bench(&library()?)?);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn random_programs_mean_what_rust_says() -> Outcome {
    let settings = Settings {
        programs: setting(PROGRAMS).unwrap_or(320),
        seed: setting(SEED).unwrap_or(0),
        budget: Duration::from_secs(setting(SECONDS).unwrap_or(75)),
        threads: setting(THREADS).unwrap_or(1),
        start: Instant::now(),
    };
    match setting::<PathBuf>(FOLDER) {
        Some(folder) => settings.work(&folder),
        None => settings.share_out(),
    }
}

struct Settings {
    programs: u32,
    seed: u64,
    budget: Duration,
    threads: u32,
    start: Instant,
}

impl Settings {
    fn share_out(&self) -> Outcome {
        let cores = u32::try_from(thread::available_parallelism()?.get())?;
        let processes = setting(PROCESSES).unwrap_or(cores.min(16));
        let (root, mut children) = (tempfile::tempdir()?, Vec::new());
        for index in 0..processes {
            let folder = root.path().join(index.to_string());
            children.push((self.spawn(index, processes, &folder)?, folder));
        }

        // All at once, so that a child that hangs does not keep the GPU from the others.
        let troubles = thread::scope(|scope| {
            let watch = |(child, folder): (Child, PathBuf)| {
                scope.spawn(move || wait(child, &folder).map(|trouble| (trouble, folder)))
            };
            let watchers: Vec<_> = children.into_iter().map(watch).collect();
            watchers.into_iter().map(|it| it.join().unwrap()).collect::<Outcome<Vec<_>>>()
        })?;

        let (mut agreed, mut failures) = (0, Vec::new());
        for (trouble, folder) in troubles {
            let mut latest = Vec::new();
            for thread in 0..self.threads {
                let Ok(note) = fs::read_to_string(folder.join(thread.to_string())) else {
                    continue;
                };
                let (count, program) = note.split_once('\n').unwrap_or(("0", ""));
                agreed += count.parse::<u32>()?;
                latest.push(program.to_owned());
            }
            if let Some(trouble) = trouble {
                let log = fs::read_to_string(folder.join("log"))?;
                failures.push(format!("a child {trouble}:\n{log}\n{}", latest.concat()));
            }
        }

        let (asked, spent, threads) = (self.programs, self.start.elapsed(), self.threads);
        let shortfall = if spent > self.budget && agreed < asked { "; time ran out" } else { "" };
        // Not `println!`, which the harness holds back when a test passes.
        writeln!(
            io::stdout(),
            "\n{agreed} of {asked} programs agreed in {spent:.1?} ({processes} processes of {threads} threads, seed {}{shortfall})",
            self.seed
        )?;
        let count = failures.len();
        failures.sort_by_key(String::len);
        failures.truncate(2);
        assert!(count == 0, "{count} children failed. The shortest:\n{}", failures.join("\n"));
        let enough = if setting::<u32>(PROGRAMS).is_some() { asked } else { 1 };
        assert!(agreed >= enough, "too few programs ran within {:?}", self.budget);
        Ok(())
    }

    fn spawn(&self, index: u32, processes: u32, folder: &Path) -> Outcome<Child> {
        fs::create_dir(folder)?;
        let log = File::create(folder.join("log"))?;
        Ok(Command::new(env::current_exe()?)
            .args([
                "--ignored",
                "--nocapture",
                "--exact",
                "gpu::random_programs_mean_what_rust_says",
            ])
            .env(FOLDER, folder)
            .env(PROGRAMS, share(self.programs, index, processes).to_string())
            .env(SEED, part_of(self.seed, index).to_string())
            // No module is seen twice, so the cache on disk would only be a lock to wait for.
            .env("CUDA_CACHE_DISABLE", "1")
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?)
    }

    fn work(&self, folder: &Path) -> Outcome {
        let library = &library()?;
        thread::scope(|scope| {
            let spawn = |index| scope.spawn(move || self.draw(library, index, folder));
            let threads: Vec<_> = (0..self.threads).map(spawn).collect();
            threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| "it panicked")?)
        })
    }

    /// Keeps a note in `folder` of how many programs have agreed, and of the one in hand.
    fn draw(&self, library: &Library, thread: u32, folder: &Path) -> Outcome {
        let (bench, note) = (bench(library)?, folder.join(thread.to_string()));
        let mut runner = TestRunner::new(Config {
            max_shrink_iters: 2_000,
            rng_seed: RngSeed::Fixed(part_of(self.seed, thread)),
            failure_persistence: None,
            ..Config::default()
        });
        // Small, as each generated kernel takes some milliseconds to compile.
        let program = prop_oneof![
            programs(3, 3),
            programs(5, 2),
            parallel_programs(3, 2),
            parallel_programs(5, 1),
            library_programs(3, 2)
        ];
        let cases = (program, Run::several(), prop::bool::weighted(0.1));
        for agreed in 0..share(self.programs, thread, self.threads) {
            if self.start.elapsed() > self.budget {
                break;
            }
            let failed = Cell::new(None::<Instant>);
            let case = cases.new_tree(&mut runner).map_err(|reason| reason.to_string())?;
            let verdict = runner.run_one(case, |(program, runs, watched)| {
                if failed.get().is_some_and(|at| at.elapsed() > SHRINKING) {
                    return Ok(());
                }
                if failed.get().is_none() {
                    fs::write(&note, format!("{agreed}\nas it was drawn:{program:?}"))?;
                }
                compare_in_turn(&bench, &program, &runs[..2], agreed as usize, watched).inspect_err(
                    |error| {
                        // If the context is lost, all that shrinking tries will fail in another way.
                        if failed.get().is_none() {
                            println!("before shrinking: {error}");
                            failed.set(Some(Instant::now()));
                        }
                    },
                )
            });
            verdict.map_err(|error| println!("{error}")).map_err(|()| "a program disagrees")?;
            fs::write(&note, format!("{}\n", agreed + 1))?;
        }
        Ok(())
    }
}

fn compare_in_turn(
    bench: &Bench,
    program: &Program,
    runs: &[Run],
    turn: usize,
    watched: bool,
) -> Result<(), TestCaseError> {
    let usual = Way { watched, ..Way::DEFAULT };
    let other = ROTA[turn % ROTA.len()].map(|(executor, passes)| Way { executor, passes, ..usual });
    let verdict = bench.compare(program, runs, [usual].into_iter().chain(other));
    if verdict.is_err() && is_refused_with_no_race(program, runs) {
        println!("not compared, as the host too refuses a loop that has no race");
    } else if verdict? {
        let off = Way { passes: Passes::ALL.without(Pass::Persistent), ..usual };
        let forced = TEAMS.get(turn % 5).map(|&team| Way { team: Some(team), ..usual });
        bench.compare(program, runs, [off].into_iter().chain(forced))?;
    }
    Ok(())
}

/// The rows of about one program in some thousands are not found. That is the same on every device.
fn is_refused_with_no_race(program: &Program, runs: &[Run]) -> bool {
    let agrees = |program| Bench::host().compare(program, runs, [Way::DEFAULT]).is_ok();
    let excused = Program { may_race: true, ..program.clone() };
    !agrees(program) && agrees(&excused)
}

/// What went wrong with `child`, which reports to `folder`, if anything.
fn wait(mut child: Child, folder: &Path) -> Outcome<Option<String>> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((!status.success()).then(|| format!("ended with {status}")));
        }
        let mut latest = SystemTime::UNIX_EPOCH;
        for entry in fs::read_dir(folder)? {
            latest = latest.max(entry?.metadata()?.modified()?);
        }
        if latest + PATIENCE < SystemTime::now() {
            child.kill()?;
            child.wait()?;
            return Ok(Some("hung".to_owned()));
        }
        thread::sleep(Duration::from_millis(100));
    }
}

/// The share of `total` that falls to `index` among `workers`.
fn share(total: u32, index: u32, workers: u32) -> u32 {
    total / workers + u32::from(index < total % workers)
}

/// A seed for each worker.
fn part_of(seed: u64, index: u32) -> u64 {
    seed.wrapping_mul(1024).wrapping_add(index.into())
}

fn library() -> Outcome<Library> {
    // SAFETY: both come from `SOURCE`.
    unsafe { library_of(&Module::from_cuda("kernels.cu", SOURCE, &[]), compile_ptx(SOURCE)?) }
}

/// # Safety
///
/// Both must have the code of [`SOURCE`], unless no kernel runs.
pub(crate) unsafe fn library_of(source: &Module, ptx: Ptx) -> Outcome<Library> {
    let device = Device::first_gpu()?;
    let context = device.stream().ok_or("a GPU has a stream")?.context();
    let loaded = context.load_module(ptx)?;
    let function = |name: &str| loaded.load_function(name).expect("the source has each kernel");
    // SAFETY: the caller vouches for the code, and every bench is on the first GPU's primary context.
    Ok(unsafe {
        Library {
            open: Kernels::bind(|_| source.clone()),
            opaque: Kernels::bind(|name| Module::from_function(function(name))),
            algebra: Some(&Libraries),
        }
    })
}

/// With a stream of its own.
fn bench(library: &Library) -> Outcome<Bench> {
    Ok(Bench { device: Device::first_gpu()?, library: library.clone() })
}
