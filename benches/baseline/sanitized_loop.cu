// A sound, hand-written WHILE graph, which loses the context under compute-sanitizer on a shared GPU:
//
//   for i in $(seq 8); do compute-sanitizer sanitized_loop & done
//
// Built with -DSHARED_MEMORY, it has no race, but `--tool racecheck` reports one in each run.

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

constexpr int TRIPS = 8, RUNS = 30;
#ifdef SHARED_MEMORY
constexpr int KERNELS = 1;
constexpr unsigned BLOCKS = 4, THREADS = 128;
#else
constexpr int KERNELS = 4;
constexpr unsigned BLOCKS = 1, THREADS = 1;
#endif

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    std::printf("%s\n", cudaGetErrorName(error));
    std::exit(1);
}

__global__ void advance(int* launches, cudaGraphConditionalHandle goes_on) {
#ifdef SHARED_MEMORY
    __shared__ volatile unsigned staged[THREADS];
    staged[threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (blockIdx.x != 0 || staged[THREADS - 1 - threadIdx.x] != 0) return;
#endif
    cudaGraphSetConditional(goes_on, ++*launches % (TRIPS * KERNELS) != 0);
}

int main() {
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    int* launches;
    check(cudaMalloc(&launches, sizeof(int)));
    check(cudaMemsetAsync(launches, 0, sizeof(int), stream));

    cudaGraph_t graph;
    check(cudaGraphCreate(&graph, 0));
    cudaGraphConditionalHandle goes_on;
    check(cudaGraphConditionalHandleCreate(&goes_on, graph, 1, cudaGraphCondAssignDefault));
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    loop.conditional.handle = goes_on;
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    cudaGraphNode_t last;
    check(cudaGraphAddNode(&last, graph, nullptr, nullptr, 0, &loop));

    void* arguments[] = {&launches, &goes_on};
    for (int index = 0; index < KERNELS; index++) {
        cudaGraphNodeParams kernel = {cudaGraphNodeTypeKernel};
        kernel.kernel.func = reinterpret_cast<void*>(advance);
        kernel.kernel.gridDim = {BLOCKS, 1, 1};
        kernel.kernel.blockDim = {THREADS, 1, 1};
        kernel.kernel.kernelParams = arguments;
        cudaGraphNode_t ahead = last;
        check(cudaGraphAddNode(&last, loop.conditional.phGraph_out[0], index ? &ahead : nullptr, nullptr,
                               index ? 1 : 0, &kernel));
    }

    cudaGraphExec_t executable;
    check(cudaGraphInstantiate(&executable, graph, 0));
    for (int run = 0; run < RUNS; run++) {
        check(cudaGraphLaunch(executable, stream));
        check(cudaStreamSynchronize(stream));
    }
    std::printf("no failure\n");
}
