//! Kernels for the cases to call.

#[graph_runtime::kernels(source = "kernels.cu")]
unsafe extern "cuda" {
    #[threads(n)]
    pub(crate) safe fn halve(n: u32, x: &mut [f32; n]);

    #[threads(n)]
    pub(crate) safe fn add(n: u32, x: &[f32; n], y: &mut [f32; n]);

    #[launch(grid = 1, block = 1)]
    pub(crate) safe fn magnitude(n: u32, x: &[f32; n], size: &mut f32);

    /// Each element must be the index of an element.
    #[launch(grid = 1, block = 1)]
    pub(crate) unsafe fn gather(n: u32, x: &mut [f32; n]);
}
