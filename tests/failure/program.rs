//! The graphs that the driver is watched with.

use std::sync::Arc;

use graph_runtime::blas::{self, Layout};
use graph_runtime::cudarc::driver::CudaSlice;
use graph_runtime::{Definition, DeviceBufferMut, Sender, SliceMut, graph, kernels};
use half::bf16;

use crate::recordings::host_node;

#[kernels(source = "kernels.ptx")]
unsafe extern "cuda" {
    #[threads(n)]
    pub(crate) safe fn add(n: u32, amount: u32, x: &mut [u32; n]);
}

pub(crate) type Program = Definition<'static, (SliceMut<u32>, u32), u32>;

/// Has a loop, both kinds of branch, and each kind of memory. Its kernel on `x` is switched off while `n` is zero.
pub(crate) fn varied(mut owned: impl DeviceBufferMut<Element = u32> + 'static) -> Program {
    graph!(move |x: &mut [u32; 4], n: u32| {
        let mut scratch = [0u32; 4];
        add(n, 1, &mut x);
        #[unroll(2)]
        while scratch[0] < n {
            add(4, 1, &mut scratch);
        }
        if x[0] == 0 {
            copy(&mut owned, &x);
        } else {
            add(4, 2, &mut owned);
        }
        match x[1] {
            0 => add(4, 3, &mut x),
            1 => swap(&mut x, &mut scratch),
            _ => add(4, 4, &mut x),
        }
        x[2]
    })
}

/// Has a capture block, which is recorded again for each new `x`.
pub(crate) fn recorded(mut owned: impl DeviceBufferMut<Element = u32> + 'static) -> Program {
    graph!(move |x: &mut [u32; 4], n: u32| {
        // SAFETY: the block reaches only what it lists.
        unsafe {
            capture(&mut x, &mut owned, |recorder, x, owned| {
                recorder.fork(|recorder| recorder.fill(x, 7), |recorder| recorder.fill(owned, 8))
            });
        }
        x[0] + n
    })
}

/// Has a block with a temporary on the device's own stream, and one that the host must drive.
pub(crate) fn foreign(mut owned: CudaSlice<u32>) -> Program {
    let stream = Arc::clone(owned.stream());
    // SAFETY: there is only the one stream.
    unsafe { stream.context().disable_event_tracking() };
    graph!(move |x: &mut [u32; 4], n: u32| {
        // SAFETY: the blocks reach only what they list, and a temporary.
        unsafe {
            capture(&x, &mut owned, move |recorder, x, mut owned| {
                recorder.use_stream(&stream)?;
                recorder.launch(add, (4, 1, &mut owned))?;
                let copy = recorder.cuda_slice(x)?.try_clone()?;
                Ok(stream.memcpy_dtod(&copy, recorder.cuda_slice_mut(owned)?)?)
            });
            for _ in 0..n {
                capture(&mut x, |recorder, _| host_node(recorder));
            }
        }
        x[0]
    })
}

/// Has a product of halves and a batch of them, which are recorded again for each new `n`.
pub(crate) fn products(mut owned: impl DeviceBufferMut<Element = u32> + 'static) -> Program {
    let square = Layout::new(2, 2);
    graph!(move |x: &mut [u32; 4], n: u32| {
        let a = [bf16::ONE; 12];
        let mut c = [bf16::ZERO; 8];
        blas::gemm(1.0, &a[n..][..4], square, &a[..4], square, 0.0, &mut c[..4]);
        blas::gemm_batched(2, 1.0, &a[n..][..8], square, 4, &a[..4], square, 0, 1.0, &mut c);
        owned[0] = c[0].to_f32() as u32;
        x[0]
    })
}

/// Sends a scalar and a range in a loop.
pub(crate) fn sending(sender: Sender<u32>) -> Program {
    graph!(move |x: &mut [u32; 4], n: u32| {
        #[unroll(2)]
        while sender.send(n) && sender.send(&x) {
            add(n, 1, &mut x);
        }
        x[0]
    })
}
