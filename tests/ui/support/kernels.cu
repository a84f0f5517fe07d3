extern "C" __global__ void halve(unsigned n, float* x) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] /= 2;
}

extern "C" __global__ void add(unsigned n, const float* x, float* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += x[i];
}

extern "C" __global__ void magnitude(unsigned n, const float* x, float* size) {
    *size = 0;
    for (unsigned i = 0; i < n; i++) *size += fabsf(x[i]);
}

extern "C" __global__ void gather(unsigned n, float* x) {
    for (unsigned i = 0; i < n; i++) x[i] = x[(unsigned)x[i]];
}

extern "C" __global__ void plain() {}

__global__ void mangled() {}
