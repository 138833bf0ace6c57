// The walk behind every search. A thread walks alone, beside threads for nearby points.

// A `Space` gives the offset from the query to a place of its tree, in its own precision.
template <class Space>
__device__ inline auto squared_gap(const Space& space, unsigned node) {
    const auto low = space.offset(2 * node), high = space.offset(2 * node + 1);
    using Real = decltype(low.x);
    const Vector<Real> gap = {
        fmax(fmax(low.x, -high.x), Real(0)),
        fmax(fmax(low.y, -high.y), Real(0)),
        fmax(fmax(low.z, -high.z), Real(0)),
    };
    return gap.squared();
}

// Calls visit(offset, squared length, copies, position) for the points nearer than the squared
// `bound`, which `visit` may lower. Nearer boxes go first, and a node of copies is one visit.
template <class Space, class Real, class Visit>
__device__ inline void walk(const Tree& tree, const Space& space, const Real& bound, Visit visit) {
    const unsigned first_leaf = 1u << tree.depth;
    // Bit b of `waiting` says that the sibling of the ancestor b levels up is still to do.
    unsigned node = 1, waiting = 0;
    while (true) {
        bool is_near = true;
        while (is_near && node < first_leaf && !space.is_one_spot(node)) {
            const Real left = squared_gap(space, 2 * node),
                       right = squared_gap(space, 2 * node + 1);
            node = 2 * node + (right < left);
            waiting = 2 * waiting + (fmax(left, right) < bound);
            is_near = fmin(left, right) < bound;
        }
        if (is_near) {
            const int level = 31 - __clz(node);
            const unsigned begin = tree.begin(node, level),
                           count = tree.begin(node + 1, level) - begin;
            const unsigned copies = node < first_leaf ? count : 1;
            for (unsigned at = begin; at < begin + count; at += copies) {
                const auto offset = space.offset(4 * first_leaf + at);
                if (offset.squared() < bound) visit(offset, offset.squared(), copies, at);
            }
        }
        do {
            if (waiting == 0) return;
            const int up = __ffs(waiting) - 1;
            node = (node >> up) ^ 1, waiting = (waiting >> up) ^ 1;
        } while (!(squared_gap(space, node) < bound));
    }
}
