#include "offset.cuh"

#define AFFINE(x) (GAIN * (x) + OFFSET)
