//! The ways a process ends, and what is seen of the whole process. Each test runs in a child.

/// Makes two tests of each function: `name::host`, and `name::gpu`, which fails with no GPU.
///
/// The function is given the way to open the device, which it must use only in its child.
macro_rules! on_each_device {
    ($(fn $name:ident($open:ident) $body:block)*) => {$(
        fn $name($open: fn() -> graph_runtime::Result<graph_runtime::Device>) $body

        mod $name {
            use graph_runtime::Device;

            #[test]
            fn host() {
                super::$name(|| Ok(Device::host()));
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                super::$name(Device::first_gpu);
            }
        }
    )*};
}

mod endings;
mod freeing;
mod program;
mod settings;
