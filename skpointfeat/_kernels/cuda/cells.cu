// Cells over a small cloud, each listing the points that can be nearest inside it.
// A list saves a walk, and gives the same result to the bit.

struct alignas(16) Eight {
    unsigned short point[8];
};

// Entry 0 is the number of candidates, or 0 if there is no list. Spare entries repeat one.
struct Cell {
    Eight entries[CELL_ENTRIES / 8];
};

struct Lattice {
    Vector<float> low, side;
    Vector<int> cells;

    __device__ int cell_of(Vector<float> place) const {
        auto step = [&](int axis) {
            const float steps = (place[axis] - low[axis]) * (1 / side[axis]);
            return int(fmin(fmax(steps, 0.0f), cells[axis] - 1.0f));
        };
        return (step(0) * cells.y + step(1)) * cells.z + step(2);
    }

    __device__ Vector<float> middle_of(int cell) const {
        const int x = cell / cells.z / cells.y, y = cell / cells.z % cells.y, z = cell % cells.z;
        return low + Vector<float>{(x + 0.5f) * side.x, (y + 0.5f) * side.y, (z + 0.5f) * side.z};
    }

    __device__ int n_cells() const { return cells.x * cells.y * cells.z; }
};

// How far a sample can be from its centre, and how far rounding can move it, in radii.
constexpr float SAMPLE_REACH = 1.001f, PLACE_ROUNDING = 1e-4f;

// Covers each cloud's samples with nearly cubic cells. A wide or large cloud gets none.
KERNEL plan_lattices(
    Long count, const Tree* trees, const Four* heads, const int* wide, Long cells_per_point,
    Lattice* lattices
) {
    const Long cloud = thread_number();
    if (cloud >= count) return;
    const Tree tree = trees[cloud];
    lattices[cloud] = {};
    if (wide[cloud] || tree.size > MOST_LISTED_POINTS || cells_per_point == 0) return;
    const Vector<float> margin = {SAMPLE_REACH, SAMPLE_REACH, SAMPLE_REACH};
    const Four* root = heads + tree.first_place + 2;
    const Vector<float> low = root[0].xyz() - margin, span = root[1].xyz() + margin - low;
    int room = tree.size * cells_per_point;
    const float side = cbrt(span.x * span.y * span.z / room);
    auto take = [&](float length) {
        const int n = fmin(fmax(length / side, 1.0f), float(room));
        return room /= n, n;
    };
    const int x = take(span.x), y = take(span.y), z = take(span.z);
    lattices[cloud] = {low, {span.x / x, span.y / y, span.z / z}, {x, y, z}};
}

// A strip has cells only for the clouds that it holds whole.
__device__ inline bool has_cells(const Tree& tree, const Lattice& lattice, Long first, Long count) {
    return lattice.n_cells() > 0 && tree.start >= first && tree.start + tree.size <= first + count;
}

// A thread takes a cell. Each point of the strip brings room for `cells_per_point` of them.
KERNEL list_candidates(
    Long n_cells, Long first, const int* __restrict__ owners, const Tree* __restrict__ trees,
    const Four* __restrict__ heads, const Lattice* __restrict__ lattices, Long cells_per_point,
    Cell* cells
) {
    const Long i = thread_number();
    if (i >= n_cells) return;
    const Tree tree = trees[owners[first + i / cells_per_point]];
    const Lattice lattice = lattices[owners[first + i / cells_per_point]];
    const Long cell = i - (tree.start - first) * cells_per_point;
    if (!has_cells(tree, lattice, first, n_cells / cells_per_point) || cell >= lattice.n_cells())
        return;
    const AroundSample<false> space = {heads + tree.first_place, nullptr, lattice.middle_of(cell)};
    const Vector<float> half = lattice.side / 2 + Vector<float>{1, 1, 1} * PLACE_ROUNDING;
    auto square = [](float value) { return value * value; };

    Vector<float> best = {};
    int nearest = -1, count = 0;
    float bound = square(SAMPLE_REACH + half.length());
    walk(tree, space, bound, [&](Vector<float> offset, float squared, unsigned, unsigned at) {
        best = offset, bound = squared, nearest = at;
    });

    unsigned short* list = (unsigned short*)(cells + i);
    bound = nearest < 0 ? 0 : square(best.length() + 2 * half.length());
    const float slack = bound / (1 << 18);
    // A point gains most on the nearest at a corner of the cell.
    walk(tree, space, bound, [&](Vector<float> offset, float squared, unsigned, unsigned at) {
        const Vector<float> step = offset - best;
        const float gain = 2 * half.dot({fabs(step.x), fabs(step.y), fabs(step.z)});
        if (squared - best.squared() > gain + slack) return;
        if (++count < CELL_ENTRIES) list[count] = at;
        else bound = 0;
    });
    list[0] = count < CELL_ENTRIES ? count : 0;
    for (int spare = count + 1; spare % 8 && spare < CELL_ENTRIES; ++spare)
        list[spare] = nearest < 0 ? 0 : nearest;
}

// Gives the squared distance to the nearest candidate, or a negative number if there is no list.
__device__ inline float nearest_listed(const Cell& cell, const Four* points, Vector<float> place) {
    Eight entries = cell.entries[0];
    const int count = entries.point[0];
    if (count == 0) return -1;
    entries.point[0] = entries.point[1];
    float closest = infinity();
    for (int next = 1;; entries = cell.entries[next++]) {
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            const Four point = points[entries.point[i]];
            closest = fmin(closest, (point.xyz() - place).squared());
        }
        if (8 * next > count) return closest;
    }
}
