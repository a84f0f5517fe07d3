// This file has a byte order mark and CRLF line ends, as some editors save it.
#ifdef GAIN
#include <affine.cuh>
#else
#define AFFINE(x) \
    (x)
#endif

extern "C" __global__ void affine(unsigned* x) {
    *x = AFFINE(*x);
}
