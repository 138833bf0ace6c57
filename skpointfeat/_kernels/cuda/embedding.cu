// The distance field around each point, in radii, and its product with the ELM's solution.

struct alignas(16) Four {
    float value[4];
    __device__ Vector<float> xyz() const { return {value[0], value[1], value[2]}; }
};

// Most GPUs are slow at doubles, so a place is held as a float and the float that it lacks.
KERNEL split_places(
    const Tree* trees, const double* radii, const Point* places, Four* heads, Four* tails
) {
    const Tree tree = trees[blockIdx.x];
    for_each_in_cloud(tree.first_point() - tree.first_place + tree.size, [&](Long i) {
        const Point place = places[tree.first_place + i] / radii[blockIdx.x];
        Four head = {}, tail = {};
        for (int axis = 0; axis < 3; ++axis) {
            const double value = fmin(fmax(place[axis], -1e18), 1e18);  // Its square is a float.
            head.value[axis] = float(value), tail.value[axis] = float(value - float(value));
        }
        heads[tree.first_place + i] = head, tails[tree.first_place + i] = tail;
    });
}

// A cloud that spans few radii needs only the heads.
template <bool is_wide>
struct AroundSample {
    const Four *heads, *tails;
    Vector<float> head, tail, sample;

    __device__ Vector<float> offset(unsigned place) const {
        const Four own = heads[place];
        if (!is_wide) return own.xyz() - (head + sample);
        const Four rest = tails[place];
        return (own.xyz() - head) + (rest.xyz() - tail) - sample;
    }
    // Copies are never strictly nearer than the first of them, so they are pruned anyway.
    __device__ bool is_one_spot(unsigned) const { return false; }
};

template <bool is_wide>
__device__ inline float nearest(
    const Tree& tree, const Four* heads, const Four* tails, unsigned centre, Vector<float> sample
) {
    const AroundSample<is_wide> space = {
        heads, tails, heads[centre].xyz(), tails[centre].xyz(), sample
    };
    float bound = space.offset(centre).squared();
    walk(tree, space, bound, [&](Vector<float>, float squared, unsigned) { bound = squared; });
    return sqrt(bound);
}

// Fills (m, count) `field`. The grid's y is a run of samples.
KERNEL distance_field(
    Long count, Long first, const int* __restrict__ owners, const Tree* __restrict__ trees,
    const Four* __restrict__ heads, const Four* __restrict__ tails, const int* __restrict__ wide,
    const Vector<float>* __restrict__ samples, Long m, float* __restrict__ field
) {
    const Long i = thread_number();
    if (i >= count) return;
    const Tree tree = trees[owners[first + i]];
    const bool is_wide = wide[owners[first + i]];
    const unsigned centre = tree.first_point() - tree.first_place + first + i - tree.start;
    heads += tree.first_place, tails += tree.first_place;
    for (Long j = blockIdx.y * SAMPLE_RUN; j < m && j < (blockIdx.y + 1) * SAMPLE_RUN; ++j)
        field[j * count + i] = is_wide ? nearest<true>(tree, heads, tails, centre, samples[j])
                                       : nearest<false>(tree, heads, tails, centre, samples[j]);
}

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
