#include "sizes.h"
#include "tiles/all.h"

extern "C" __global__ void count(unsigned* n) {
    *n = ROWS * TILE;
}
