#include "index.cuh"

extern "C" __global__ void halve(unsigned n, float* x) {
    if (thread_index() < n) x[thread_index()] /= 2;
}
