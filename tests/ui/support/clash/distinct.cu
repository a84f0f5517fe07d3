#include "sizes.h"
#include "tiles/sizes.h"

extern "C" __global__ void count(unsigned* n) {
    *n = ROWS * TILE;
}
