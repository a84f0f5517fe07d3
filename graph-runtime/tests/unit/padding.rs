//! How many idle kernels a loop's body is padded with.

use super::{Edge, Link, Padding};

/// Chains side by side. `k` is a kernel, `p` one with PDL, `?` one that may not run, and a digit a
/// recording of so many.
fn padding_of(chains: &str) -> (Vec<usize>, usize) {
    let mut nodes = Vec::new();
    for (index, letter) in chains.split(' ').flat_map(str::char_indices) {
        let edge = (index > 0).then(|| Edge { from: nodes.len() - 1, pdl: letter == 'p' });
        nodes.push((edge, letter.to_string().parse().unwrap_or(usize::from(letter != '?'))));
    }
    let links =
        nodes.iter().map(|(edge, kernels)| Link { after: edge.as_slice(), kernels: *kernels });
    let Padding { after, kernels } = Padding::of(&links.collect::<Vec<_>>());
    (after, kernels)
}

#[test]
fn a_short_chain_is_made_up_to_four_kernels() {
    assert_eq!(["k", "kk", "kkk", "kkkk"].map(|chain| padding_of(chain).1), [3, 2, 1, 0]);
}

#[test]
fn a_programmatic_dependent_launch_does_not_count() {
    assert_eq!(["kppppppppppppppp", "kppkppk"].map(|chain| padding_of(chain).1), [3, 1]);
}

#[test]
fn each_kernel_of_a_recording_counts() {
    assert_eq!(["0k", "2k", "3k"].map(|chain| padding_of(chain).1), [3, 1, 0]);
}

#[test]
fn what_may_not_run_does_not_count() {
    assert_eq!(padding_of("??k?"), (vec![3], 3));
}

#[test]
fn a_short_branch_is_joined_to_the_others() {
    assert_eq!(padding_of("k k"), (vec![0, 1], 3));
    assert_eq!(padding_of("kkkkkk k"), (vec![5, 6], 1));
    assert_eq!(padding_of("kkkk kkkk").1, 0);
}
