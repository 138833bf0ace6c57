// The distance from each sample around each point to the nearest point, in radii.

template <bool is_wide>
__device__ inline float nearest_in_tree(
    const Tree& tree, const Four* heads, const Four* tails, unsigned centre, Vector<float> sample
) {
    const AroundSample<is_wide> space = {
        heads, tails, heads[centre].xyz(), tails[centre].xyz(), sample
    };
    float bound = space.offset(centre).squared();
    walk(tree, space, bound, [&](Vector<float>, float squared, unsigned, unsigned) {
        bound = squared;
    });
    return bound;
}

// Fills (m, count) `field`. The grid's y is a run of samples.
KERNEL distance_field(
    Long count, Long first, const int* __restrict__ owners, const Tree* __restrict__ trees,
    const Four* __restrict__ heads, const Lattice* __restrict__ lattices, Long cells_per_point,
    const Cell* __restrict__ cells, const Four* __restrict__ tails, const int* __restrict__ wide,
    const Vector<float>* __restrict__ samples, Long m, float* __restrict__ field
) {
    const Long i = thread_number();
    if (i >= count) return;
    const int cloud = owners[first + i];
    const Tree tree = trees[cloud];
    const Lattice lattice = lattices[cloud];
    const bool is_wide = wide[cloud], is_listed = has_cells(tree, lattice, first, count);
    const unsigned first_point = tree.first_point() - tree.first_place;
    const unsigned centre = first_point + first + i - tree.start;
    heads += tree.first_place, tails += tree.first_place;
    for (Long j = blockIdx.y * SAMPLE_RUN; j < m && j < (blockIdx.y + 1) * SAMPLE_RUN; ++j) {
        float squared = -1;
        if (is_listed) {
            const Vector<float> place = heads[centre].xyz() + samples[j];
            const Long cell = (tree.start - first) * cells_per_point + lattice.cell_of(place);
            squared = nearest_listed(cells[cell], heads + first_point, place);
        }
        if (squared < 0)
            squared = is_wide ? nearest_in_tree<true>(tree, heads, tails, centre, samples[j])
                              : nearest_in_tree<false>(tree, heads, tails, centre, samples[j]);
        field[j * count + i] = sqrt(squared);
    }
}
