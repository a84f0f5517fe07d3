extern "C" __global__ void scale(unsigned n, float factor, float* x) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= factor;
}

extern "C" __global__ void sum(unsigned n, const float* x, float* total) {
    *total = 0.0f;
    for (unsigned i = 0; i < n; i++) *total += x[i];
}
