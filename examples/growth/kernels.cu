extern "C" __global__ void accumulate(const unsigned* from, unsigned* to) {
    *to += *from;
}
