struct Move {
    const float* from;
    float* to;
    float gain;
};

extern "C" __global__ void scale(unsigned n, const float* gain, float* x) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= *gain;
}

extern "C" __global__ void sum_matrix(unsigned rows, unsigned columns, const float* x, float* total) {
    extern __shared__ float parts[];
    unsigned thread = threadIdx.y * TILE + threadIdx.x;
    parts[thread] = 0;
    for (size_t i = thread; i < rows * columns; i += TILE * TILE) parts[thread] += x[i];
    __syncthreads();
    if (thread != 0) return;
    *total = 0;
    for (unsigned i = 0; i < TILE * TILE; i++) *total += parts[i];
}

extern "C" __global__ void move_first(Move what) { *what.to = *what.from * what.gain; }
