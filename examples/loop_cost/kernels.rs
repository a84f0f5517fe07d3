//! The kernels, with the baseline's launch shapes.

use graph_runtime::kernels;

/// Four blocks of 256 for each of an H100's 132 multiprocessors, at the most.
fn blocks(n: i32) -> u32 {
    n.unsigned_abs().div_ceil(256).min(132 * 4)
}

#[kernels(source = "kernels.cu")]
unsafe extern "cuda" {
    /// `side` must be positive, and divide `n`.
    #[launch(grid = blocks(n), block = 256)]
    pub(crate) unsafe fn apply(side: i32, n: i32, p: &[f64; n], ap: &mut [f64; n], pap: &mut f64);

    #[launch(grid = blocks(n), block = 256)]
    pub(crate) safe fn advance(
        n: i32,
        rr: &f64,
        pap: &f64,
        p: &[f64; n],
        ap: &[f64; n],
        x: &mut [f64; n],
        r: &mut [f64; n],
        rr_next: &mut f64,
    );

    #[launch(grid = blocks(n), block = 256)]
    pub(crate) safe fn turn(n: i32, rr: &f64, rr_next: &f64, r: &[f64; n], p: &mut [f64; n]);

    #[threads(n)]
    pub(crate) safe fn step(n: i32, x: &mut [f64; n]);

    #[threads(n)]
    pub(crate) safe fn step_by(n: i32, amount: u32, x: &mut [f64; n]);

    #[threads(n)]
    pub(crate) safe fn successor(n: i32, from: &[f64; n], to: &mut [f64; n]);

    /// `mine` must be 0 or 1.
    #[launch(grid = 1, block = 1)]
    pub(crate) unsafe fn arm(mine: i32, sums: &mut [i32; 2]);
}

#[kernels]
unsafe extern "cuda" {
    #[threads(n)]
    #[link_name = "step"]
    pub(crate) safe fn unbound_step(n: i32, x: &mut [f64; n]);
}
