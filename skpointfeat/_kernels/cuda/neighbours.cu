// The nearest neighbours of a cloud's own points, with ties included.
// A point that coincides with the query is not its neighbour. Other copies all count.

struct AroundPoint {
    const Tree tree;
    const Point* const places;
    const Point place;

    __device__ AroundPoint(Long position, const int* owners, const Tree* trees, const Point* all)
        : tree(trees[owners[position]]),
          places(all + tree.first_place),
          place(all[tree.first_point() + position - tree.start]) {}

    __device__ Point offset(unsigned other) const { return places[other] - place; }

    __device__ bool is_one_spot(unsigned node) const {
        const Point &low = places[2 * node], &high = places[2 * node + 1];
        return low.x == high.x && low.y == high.y && low.z == high.z;
    }

    __device__ double noise() const {
        return tree.eps * (fmax(fmax(fabs(place.x), fabs(place.y)), fabs(place.z)) + tree.offset);
    }

    // The squared distance up to which points tie with `distance`.
    __device__ double widened(double distance) const {
        const double limit = distance + tie_tolerance(distance, noise() + tree.eps * distance);
        return limit * limit;
    }

    // Calls visit(offset, copies) for squared distances above `skip` and up to `limit`.
    template <class Visit>
    __device__ void each_between(double skip, double limit, Visit visit) const {
        const double bound = nextafter(limit, infinity());
        walk(tree, *this, bound, [&](Point offset, double squared, unsigned copies, unsigned) {
            if (squared > skip) visit(offset, copies);
        });
    }
};

// The greatest value is first. Threads' heaps are interleaved, so that they load together.
struct Heap {
    double* const values;
    const Long step;
    int size = 0;

    __device__ double& operator[](int at) const { return values[at * step]; }

    __device__ void push(double value) {
        int at = size++;
        for (; at > 0 && (*this)[(at - 1) / 2] < value; at = (at - 1) / 2)
            (*this)[at] = (*this)[(at - 1) / 2];
        (*this)[at] = value;
    }

    __device__ void replace_greatest(double value) {
        int at = 0;
        for (int child = 1; child < size; at = child, child = 2 * at + 1) {
            child += child + 1 < size && (*this)[child + 1] > (*this)[child];
            if ((*this)[child] <= value) break;
            (*this)[at] = (*this)[child];
        }
        (*this)[at] = value;
    }

    __device__ void drop_greatest() { replace_greatest((*this)[--size]); }
};

// Fills (ranks, count) `distances`. A cloud with too few points gives its farthest, or else 0.
KERNEL rank_distances(
    Long count, Long first, const int* owners, const Tree* trees, const Point* __restrict__ places,
    const int* ranks, Long n_ranks, double* long_heaps, double* distances
) {
    __shared__ double short_heaps[SHARED_RANK * GROUP];
    const Long i = thread_number();
    if (i >= count) return;
    const AroundPoint around(first + i, owners, trees, places);
    const int most = ranks[n_ranks - 1];
    const bool is_short = most <= SHARED_RANK;
    Heap heap = {is_short ? short_heaps + threadIdx.x : long_heaps + i, is_short ? GROUP : count};
    double bound = infinity();
    walk(around.tree, around, bound, [&](Point, double squared, unsigned copies, unsigned) {
        for (; copies > 0 && squared > 0 && squared < bound; --copies) {
            if (heap.size < most) heap.push(squared);
            else heap.replace_greatest(squared);
            if (heap.size == most) bound = heap[0];
        }
    });
    for (Long scale = n_ranks - 1; scale >= 0; --scale) {
        while (heap.size > ranks[scale]) heap.drop_greatest();
        distances[scale * count + i] = heap.size ? sqrt(heap[0]) : 0;
    }
}

KERNEL mean_of_each_cloud(const Tree* trees, const double* values, double* means) {
    const Tree tree = trees[blockIdx.x];
    double total = 0;
    for (Long at = threadIdx.x; at < tree.size; at += BLOCK) total += values[tree.start + at];
    total = block_sum(total);
    if (threadIdx.x == 0) means[blockIdx.x] = total / tree.size;
}
