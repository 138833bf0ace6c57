// Clouds of any size, strides and precision, read and written where they lie.

template <class Real>
struct Vector {
    Real x, y, z;
    __device__ Real operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
    __device__ Vector operator+(Vector b) const { return {x + b.x, y + b.y, z + b.z}; }
    __device__ Vector operator-(Vector b) const { return {x - b.x, y - b.y, z - b.z}; }
    __device__ Vector operator*(Real by) const { return {x * by, y * by, z * by}; }
    __device__ Vector operator/(Real by) const { return {x / by, y / by, z / by}; }
    __device__ Real dot(Vector b) const { return fma(x, b.x, fma(y, b.y, z * b.z)); }
    __device__ Real squared() const { return dot(*this); }
    __device__ Real length() const { return sqrt(squared()); }
};

using Point = Vector<double>;

struct Matrix {
    Point x, y, z;
    __device__ Point operator*(Point p) const { return {x.dot(p), y.dot(p), z.dot(p)}; }
};

// Its fields are those of `Clouds.table`.
struct Cloud {
    char* data;
    Long row_step, column_step, is_single, size;
    // The number of points in the clouds before this one.
    Long start;

    __device__ char* at(Long row, Long column) const {
        return data + row * row_step + column * column_step;
    }
    __device__ double get(Long row, Long column) const {
        return is_single ? *(const float*)at(row, column) : *(const double*)at(row, column);
    }
    __device__ void set(Long row, Long column, double value) const {
        if (is_single) *(float*)at(row, column) = float(value);
        else *(double*)at(row, column) = value;
    }
    __device__ Point get_three(Long row, Long first) const {
        return {get(row, first), get(row, first + 1), get(row, first + 2)};
    }
    __device__ void set_three(Long row, Long first, Point p) const {
        set(row, first, p.x), set(row, first + 1, p.y), set(row, first + 2, p.z);
    }
};

// Shares out a cloud's items, in a grid whose x is the cloud.
template <class Work>
__device__ void for_each_in_cloud(Long count, Work work) {
    const Long step = Long(gridDim.y) * BLOCK;
    for (Long i = Long(blockIdx.y) * BLOCK + threadIdx.x; i < count; i += step) work(i);
}

KERNEL flag_values_beyond(const Cloud* clouds, Long width, double limit, int* flags) {
    const Cloud cloud = clouds[blockIdx.x];
    for_each_in_cloud(cloud.size * width, [&](Long i) {
        if (!(fabs(cloud.get(i / width, i % width)) <= limit)) flags[blockIdx.x] = 1;
    });
}

KERNEL copy_columns(const Cloud* clouds, Long width, const Cloud* outputs) {
    const Cloud cloud = clouds[blockIdx.x], out = outputs[blockIdx.x];
    for_each_in_cloud(cloud.size * width, [&](Long i) {
        const Long row = i / width, column = i % width;
        // Converting would flush subnormal floats, such as packed colours, to zero.
        if (cloud.is_single && out.is_single)
            *(int*)out.at(row, column) = *(int*)cloud.at(row, column);
        else out.set(row, column, cloud.get(row, column));
    });
}

KERNEL set_points(const Cloud* clouds, const Point* points) {
    const Cloud cloud = clouds[blockIdx.x];
    for_each_in_cloud(cloud.size, [&](Long row) {
        cloud.set_three(row, 0, points[cloud.start + row]);
    });
}

// Moves three columns in place.
KERNEL turn_columns(const Cloud* clouds, Long first, const Matrix* matrices) {
    const Cloud cloud = clouds[blockIdx.x];
    for_each_in_cloud(cloud.size, [&](Long row) {
        cloud.set_three(row, first, matrices[blockIdx.x] * cloud.get_three(row, first));
    });
}
