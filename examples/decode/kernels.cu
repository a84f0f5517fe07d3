extern "C" __global__ void embed(
    unsigned batch, unsigned width, const float* embeddings, const unsigned* tokens, float* hidden
) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < (size_t)batch * width) {
        size_t token = tokens[i / width] % width;
        hidden[i] = embeddings[token * width + i % width];
    }
}

extern "C" __global__ void choose(
    unsigned batch, unsigned width, unsigned room, unsigned end, const unsigned* step,
    const float* scores, unsigned* tokens, unsigned* text, unsigned* open_rows
) {
    size_t row = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (row >= batch || tokens[row] == end || *step >= room) return;
    scores += row * width;
    unsigned best = 0;
    for (unsigned token = 1; token < width; token++) {
        if (scores[token] > scores[best]) best = token;
    }
    tokens[row] = text[row * room + *step] = best;
    if (best != end) atomicAdd(open_rows, 1);
}
