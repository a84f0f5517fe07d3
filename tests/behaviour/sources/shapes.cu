extern "C" __global__ void number_2d(unsigned width, unsigned height, unsigned* cells) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) cells[y * width + x] += y * width + x + 1;
}

extern "C" __global__ void number_3d(unsigned width, unsigned height, unsigned depth,
                                     unsigned* cells) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned z = blockIdx.z * blockDim.z + threadIdx.z, i = (z * height + y) * width + x;
    if (x < width && y < height && z < depth) cells[i] += i + 1;
}

extern "C" __global__ void count_threads(long long rows, long long side, unsigned* count) {
    atomicAdd(count, 1u);
}

extern "C" __global__ void reverse(unsigned n, unsigned* x) {
    extern __shared__ unsigned staged[];
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) x[i] = staged[n - 1 - i];
}
