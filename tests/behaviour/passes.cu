// Kernels with the features that a rewrite could break. Each block reads what other blocks of the
// kernel before it wrote, so a load that comes too early, or from a stale cache, changes the result.

__device__ __noinline__ unsigned scramble(const unsigned* __restrict__ from, unsigned i) {
    return __ldg(from + i) * 2654435761u + i;
}

extern "C" __global__ void gather(unsigned n, const unsigned* __restrict__ from, unsigned* __restrict__ to) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    to[i] = scramble(from, n - 1 - i) ^ from[(i + 257) % n];
}

extern "C" __global__ void mirror(unsigned n, const unsigned* __restrict__ from, unsigned* to, unsigned* total) {
    __shared__ unsigned tile[256];
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i < n ? from[i] : 0;
    __syncthreads();
    if (i < n) to[i] = tile[255 - threadIdx.x] + 1;
    if (threadIdx.x == 0) atomicAdd(total, tile[1]);
}

extern "C" __global__ void touch_first(unsigned n, const unsigned* mark, unsigned* x) {
    if (blockIdx.x + threadIdx.x == 0 && n > 0) x[0] = x[0] * 31 + *mark;
}
