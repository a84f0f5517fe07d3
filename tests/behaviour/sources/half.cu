// Inline PTX, so that NVRTC needs no toolkit headers.
extern "C" __global__ void scale_halves(unsigned n, unsigned short factor, const unsigned short* f16s,
                                        unsigned short* bf16s) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float a, b;
    asm("cvt.f32.f16 %0, %1;" : "=f"(a) : "h"(f16s[i]));
    asm("cvt.f32.f16 %0, %1;" : "=f"(b) : "h"(factor));
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bf16s[i]) : "f"(a * b));
}
