// Column statistics over overlapping parts of each centred cloud, in the order of REGIONS.

// Sets a bit for the points between two bounds or, if there are none, for those that come closest.
template <class Measure>
__device__ void mark_region(
    const Shape& shape, Measure measure, double low, double high, double tolerance, int region,
    unsigned char* members
) {
    auto outside = [&](Point p) { return fmax(low - measure(p), measure(p) - high); };
    const double gap = fmax(-shape.most([&](Point p, Long) { return -outside(p); }), 0.0);
    for (Long row = threadIdx.x; row < shape.size; row += BLOCK)
        members[row] |= (outside(shape.points[row]) <= gap + tolerance) << region;
}

KERNEL region_members(
    const Cloud* clouds, const Point* points, const double* tolerances, unsigned char* all_members
) {
    const Shape shape(clouds, points);
    const double tolerance = tolerances[blockIdx.x];
    unsigned char* members = all_members + clouds[blockIdx.x].start;
    for (Long row = threadIdx.x; row < shape.size; row += BLOCK) members[row] = 1;

    const double low = -shape.most([](Point p, Long) { return -p.z; });
    const double height = shape.most([](Point p, Long) { return p.z; }) - low;
    for (int band = 0; band < 3; ++band) {
        const double base = low + BAND_STEP * band * height, top = base + BAND_HEIGHT * height;
        mark_region(shape, [](Point p) { return p.z; }, base, top, tolerance, 1 + band, members);
    }
    for (int with_z = 0; with_z < 2; ++with_z) {
        auto radius = [&](Point p) { return Point{p.x, p.y, with_z * p.z}.length(); };
        const double median =
            block_median(shape.size, [&](Long row) { return radius(shape.points[row]); });
        mark_region(shape, radius, 0, median, tolerance, 4 + 2 * with_z, members);
        mark_region(shape, radius, median, infinity(), tolerance, 5 + 2 * with_z, members);
    }
}

// Fills (clouds, regions, STATISTICS, width). The grid's y is the region, and its z a tile of
// columns.
KERNEL column_statistics(
    const Cloud* clouds, const Point* points, const unsigned char* members, const int* regions,
    Long width, double* out
) {
    const Cloud cloud = clouds[blockIdx.x];
    const int region = regions[blockIdx.y];
    const Long own = Long(blockIdx.z) * TILE_COLUMNS + threadIdx.x % TILE_COLUMNS;
    const Long column = own < width ? own : width - 1;
    auto is_member = [&](Long row) { return members[cloud.start + row] >> region & 1; };
    auto value_at = [&](Long row) {
        return column < 3 ? points[cloud.start + row][column] : cloud.get(row, column);
    };
    // Sums run from a member, so that a large mean does not swamp the spread.
    Long member = threadIdx.x;
    while (member < cloud.size && !is_member(member)) member += BLOCK;
    const double first = value_at(Long(block_min(member < cloud.size ? member : cloud.size - 1)));

    double count = 0, steps = 0, squares = 0, high = first, low = first;
    for (Long row = threadIdx.x / TILE_COLUMNS; row < cloud.size; row += BLOCK / TILE_COLUMNS) {
        if (!is_member(row)) continue;
        const double value = value_at(row), step = value - first;
        count += 1, steps += step, squares = fma(step, step, squares);
        high = fmax(high, value), low = fmin(low, value);
    }
    count = block_sum(count, TILE_COLUMNS);
    const double step = block_sum(steps, TILE_COLUMNS) / count;
    const double variance = block_sum(squares, TILE_COLUMNS) / count - step * step;
    high = block_max(high, TILE_COLUMNS), low = block_min(low, TILE_COLUMNS);
    if (threadIdx.x >= TILE_COLUMNS || own >= width) return;
    out += (Long(blockIdx.x) * gridDim.y + blockIdx.y) * 4 * width + column;
    out[0] = first + step, out[width] = sqrt(fmax(variance, 0.0));
    out[2 * width] = high, out[3 * width] = low;
}
