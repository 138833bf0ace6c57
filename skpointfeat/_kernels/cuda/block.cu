// Work that the BLOCK threads of a block share. All of them must make each call.

#define KERNEL extern "C" __global__ void

using Long = long long;
using Bits = unsigned long long;

__device__ inline double infinity() { return __longlong_as_double(0x7ff0000000000000LL); }

__device__ inline Long thread_number() { return Long(blockIdx.x) * blockDim.x + threadIdx.x; }

// Integers in the order of the numbers that they stand for.
__device__ inline Bits ordered(double value) {
    const Long bits = __double_as_longlong(value + 0.0);  // -0.0 becomes 0.0
    return bits < 0 ? ~Bits(bits) : Bits(bits) | 1ULL << 63;
}

// Combines the threads whose numbers are equal modulo `lanes` (1 or 32), always in the same order.
template <class Combine>
__device__ double block_reduce(double value, int lanes, Combine combine) {
    constexpr int WARP = 32;
    // With two arrays, the next call overwrites nothing that a slower thread still reads.
    __shared__ double values[BLOCK], partial[WARP];
    const int own = threadIdx.x;
    values[own] = value;
    __syncthreads();
    if (own < WARP) {
        for (int other = own + WARP; other < BLOCK; other += WARP)
            value = combine(value, values[other]);
        partial[own] = value;
    }
    __syncthreads();
    value = partial[own % lanes];
    for (int other = own % lanes + lanes; other < WARP; other += lanes)
        value = combine(value, partial[other]);
    return value;
}

__device__ inline double block_sum(double value, int lanes = 1) {
    return block_reduce(value, lanes, [](double a, double b) { return a + b; });
}

__device__ inline double block_max(double value, int lanes = 1) {
    return block_reduce(value, lanes, [](double a, double b) { return fmax(a, b); });
}

__device__ inline double block_min(double value, int lanes = 1) {
    return -block_max(-value, lanes);
}

// Gives the value that sorting would put at count / 2, by finding one byte of it at a time.
template <class ValueAt>
__device__ double block_median(Long count, ValueAt value_at) {
    static_assert(BLOCK == 256, "each thread clears the tally of one byte");
    __shared__ unsigned tally[256];
    __shared__ unsigned chosen, passed, left;
    Long rank = count / 2;
    Bits key = 0, known = 0;
    for (int shift = 56; shift >= 0; shift -= 8) {
        tally[threadIdx.x] = 0;
        __syncthreads();
        for (Long i = threadIdx.x; i < count; i += BLOCK) {
            const Bits own = ordered(value_at(i));
            if ((own & known) == key) atomicAdd(&tally[own >> shift & 255], 1u);
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            unsigned byte = 0, below = 0;
            while (below + tally[byte] <= rank) below += tally[byte++];
            chosen = byte, passed = below, left = tally[byte];
        }
        __syncthreads();
        key |= Bits(chosen) << shift, known |= 255ULL << shift, rank -= passed;
        if (left == 1) break;
    }
    double median = -infinity();
    for (Long i = threadIdx.x; i < count; i += BLOCK)
        if (const double value = value_at(i); (ordered(value) & known) == key) median = value;
    return block_max(median);
}
