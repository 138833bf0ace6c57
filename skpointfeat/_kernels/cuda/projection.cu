// The product of the distance field with the ELM's solution.

// The grid's x and y are a tile's columns and rows, and a thread sums 4 x 4 of them.
// cuBLAS would round differently for each size of batch.
KERNEL project_field(
    Long count, const float* __restrict__ field, const float* __restrict__ projection, Long m,
    Long k, const int* owners, const Cloud* outputs, const int* rows, Long first_column
) {
    constexpr int STEP = 32, ACROSS_TILE = TILE_COLUMNS / 4;
    static_assert(TILE_ROWS * TILE_COLUMNS == 16 * BLOCK, "the threads cover the tile");
    __shared__ Four distances[STEP][TILE_ROWS / 4], weights[STEP][ACROSS_TILE];
    const Long left = Long(blockIdx.x) * TILE_COLUMNS, top = Long(blockIdx.y) * TILE_ROWS;
    const int down = threadIdx.x / ACROSS_TILE, across = threadIdx.x % ACROSS_TILE;
    float sums[4][4] = {};
    for (Long first = 0; first < m; first += STEP) {
#pragma unroll
        for (int part = 0; part < STEP; part += BLOCK / TILE_ROWS) {
            const int j = part + threadIdx.x / TILE_ROWS, i = threadIdx.x % TILE_ROWS;
            const bool exists = first + j < m && top + i < count;
            distances[j][i / 4].value[i % 4] = exists ? field[(first + j) * count + top + i] : 0;
        }
#pragma unroll
        for (int part = 0; part < STEP; part += BLOCK / TILE_COLUMNS) {
            const int j = part + threadIdx.x / TILE_COLUMNS, i = threadIdx.x % TILE_COLUMNS;
            const bool exists = first + j < m && left + i < k;
            weights[j][i / 4].value[i % 4] = exists ? projection[(first + j) * k + left + i] : 0;
        }
        __syncthreads();
#pragma unroll
        for (int j = 0; j < STEP; ++j) {
            const Four a = distances[j][down], b = weights[j][across];
            for (int r = 0; r < 4; ++r)
                for (int c = 0; c < 4; ++c) sums[r][c] = fma(a.value[r], b.value[c], sums[r][c]);
        }
        __syncthreads();
    }
#pragma unroll
    for (int r = 0; r < 4; ++r) {
        const Long i = top + 4 * down + r;
        if (i >= count) return;
        const Cloud out = outputs[owners[i]];
#pragma unroll
        for (int c = 0; c < 4; ++c) {
            const Long column = left + 4 * across + c;
            if (column < k) out.set(rows[i], first_column + column, sums[r][c]);
        }
    }
}
