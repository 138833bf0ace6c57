// What the choice of a pose measures on each cloud's points. `Shapes` describes the results.

struct Shape {
    const Point* const points;
    const Long size;

    __device__ Shape(const Cloud* clouds, const Point* all)
        : points(all + clouds[blockIdx.x].start), size(clouds[blockIdx.x].size) {}

    template <class Term>
    __device__ auto mean(Term term) const {
        decltype(term(points[0])) total = {};
        for (Long row = threadIdx.x; row < size; row += BLOCK) total = total + term(points[row]);
        return block_sum(total) / double(size);
    }

    // The greatest term(point, row).
    template <class Term>
    __device__ double most(Term term) const {
        double greatest = -infinity();
        for (Long row = threadIdx.x; row < size; row += BLOCK)
            greatest = fmax(greatest, term(points[row], row));
        return block_max(greatest);
    }
};

__device__ inline double lean(Point p) { return p.dot({GENERIC[0], GENERIC[1], GENERIC[2]}); }

// The grid's y is a row of the matrix.
KERNEL shape_moments(const Cloud* clouds, const Point* points, Point* out) {
    const Shape shape(clouds, points);
    const Point mean = shape.mean([](Point p) { return p; });
    const Point row = shape.mean([](Point p) { return p * p[blockIdx.y]; });
    if (threadIdx.x == 0) out[3 * blockIdx.x + blockIdx.y] = row - mean * mean[blockIdx.y];
}

struct Farthest {
    Point point;
    double length;
};

KERNEL shape_farthest(
    const Cloud* clouds, const Point* points, const Matrix* axes, Long first, const Long* stops,
    const double* tolerances, Farthest* out
) {
    const Shape shape(clouds, points);
    auto length = [&](Point p, Long) {
        const Point along = axes[blockIdx.x] * p;
        double squared = 0;
        for (int axis = first; axis < stops[blockIdx.x]; ++axis)
            squared = fma(along[axis], along[axis], squared);
        return sqrt(squared);
    };
    const double longest = shape.most(length), least = longest - tolerances[blockIdx.x];
    auto leaning = [&](Point p, Long row) {
        return length(p, row) >= least ? lean(p) : -infinity();
    };
    const double best = shape.most(leaning);
    const double chosen =
        shape.most([&](Point p, Long row) { return leaning(p, row) >= best ? double(row) : 0.0; });
    if (threadIdx.x == 0) out[blockIdx.x] = {shape.points[Long(chosen)], longest};
}

// The grid's y is the flip.
KERNEL shape_flip_scores(
    const Cloud* clouds, const Point* points, const Matrix* axes, Long rule, double* out
) {
    const double* signs = FLIPS + 3 * blockIdx.y;
    const Matrix own = axes[blockIdx.x];
    const Matrix flipped = {own.x * signs[0], own.y * signs[1], own.z * signs[2]};
    const double score = Shape(clouds, points).mean([&](Point p) {
        p = flipped * p;
        return rule == SKEW ? p.dot({p.x * p.x, p.y * p.y, p.z * p.z}) : sin(4 * lean(p) + 1);
    });
    if (threadIdx.x == 0) out[blockIdx.x * gridDim.y + blockIdx.y] = score;
}

// Lowers (clouds, m) `fields` to the distances from (3, m) samples. The grid's y shares out
// the points, and its z the samples.
KERNEL shape_distance_fields(
    const Cloud* clouds, const Point* points, const Matrix* axes, const float* samples, Long m,
    float* fields
) {
    __shared__ Four part[BLOCK];
    const Shape shape(clouds, points);
    const Long own = Long(blockIdx.z) * BLOCK + threadIdx.x, j = own < m ? own : 0;
    const Vector<float> sample = {samples[j], samples[m + j], samples[2 * m + j]};
    float closest = infinity();
    for (Long first = Long(blockIdx.y) * BLOCK; first < shape.size;
         first += Long(gridDim.y) * BLOCK) {
        const int count = shape.size - first < BLOCK ? shape.size - first : BLOCK;
        if (threadIdx.x < count) {
            const Point p = axes[blockIdx.x] * shape.points[first + threadIdx.x];
            part[threadIdx.x] = {{float(p.x), float(p.y), float(p.z), 0}};
        }
        __syncthreads();
        for (int i = 0; i < count; ++i) {
            const Four point = part[i];
            closest = fmin(closest, (sample - point.xyz()).squared());
        }
        __syncthreads();
    }
    // Positive floats are in the order of their bits.
    atomicMin((int*)(fields + blockIdx.x * m + j), __float_as_int(sqrt(closest)));
}
