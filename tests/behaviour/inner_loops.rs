//! Short loops within an iteration, which a GPU runs several steps at a time, and their 32-bit indices.

use graph_runtime::{ErrorKind, graph};

/// Row `i` has `i` entries, so that rows end at every place in a group of steps.
const ROWS: usize = 20;
const ENTRIES: usize = ROWS * (ROWS - 1) / 2;

/// Three sums over each row, in a graph or in plain Rust: to its end, to a mark, and to a limit.
macro_rules! row_sums {
    ($($run:ident)?; $(#[$parallel:meta])? $offsets:ident, $indices:ident, $x:ident, $sums:ident) => {
        row_sums!(@$($run)? $(#[$parallel])? for row in 0..ROWS {
            let (mut all, mut to_mark, mut to_limit) = (0u32, 0u32, 0u32);
            for at in $offsets[row]..$offsets[row + 1] {
                all = all * 3 % 1009 + $x[$indices[at as usize] as usize - 1];
            }
            for at in $offsets[row]..$offsets[row + 1] {
                if $indices[at as usize] == 7 {
                    break;
                }
                to_mark += $indices[at as usize];
            }
            for at in $offsets[row]..$offsets[row + 1] {
                to_limit += $indices[at as usize];
                if to_limit > 150 {
                    break;
                }
            }
            $sums[3 * row] = all;
            $sums[3 * row + 1] = to_mark;
            $sums[3 * row + 2] = to_limit;
        })
    };
    (@graph $($code:tt)*) => { graph!(|| { $($code)* }) };
    (@$($code:tt)*) => { $($code)* };
}

everywhere! {
    fn a_row_ends_at_its_end_a_break_or_a_bad_index(on) {
        let offsets: Vec<u32> = (0..).take(ROWS + 1).map(|row| (row * row - row) / 2).collect();
        let mut indices: Vec<u32> = (0..).take(ENTRIES).map(|at| 1 + at * 11 % 23).collect();
        let (x, mut expected) = ((100..123).collect::<Vec<u32>>(), [0; 3 * ROWS]);
        row_sums!(; offsets, indices, x, expected);

        let (offsets, x) = (on.device.upload(&offsets)?, on.device.upload(&x)?);
        let run = |indices: &[u32]| {
            let (indices, mut sums) = (on.device.upload(indices)?, on.device.zeros::<u32>(3 * ROWS)?);
            on.build(row_sums!(graph; #[parallel] offsets, indices, x, sums))?.run()?;
            sums.to_vec()
        };
        assert_eq!(run(&indices)?, expected);
        assert_fails!(run(&indices[..ENTRIES - 1]), ErrorKind::Index { name, len, .. } if name == "indices" && *len == ENTRIES - 1);
        (indices[ENTRIES - 9], indices[ENTRIES - 8]) = (50, 60);
        assert_fails!(run(&indices), ErrorKind::Index { index: 49, len: 23, .. });
    }

    fn a_range_can_end_at_the_greatest_value_of_its_type(on) {
        let x = on.device.upload(&(0..256).collect::<Vec<u32>>())?;
        let mut graph = on.build(graph!(|start: u8| {
            let mut sum = 0u32;
            for at in start..u8::MAX {
                sum += x[at as usize];
            }
            sum
        }))?;
        for start in [0, 244, 250, 255] {
            assert_eq!(graph.run(start)?, (u32::from(start)..255).sum::<u32>());
        }
    }

    fn a_widened_value_is_narrow_only_until_it_changes(on) {
        let mut graph = on.build(graph!(|x: &[u32; 1], times: u32| {
            let mut wide = x[0] as u64;
            let (tripled, fits) = (wide * 3, wide < 1 << 32 && wide <= 4_294_967_295);
            let mut small = 0u32;
            for _ in 0..times {
                small += (wide < 4_000_000_001) as u32;
                wide += 1 << 32;
            }
            (tripled, fits, small, wide * 2)
        }))?;
        let found = graph.run(&on.device.upload(&[4_000_000_000u32])?, 3)?;
        assert_eq!(found, (12_000_000_000, true, 1, 8_000_000_000 + (6 << 32)));
    }
}
