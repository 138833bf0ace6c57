// The frame in which a point's cones stand.

struct ConeFrame {
    Matrix axes;
    // The angle that rounding may turn the axes.
    double wobble;
    // How much of the frame the pivots fix.
    Long fixed;
};

__device__ inline Point cross(Point a, Point b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// `mean` is the mean offset of the neighbours, which reach as far as `reach`.
__device__ inline ConeFrame cone_frame(
    const AroundPoint& around, Point mean, double reach, Long pivot
) {
    const Tree& tree = around.tree;
    const Point x = {1, 0, 0}, y = {0, 1, 0};
    Point z = {0, 0, 1}, towards = {mean.x, mean.y, 0};
    if (pivot == NO_PIVOT) return {{x, y, z}, 0, ALL_AXES};
    auto has_vanished = [&](Point v, double rounding) {
        return v.length() <= VANISHED * tie_tolerance(reach, rounding);
    };
    double noise = around.noise() + tree.eps * reach, wobble = 0;
    if (pivot != PIVOT_XY) {
        const Point inwards = tree.centroid - around.place;
        if (has_vanished(inwards, tree.eps * (tree.radius + tree.offset))) {
            if (has_vanished(mean, noise)) return {{x, y, z}, 0, NO_AXIS};
            return {{x, y, mean / mean.length()}, noise / mean.length(), Z_AXIS};
        }
        z = inwards / inwards.length(), wobble = noise / inwards.length();
        noise += wobble * mean.length();
        towards = cross(z, mean);
    }
    if (has_vanished(towards, noise)) return {{x, y, z}, wobble, Z_AXIS};
    const Point ahead = towards / towards.length();
    return {{ahead, cross(z, ahead), z}, wobble + noise / towards.length(), ALL_AXES};
}
