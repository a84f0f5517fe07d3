struct Line {
    unsigned char steps;
    double slope;
    short offset;
};

struct Gather {
    Line line;
    const unsigned* picks;
    const double* from;
    double* to;
    unsigned* calls;
};

__device__ double follow(Line line, double x) {
    for (int step = 0; step < line.steps; ++step) x = x * line.slope + line.offset;
    return x;
}

extern "C" __global__ void apply(Line line, double* x) {
    *x = follow(line, *x);
}

extern "C" __global__ void apply_stored(const Line* line, double* x) {
    *x = follow(*line, *x);
}

extern "C" __global__ void gather(unsigned n, Gather job) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) job.to[i] = follow(job.line, job.from[job.picks[i]]);
    if (i == 0) *job.calls += 1;
}

extern "C" __global__ void list(
    unsigned char p1, double p2, short p3, float p4, long long p5, unsigned p6, unsigned char p7,
    double p8, short p9, float p10, long long p11, unsigned p12, unsigned char p13, double p14,
    short p15, float p16, long long p17, unsigned p18, unsigned char p19, double p20, short p21,
    float p22, long long p23, unsigned p24, unsigned char p25, double p26, short p27, float p28,
    long long p29, double* out) {
    double all[] = {
        double(p1), double(p2), double(p3), double(p4), double(p5), double(p6), double(p7),
        double(p8), double(p9), double(p10), double(p11), double(p12), double(p13), double(p14),
        double(p15), double(p16), double(p17), double(p18), double(p19), double(p20), double(p21),
        double(p22), double(p23), double(p24), double(p25), double(p26), double(p27), double(p28),
        double(p29)};
    for (int i = 0; i < 29; ++i) out[i] = all[i];
}
