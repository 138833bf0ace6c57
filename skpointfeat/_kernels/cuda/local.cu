// Coordinates about a local origin, and how much rounding they carry.

__device__ inline double tie_tolerance(double length, double noise) {
    return fmax(TIE * length, fmin(TIE_ROUNDINGS * noise, WIDEST_TIE * length));
}

__device__ inline Point block_sum(Point p) {
    return {block_sum(p.x), block_sum(p.y), block_sum(p.z)};
}

// The grid's y is the axis. Gives (clouds, 2, 3): the medians, and the farthest from them.
KERNEL find_medians(const Cloud* clouds, double* out) {
    const Cloud cloud = clouds[blockIdx.x];
    const int axis = blockIdx.y;
    const double median = block_median(cloud.size, [&](Long row) { return cloud.get(row, axis); });
    double largest = 0;
    for (Long row = threadIdx.x; row < cloud.size; row += BLOCK)
        largest = fmax(largest, fabs(cloud.get(row, axis) - median));
    largest = block_max(largest);
    if (threadIdx.x == 0)
        out[6 * blockIdx.x + axis] = median, out[6 * blockIdx.x + 3 + axis] = largest;
}

struct Rounding {
    Point origin;
    double eps, offset, decimal_steps;

    __device__ double snapped(double value) const {
        return rint(value * decimal_steps) / decimal_steps;
    }
    __device__ bool is_decimal(double value) const {
        return fabs(snapped(value) - value) <= eps * (fabs(value) + 2 * offset);
    }
};

struct Extent {
    Point centroid;
    double radius, is_snapped;
};

KERNEL localise(
    const Cloud* clouds, const Rounding* roundings, Point* all_points, Extent* extents
) {
    const Cloud cloud = clouds[blockIdx.x];
    const Rounding own = roundings[blockIdx.x];
    Point* points = all_points + cloud.start;

    bool snaps = own.decimal_steps > 0;
    for (Long row = threadIdx.x; row < cloud.size; row += BLOCK) {
        const Point p = points[row] = cloud.get_three(row, 0) - own.origin;
        snaps = snaps && own.is_decimal(p.x) && own.is_decimal(p.y) && own.is_decimal(p.z);
    }
    snaps = block_min(snaps) > 0;

    Point total = {0, 0, 0};
    for (Long row = threadIdx.x; row < cloud.size; row += BLOCK) {
        Point p = points[row];
        if (snaps) p = points[row] = {own.snapped(p.x), own.snapped(p.y), own.snapped(p.z)};
        total = total + p;
    }
    const Point centroid = block_sum(total) / double(cloud.size);

    double squared = 0;
    for (Long row = threadIdx.x; row < cloud.size; row += BLOCK)
        squared = fmax(squared, (points[row] - centroid).squared());
    squared = block_max(squared);
    if (threadIdx.x == 0) extents[blockIdx.x] = {centroid, sqrt(squared), double(snaps)};
}

KERNEL centre_points(
    const Cloud* clouds, const Point* points, const Extent* extents, const Matrix* matrices,
    Point* out
) {
    const Cloud cloud = clouds[blockIdx.x];
    for_each_in_cloud(cloud.size, [&](Long row) {
        const Long at = cloud.start + row;
        out[at] = matrices[blockIdx.x] * (points[at] - extents[blockIdx.x].centroid);
    });
}
