// The share of each point's neighbours that lies in each cone.

struct Neighbourhood {
    ConeFrame frame;
    // Where its neighbours are listed. Ties make the lists' lengths differ.
    Long first;
};

// Finds each point's frame, and claims room for its neighbours by adding to `n_listed`.
KERNEL frame_neighbourhoods(
    Long count, Long first, const int* owners, const Tree* trees, const Point* __restrict__ places,
    const double* reaches, Long pivot, Neighbourhood* hoods, Bits* n_listed
) {
    const Long i = thread_number();
    if (i >= count) return;
    const AroundPoint around(first + i, owners, trees, places);
    Point total = {0, 0, 0};
    unsigned included = 0, distinct = 0;
    around.each_between(0, around.widened(reaches[i]), [&](Point offset, unsigned copies) {
        total = total + offset * copies, included += copies, ++distinct;
    });
    const ConeFrame frame =
        cone_frame(around, total / fmax(double(included), 1.0), reaches[i], pivot);
    hoods[i] = {frame, Long(atomicAdd(n_listed, Bits(distinct)))};
}

// Lists the neighbours scale by scale: unit vectors in the frame, each with its edge's width.
KERNEL list_neighbours(
    Long count, Long first, const int* owners, const Tree* trees, const Point* __restrict__ places,
    const double* distances, Long n_scales, const Neighbourhood* hoods, Four* units, float* weights,
    int* ends
) {
    const Long i = thread_number();
    if (i >= count) return;
    const AroundPoint around(first + i, owners, trees, places);
    const Neighbourhood hood = hoods[i];
    const double noise = around.noise();
    double inner_limit = 0;
    Long at = hood.first;
    for (Long scale = 0; scale < n_scales; ++scale) {
        const double limit = around.widened(distances[scale * count + i]);
        around.each_between(inner_limit, limit, [&](Point offset, unsigned copies) {
            const double inverse = rsqrt(offset.squared());
            const double wanted = EDGE_SAFETY * (inverse * noise + hood.frame.wobble);
            const Point unit = hood.frame.axes * offset * inverse;
            const double edge = fmax(fmin(wanted, WIDEST_EDGE), EDGE);
            units[at] = {{float(unit.x), float(unit.y), float(unit.z), float(edge)}};
            weights[at++] = copies;
        });
        ends[i * n_scales + scale] = at - hood.first, inner_limit = limit;
    }
}

// The part of a full turn about z for which a unit offset is in a cone.
__device__ inline float share_of_turn(
    float cosine, float height, float across, float offset_height
) {
    const float needed = cosine - height * offset_height;
    const float swing = across * sqrt(fmax(1 - offset_height * offset_height, 0.0f));
    return acos(fmin(fmax(needed / fmax(swing, 1e-30f), -1.0f), 1.0f)) / 3.14159265f;
}

// A thread takes one cone of one point. `table` is that of `Cones`, with `width` columns.
KERNEL count_cones(
    Long count, const float* __restrict__ table, Long width, Long n_cones,
    const int* __restrict__ scale_columns, Long n_scales, const Neighbourhood* __restrict__ hoods,
    const Four* __restrict__ units, const float* __restrict__ weights, const int* __restrict__ ends,
    const int* owners, const Cloud* outputs, const int* rows, Long first_column
) {
    if (thread_number() >= count) return;
    const Long i = thread_number() / n_cones, cone = thread_number() % n_cones;
    const float x = table[cone], y = table[width + cone], z = table[2 * width + cone];
    const float cosine = table[COSINE * width + cone], across = table[ACROSS * width + cone];
    const Long fixed = hoods[i].frame.fixed;
    const Cloud out = outputs[owners[i]];
    units += hoods[i].first, weights += hoods[i].first;
    float inside = 0, included = 0;
    int at = 0;
    for (Long scale = 0; scale < n_scales; ++scale) {
        for (const int end = ends[i * n_scales + scale]; at < end; ++at) {
            const Four unit = units[at];
            const float u = unit.value[0], v = unit.value[1], w = unit.value[2],
                        edge = unit.value[3];
            const float share = fixed == ALL_AXES ? fma(x, u, fma(y, v, fma(z, w, -edge))) > cosine
                                : fixed == Z_AXIS ? share_of_turn(cosine + edge, z, across, w)
                                                  : (1 - cosine) / 2;
            inside = fma(share, weights[at], inside), included += weights[at];
        }
        const float all = fmax(included, 1.0f);
        const Long column = first_column + cone * n_scales + scale_columns[scale];
        out.set(rows[i], column, out.is_single ? double(inside / all) : double(inside) / all);
    }
}
