// A tree's places in radii, as floats: most GPUs are slow at doubles.

struct alignas(16) Four {
    float value[4];
    __device__ Vector<float> xyz() const { return {value[0], value[1], value[2]}; }
};

// A place is held as a float, and the float that it lacks.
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
