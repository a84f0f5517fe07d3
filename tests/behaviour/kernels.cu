#define EACH(i, n) for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

extern "C" __global__ void add(unsigned n, unsigned amount, unsigned* x) {
    EACH(i, n) x[i] += amount;
}

extern "C" __global__ void successor(unsigned n, const unsigned* __restrict__ from, unsigned* __restrict__ to) {
    EACH(i, n) to[i] = from[(i + 1) % n] * 3 + 1;
}

extern "C" __global__ void sum(unsigned n, const unsigned* x, unsigned* total) {
    EACH(i, n) atomicAdd(total, x[i]);
}

extern "C" __global__ void mix(const unsigned* mark, unsigned* hash) {
    *hash = *hash * 31 + *mark;
}

extern "C" __global__ void note(unsigned mark, unsigned* hash) {
    *hash = *hash * 31 + mark;
}
