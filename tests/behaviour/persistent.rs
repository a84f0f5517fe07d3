//! Loops that become one kernel, on each kind of team.

use std::time::Duration;

use graph_runtime::{Device, ErrorKind, Executor, Pass, Passes, fragment, graph};
use graph_workspace::cg::conjugate_gradients;
use graph_workspace::product::multiply;

use crate::kernels::{add, cpu};
use crate::launches::wait_for_progress;
use crate::setup::Setup;

/// A length for each kind of team, with one and with two iterations for each thread.
const TEAMS: [(u32, &str); 6] = [
    (20, "one block"),
    (1500, "one block"),
    (3000, "a cluster"),
    (20_001, "a cluster"),
    (40_000, "a cooperative grid"),
    (70_001, "a cooperative grid"),
];

const SEVERAL_LAUNCHES: Duration = Duration::from_millis(250);

#[track_caller]
fn assert_says(on: &Setup, explained: &str, remark: &str) {
    let applies = on.passes.contains(Pass::Persistent) && on.executor == Executor::Graph;
    assert_eq!(explained.contains(remark), applies, "{remark}:\n{explained}");
}

/// Each step needs its neighbours' results, a sum and a maximum. Gives the last of each.
#[fragment]
fn diffuse(x: &mut [u32], total: &mut [u32], steps: u32) -> (u32, u32) {
    let n = x.len();
    let mut next = [0; n];
    let (mut sum, mut highest) = (0, 0);
    for step in 0..steps {
        sum = step;
        #[parallel]
        for i in 0..n {
            next[i] = x[(i + 1) % n] * 3 + x[n - 1 - i] + highest % 7;
            sum += next[i];
        }
        highest = 0;
        #[parallel]
        for i in 0..n {
            total[i] += next[i] ^ sum;
            highest = highest.max(total[i]);
        }
        #[parallel]
        for i in 0..n {
            x[i] = next[i] + highest % 5;
        }
    }
    (sum, highest)
}

fn diffuse_in_rust(x: &mut Vec<u32>, total: &mut [u32], steps: u32) -> (u32, u32) {
    let (n, mut sum, mut highest) = (x.len(), 0, 0);
    for step in 0..steps {
        let mix = |i: usize| {
            x[(i + 1) % n].wrapping_mul(3).wrapping_add(x[n - 1 - i]).wrapping_add(highest % 7)
        };
        let next: Vec<u32> = (0..n).map(mix).collect();
        sum = next.iter().fold(step, |sum, &next| sum.wrapping_add(next));
        total
            .iter_mut()
            .zip(&next)
            .for_each(|(total, next)| *total = total.wrapping_add(next ^ sum));
        highest = total.iter().copied().max().unwrap_or(0);
        *x = next.iter().map(|next| next.wrapping_add(highest % 5)).collect();
    }
    (sum, highest)
}

everywhere! {
    fn each_team_keeps_its_threads_in_step(on) {
        for (n, team) in TEAMS {
            let mut graph = on.build(graph!(|x: &mut [u32; n], total: &mut [u32; n], steps: u32| diffuse(x, total, steps)))?;
            let (mut expected, mut totals) = ((0..n).collect::<Vec<_>>(), vec![1; n as usize]);
            let (mut x, mut total) = (on.device.upload(&expected)?, on.device.upload(&totals)?);
            for steps in [0, 1, 2] {
                assert_eq!(graph.run(&mut x, &mut total, steps)?, diffuse_in_rust(&mut expected, &mut totals, steps), "{n}");
                assert_eq!((x.to_vec()?, total.to_vec()?), (expected.clone(), totals.clone()));
                (x, total) = (on.device.upload(&expected)?, on.device.upload(&totals)?);
            }
            assert_says(on, &graph.explain(), &format!("persistent kernel: {team}"));
            assert_says(on, &graph.explain(), "keeps `total` in registers");
        }
    }

    fn each_run_gets_a_team_for_its_length(on) {
        let mut graph = on.build(graph!(|x: &mut [u32], total: &mut [u32]| diffuse(x, total, 2)))?;
        for n in [100, 0, 16_385, 270_000, 16_384] {
            let (mut expected, mut totals) = ((0..n).collect::<Vec<_>>(), vec![1; n as usize]);
            let (mut x, mut total) = (on.device.upload(&expected)?, on.device.upload(&totals)?);
            assert_eq!(graph.run(&mut x, &mut total)?, diffuse_in_rust(&mut expected, &mut totals, 2), "{n}");
            assert_eq!((x.to_vec()?, total.to_vec()?), (expected, totals));
        }
        assert_says(on, &graph.explain(), "at most 16384 iterations");
    }

    fn a_sum_has_the_bits_that_it_has_with_the_pass_off(on) {
        for (n, _) in TEAMS {
            let x = on.device.upload(&(1..=n).map(|i| f64::from(i % 1013).sqrt() - 21.0).collect::<Vec<_>>())?;
            let sums = || graph!(|| {
                let (mut flat, mut rows) = (0.0, 0.0);
                for _ in 0..2 {
                    #[parallel]
                    for i in 0..n {
                        flat += x[i] / 3.0;
                    }
                    #[parallel]
                    for row in 0..n / 100 {
                        let mut sum = 0.0;
                        #[parallel]
                        for column in 0..100 {
                            sum += x[row * 100 + column];
                        }
                        rows += sum * flat;
                    }
                }
                (flat, rows)
            });
            let without = on.with_passes(on.passes.without(Pass::Persistent));
            assert_eq!(on.build(sums())?.run()?, without.build(sums())?.run()?, "{n}");
        }
    }

    fn scalar_code_shares_buffers_with_the_loops(on) {
        for (n, _) in TEAMS {
            let mut graph = on.build(graph!(|x: &mut [u32; n], history: &mut [u32; 4]| {
                let mut other = [5; n];
                for step in 0..4 {
                    x[n - 1 - step] += x[step] + 1;
                    #[parallel]
                    for i in 0..n {
                        other[i] += x[n - 1 - i] + history[i % 4];
                    }
                    for earlier in 0..=step {
                        history[earlier] += other[step] + history[step];
                    }
                    if step % 2 == 0 {
                        swap(&mut x, &mut other);
                    } else {
                        fill(&mut other[..n / 2], history[0]);
                    }
                }
            }))?;
            let (last, mut expected) = (n as usize - 1, (0..n).collect::<Vec<_>>());
            let (mut x, mut history) = (on.device.upload(&expected)?, on.device.upload(&[1u32, 2, 3, 4])?);
            let (mut other, mut past) = (vec![5; last + 1], [1, 2, 3, 4]);
            for step in 0..4 {
                expected[last - step] += expected[step] + 1;
                (0..=last).for_each(|i| other[i] += expected[last - i] + past[i % 4]);
                (0..=step).for_each(|earlier| past[earlier] += other[step] + past[step]);
                if step % 2 == 0 {
                    std::mem::swap(&mut expected, &mut other);
                } else {
                    other[..n as usize / 2].fill(past[0]);
                }
            }
            graph.run(&mut x, &mut history)?;
            assert_eq!((x.to_vec()?, history.to_vec()?), (expected, past.to_vec()), "{n}");
            assert_says(on, &graph.explain(), "keeps `history` in shared memory");
        }
    }

    fn an_error_in_one_thread_ends_them_all(on) {
        for (n, _) in TEAMS {
            let mut graph = on.build(graph!(|x: &mut [u32; n], first_bad: u32, divisor: u32| {
                let table = [1, 2, 3];
                for step in 0..3u32 {
                    #[parallel]
                    for i in 0..n {
                        x[i] += table[if i >= first_bad { step * i } else { step }];
                    }
                    x[0] /= divisor;
                }
            }))?;
            let mut run = |first_bad, divisor| {
                let mut x = on.device.zeros::<u32>(n as usize)?;
                graph.run(&mut x, first_bad, divisor).and_then(|()| x.to_vec())
            };
            for first_bad in [n - 1, n / 2] {
                assert_fails!(run(first_bad, 1), &ErrorKind::Index { index, .. } if index == first_bad.into());
            }
            assert_fails!(run(3, 0), ErrorKind::DivisionByZero);
            assert_eq!(run(n, 1)?, vec![6; n as usize]);
        }
    }

    fn a_run_of_loops_between_kernels_is_one_kernel(on) {
        let mut graph = on.build(graph!(|x: &mut [u32; 4096], cycles: u32| {
            let mut coarse = [0; 2048];
            for _ in 0..cycles {
                add(4096, 1, &mut x);
                #[parallel]
                for i in 0..2048 {
                    coarse[i] = x[2 * i] ^ x[2 * i + 1];
                }
                #[parallel]
                for i in 0..4096 {
                    x[i] += coarse[2047 - i / 2] % 9;
                }
            }
        }))?;
        let mut expected: Vec<u32> = (0..4096).collect();
        let mut x = on.device.upload(&expected)?;
        for _ in 0..7 {
            cpu::add(4096, 1, &mut expected);
            let coarse: Vec<_> = expected.chunks(2).map(|pair| pair[0] ^ pair[1]).collect();
            expected.iter_mut().enumerate().for_each(|(i, x)| *x += coarse[2047 - i / 2] % 9);
        }
        graph.run(&mut x, 7)?;
        assert_eq!(x.to_vec()?, expected);
        assert_says(on, &graph.explain(), "persistent kernel: a cluster");
        assert_eq!(graph.explain().contains("not a persistent kernel, as it calls `add`"), on.passes.contains(Pass::Persistent));
    }
}

// Another thread's `cuMemFree` would wait for the endless run, and keep its launch from returning.
everywhere! {
    alone;
}

// Another test's driver call may wait for a run, and hold up the thread that is to cancel it.
everywhere! {
    alone;

    /// The loops go on until a cancel, which comes after the kernel has been launched again.
    fn a_long_run_goes_on_where_each_launch_has_stopped(on) {
        let teams = if on.device.stream().is_some() { &TEAMS[..] } else { &TEAMS[..1] };
        for &(n, _) in teams.iter().step_by(2) {
            // A step that is lost or made twice divides by zero.
            let counting = || graph!(|x: &mut [u64; n], counts: &mut [u64; 2]| while counts[0] < u64::MAX {
                counts[0] += 1;
                for _ in 0..3 {
                    let mut lowest = u64::MAX;
                    #[parallel]
                    for i in 0..n {
                        x[i] += 1;
                        lowest = lowest.min(x[i]);
                    }
                    counts[1] += 1;
                    counts[1] /= (lowest == counts[1]) as u64;
                }
                counts[0] /= (counts[1] == 3 * counts[0]) as u64;
                progress(counts[0]);
            });
            let (mut x, mut counts) = (on.device.zeros::<u64>(n as usize)?, on.device.zeros::<u64>(2)?);
            let mut graph = on.build(counting().cancellable().timeout(Duration::from_secs(60)))?;
            let cancelled = graph.run_while((&mut x, &mut counts), |running| {
                wait_for_progress(running.monitor(), 1.0);
                std::thread::sleep(SEVERAL_LAUNCHES);
                running.monitor().cancel().unwrap();
            });
            assert_fails!(cancelled, ErrorKind::Cancelled);

            let (mut x, mut counts) = (on.device.zeros::<u64>(n as usize)?, on.device.zeros::<u64>(2)?);
            let mut graph = on.build(counting().timeout(Duration::from_millis(5)))?;
            assert_fails!(graph.run(&mut x, &mut counts), ErrorKind::Timeout { .. });
        }
    }
}

on_a_gpu! {
    fn a_solver_gives_the_bits_that_the_host_gives(on) {
        for rows in [1100_u32, 3000, 40_000] {
            // A chain, whose diagonal is uneven.
            let (mut offsets, mut indices, mut values) = (vec![0_u32], Vec::new(), Vec::new());
            let diagonal = |row: u32| 2.1 + f64::from(row % 17).sqrt();
            for row in 0..rows {
                for column in row.saturating_sub(1)..rows.min(row + 2) {
                    indices.push(column);
                    values.push(if column == row { diagonal(row) } else { -1.0 });
                }
                offsets.push(u32::try_from(indices.len()).unwrap());
            }
            let solve = |on: &Setup| -> graph_runtime::Result<_> {
                let device = &on.device;
                let (offsets, indices, values) = (device.upload(&offsets)?, device.upload(&indices)?, device.upload(&values)?);
                let inverse = device.upload(&(0..rows).map(|row| 1.0 / diagonal(row)).collect::<Vec<_>>())?;
                let (b, mut x) = (device.upload(&vec![1.0; rows as usize])?, device.zeros::<f64>(rows as usize)?);
                let ending = on.build(graph!(|| {
                    conjugate_gradients(
                        |p: &[f64], ap: &mut [f64]| multiply(&offsets, &indices, &values, p, ap),
                        &inverse,
                        &b,
                        &mut x,
                        1e-12,
                        100,
                    )
                }))?
                .run()?;
                Ok((ending, x.to_vec()?))
            };
            let host = Setup { device: Device::host(), executor: Executor::Graph, passes: Passes::ALL };
            assert_eq!(solve(on)?, solve(&host)?, "{rows}");
        }
    }
}
