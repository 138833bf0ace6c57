// A balanced kd-tree for each cloud, built one level at a time for the whole batch.
// Node 1 is the root, and node n has the children 2n and 2n + 1.

// Its fields are those of `Forest.table`.
struct Tree {
    Long size, start, depth;
    // Its places are each node's low and high corner, and then its points in order.
    Long first_place;
    Point centroid;
    double radius, eps, offset;

    __device__ Long first_point() const { return first_place + (4LL << depth); }
    // Where the points of a node begin. The next node of its level says where they end.
    __device__ Long begin(Long node, int level) const {
        return (node - (1LL << level)) * size >> level;
    }
};

KERNEL number_points(const Tree* trees, int* owners, int* rows) {
    const Tree tree = trees[blockIdx.x];
    for_each_in_cloud(tree.size, [&](Long row) {
        owners[tree.start + row] = blockIdx.x, rows[tree.start + row] = int(row);
    });
}

struct Box {
    Point low, high;

    __device__ void cover(Point p) {
        low = {fmin(low.x, p.x), fmin(low.y, p.y), fmin(low.z, p.z)};
        high = {fmax(high.x, p.x), fmax(high.y, p.y), fmax(high.z, p.z)};
    }
};

// Gives each node of a level the longest side of a sample of its points, at its first position.
KERNEL choose_axes(const Tree* trees, Long level, const Point* points, const int* rows, int* axes) {
    const Tree tree = trees[blockIdx.x];
    for_each_in_cloud(level < tree.depth ? 1LL << level : 0, [&](Long i) {
        const Long begin = tree.begin((1LL << level) + i, level);
        const Long count = tree.begin((1LL << level) + i + 1, level) - begin;
        auto point = [&](Long at) { return points[tree.start + rows[tree.start + begin + at]]; };
        Box box = {point(0), point(0)};
        // Golden steps fall in with no lattice.
        for (unsigned draw = 1; draw < 32 && draw < count; ++draw)
            box.cover(point(count <= 32 ? draw : Long(draw * 2654435769u) * count >> 32));
        // Among copies of one point, the axes take turns.
        const Point side = box.high - box.low;
        int longest = level % 3;
        for (int axis = 0; axis < 3; ++axis) longest = side[axis] > side[longest] ? axis : longest;
        axes[tree.start + begin] = longest;
    });
}

// Sorting by these keys orders each node's points along its axis, and moves none out of it.
KERNEL split_keys(
    const Tree* trees, Long level, const Point* points, const int* rows, const int* axes,
    Long node_bits, Bits* keys
) {
    const Tree tree = trees[blockIdx.x];
    for_each_in_cloud(tree.size, [&](Long at) {
        Bits node = tree.first_place / 4, along = 0;
        if (level < tree.depth) {
            const Long i = (((at + 1) << level) - 1) / tree.size;
            const int axis = axes[tree.start + tree.begin((1LL << level) + i, level)];
            node += i, along = ordered(points[tree.start + rows[tree.start + at]][axis]);
        }
        keys[tree.start + at] = node << (64 - node_bits) | along >> node_bits;
    });
}

// Fills the nodes that lie `height` above the leaves. The leaves also place their points.
KERNEL fit_boxes(
    const Tree* trees, Long height, const Point* points, const int* rows, Point* places
) {
    const Tree tree = trees[blockIdx.x];
    const int level = tree.depth - height;
    Box* boxes = (Box*)(places + tree.first_place);
    for_each_in_cloud(level < 0 ? 0 : 1LL << level, [&](Long i) {
        const Long node = (1LL << level) + i;
        Box box = {Point{1, 1, 1} * infinity(), Point{1, 1, 1} * -infinity()};
        if (height == 0) {
            for (Long at = tree.begin(node, level); at < tree.begin(node + 1, level); ++at) {
                const Point p = points[tree.start + rows[tree.start + at]];
                box.cover(places[tree.first_point() + at] = p);
            }
        } else {
            box = boxes[2 * node];
            box.cover(boxes[2 * node + 1].low), box.cover(boxes[2 * node + 1].high);
        }
        boxes[node] = box;
    });
}
