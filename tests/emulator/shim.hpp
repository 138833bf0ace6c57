// Enough of CUDA to run the kernels' own source on one CPU thread.
//
// A block's threads are coroutines that give way at each barrier. Odd blocks run them
// backwards, so a missing barrier gives a wrong result in one direction or the other.

#undef _FORTIFY_SOURCE  // It forbids jumping between stacks.
#include <setjmp.h>
#include <ucontext.h>

#include <cmath>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#define __global__
#define __device__
#define __constant__ const
#define __shared__ static

using std::acos, std::cbrt, std::fabs, std::nextafter, std::rint, std::sin, std::sqrt;

// Only what CUDA has: a call that mixes precisions does not compile.
#define IN_BOTH_PRECISIONS(Real)                                               \
    inline Real real_fma(Real a, Real b, Real c) { return std::fma(a, b, c); } \
    inline Real real_fmin(Real a, Real b) { return b < a ? b : a; }            \
    inline Real real_fmax(Real a, Real b) { return b > a ? b : a; }
IN_BOTH_PRECISIONS(float)
IN_BOTH_PRECISIONS(double)
#define fma real_fma
#define fmin real_fmin
#define fmax real_fmax

template <class To, class From>
To same_bits(From from) {
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}
inline double __longlong_as_double(long long bits) { return same_bits<double>(bits); }
inline long long __double_as_longlong(double value) { return same_bits<long long>(value); }
inline int __float_as_int(float value) { return same_bits<int>(value); }
// A walk calls this once for each leaf that it opens, which measures its work without a clock.
extern "C" {
long long leaves_opened;
}
inline int __clz(int bits) { return ++leaves_opened, __builtin_clz(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline double rsqrt(double value) { return 1 / sqrt(value); }
template <class T>
T atomicAdd(T* at, T value) {
    return std::exchange(*at, *at + value);
}
inline int atomicMin(int* at, int value) { return std::exchange(*at, value < *at ? value : *at); }

static struct {
    unsigned x, y, z;
} threadIdx, blockIdx, blockDim, gridDim;

// Unnamed inside, or two libraries in one process would share its state.
namespace shim {
namespace {

constexpr int MOST_THREADS = 1024, RETURNED = 0;

struct Thread {
    jmp_buf state;
    // The line of the barrier at which it waits.
    int waits_at;
    // An odd size keeps the stacks from sharing cache sets.
    alignas(16) char stack[32768 + 1000];
};
static Thread threads[MOST_THREADS];
static jmp_buf scheduler;
static void (*kernel)(void**);
static void** arguments;
static unsigned last_thread, step;

[[gnu::noinline]] inline void give_way(int line) {
    threads[threadIdx.x].waits_at = line;
    if (_setjmp(threads[threadIdx.x].state)) return;
    _longjmp(threadIdx.x == last_thread ? scheduler : threads[threadIdx.x += step].state, 1);
}

inline void serve() {
    for (;;) give_way(RETURNED), kernel(arguments);
}

[[gnu::noinline]] inline void start_thread() {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = threads[last_thread = threadIdx.x].stack;
    context.uc_stack.ss_size = sizeof(Thread::stack);
    makecontext(&context, serve, 0);
    if (!_setjmp(scheduler)) setcontext(&context);
}

[[gnu::noinline]] inline void run_to_next_barrier() {
    threadIdx.x = blockDim.x - 1 - last_thread;
    if (!_setjmp(scheduler)) _longjmp(threads[threadIdx.x].state, 1);
}

// Tells whether all the threads met at every barrier.
inline bool run_block(bool backwards) {
    last_thread = backwards ? 0 : blockDim.x - 1, step = backwards ? -1 : 1;
    do {
        run_to_next_barrier();
        for (unsigned i = 0; i < blockDim.x; ++i)
            if (threads[i].waits_at != threads[0].waits_at) return false;
    } while (threads[0].waits_at != RETURNED);
    return true;
}

// CuPy compiles with -ftz. This flushes subnormal doubles too, which a GPU does not.
struct FlushingSubnormals {
#ifdef __SSE__
    const unsigned before = __builtin_ia32_stmxcsr();
    FlushingSubnormals() { __builtin_ia32_ldmxcsr(before | 0x8040); }
    ~FlushingSubnormals() { __builtin_ia32_ldmxcsr(before); }
#endif
};

inline bool run_grid(void (*function)(void**), const unsigned* shape, void** given) {
    const FlushingSubnormals like_cupy;
    static unsigned n_started = 0, n_blocks_run = 0;
    kernel = function, arguments = given;
    gridDim = {shape[0], shape[1], shape[2]}, blockDim = {shape[3], 1, 1};
    for (; n_started < blockDim.x; ++n_started) threadIdx.x = n_started, start_thread();
    for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z)
        for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y)
            for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x)
                if (!run_block(n_blocks_run++ % 2)) return n_started = 0, false;
    return true;
}

template <class... Parameters, std::size_t... places>
void call(void (*function)(Parameters...), void** given, std::index_sequence<places...>) {
    function(*static_cast<Parameters*>(given[places])...);
}

template <class... Parameters>
void call(void (*function)(Parameters...), void** given) {
    call(function, given, std::index_sequence_for<Parameters...>());
}

// As NumPy names a type, with V for a struct and * for a pointer, and then its alignment.
template <class Parameter, class T = std::remove_pointer_t<Parameter>>
std::string type_code() {
    const char kind = std::is_class_v<T>            ? 'V'
                      : std::is_floating_point_v<T> ? 'f'
                      : std::is_signed_v<T>         ? 'i'
                                                    : 'u';
    return std::string(std::is_pointer_v<Parameter>, '*') + kind + std::to_string(sizeof(T)) + '/' +
           std::to_string(alignof(T)) + ' ';
}

template <class... Parameters>
std::string signature(void (*)(Parameters...)) {
    return (type_code<Parameters>() + ...);
}

}  // namespace
}  // namespace shim

#define __syncthreads() shim::give_way(__LINE__)

#define EXPORT(name)                                                                    \
    extern "C" bool run_##name(const unsigned* shape, void** given) {                   \
        return shim::run_grid([](void** own) { shim::call(name, own); }, shape, given); \
    }                                                                                   \
    extern "C" const char* signature_of_##name() {                                      \
        static const std::string text = shim::signature(name);                          \
        return text.c_str();                                                            \
    }
