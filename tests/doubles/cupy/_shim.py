"""The C++ that lets g++ compile CUDA C for the host, and runs its grids."""

_INTERFACE = r"""
struct dim3 { unsigned x, y, z; };
#pragma GCC visibility push(default)
extern "C" {
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
void double_barrier(int line);
unsigned long long double_shuffle(unsigned mask, unsigned long long bits, int offset, int line);
const char* double_run(void (*body)(void**), void** args, unsigned grid, unsigned block,
                       bool fibers, char* shared, char* shared_end);
}
#pragma GCC visibility pop
"""

# Built once. A warp runs as far as it can before the next starts, and blocks run last to first,
# so that a missing barrier shows.
SCHEDULER = (
    _INTERFACE
    + r"""
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

dim3 threadIdx, blockIdx, blockDim, gridDim;

enum State { READY, AT_BARRIER, AT_SHUFFLE, DONE };
typedef void* Place[5];
struct Fiber {
    Place start, resume;
    State state;
    int line, offset;
    unsigned mask;
    unsigned long long sent, received;
};
static Fiber fibers[1024];
static unsigned made;
static Place scheduler, way_out;
static void (*kernel)(void**);
static void** arguments;
static const char* failure;

// The builtin jumps make no system call, where swapcontext makes one for each switch.
[[gnu::noinline]] static void jump(Place to) { __builtin_longjmp(to, 1); }
[[gnu::noinline]] static void hand_over(Place from, Place to) {
    if (!__builtin_setjmp(from)) jump(to);
}
static void fail(const char* why) { failure = why; jump(way_out); }

static void fiber_main() {
    if (!__builtin_setjmp(fibers[made].start)) jump(scheduler);
    kernel(arguments);
    fibers[threadIdx.x].state = DONE;
    jump(scheduler);
}
[[gnu::noinline]] static void make_fiber() {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_size = 256 << 10;
    context.uc_stack.ss_sp = malloc(context.uc_stack.ss_size);
    makecontext(&context, fiber_main, 0);
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

static void wait(State state, int line) {
    Fiber& me = fibers[threadIdx.x];
    me.state = state, me.line = line;
    hand_over(me.resume, scheduler);
}
void double_barrier(int line) { wait(AT_BARRIER, line); }
unsigned long long double_shuffle(unsigned mask, unsigned long long bits, int offset, int line) {
    Fiber& me = fibers[threadIdx.x];
    me.mask = mask, me.sent = bits, me.offset = offset;
    wait(AT_SHUFFLE, line);
    return me.received;
}

static bool exchange(Fiber* warp, unsigned lanes) {
    unsigned waiting = 0, present = ~0u >> (32 - lanes);
    for (unsigned i = 0; i < lanes; i++) waiting |= unsigned(warp[i].state == AT_SHUFFLE) << i;
    for (unsigned i = 0; i < lanes; i++) {
        if (!(waiting >> i & 1)) continue;
        unsigned mask = warp[i].mask & present, other = (i ^ warp[i].offset) & 31;
        if (!(mask >> i & 1)) fail("a thread is not in its own shuffle's mask");
        if (mask & ~waiting || (mask >> other & 1 && warp[other].line != warp[i].line))
            fail("not all threads in the mask reached a shuffle");
        warp[i].received = mask >> other & 1 ? warp[other].sent : ~0ull;
        warp[i].state = READY;
    }
    return waiting;
}

static void run_fibers(unsigned block) {
    for (; made < block; made++) make_fiber();
    for (unsigned t = 0; t < block; t++) {
        memcpy(fibers[t].resume, fibers[t].start, sizeof(Place));
        fibers[t].state = READY;
    }
    for (bool done = false; !done;) {
        for (unsigned first = 0; first < block; first += 32) {
            unsigned lanes = block - first < 32 ? block - first : 32;
            do {
                for (unsigned t = first; t < first + lanes; t++)
                    if (fibers[t].state == READY)
                        threadIdx.x = t, hand_over(scheduler, fibers[t].resume);
            } while (exchange(fibers + first, lanes));
        }
        done = fibers[0].state == DONE;
        for (unsigned t = 0; t < block; t++) {
            if ((fibers[t].state == DONE) != done || (!done && fibers[t].line != fibers[0].line))
                fail("not all threads of the block reached a barrier");
            fibers[t].state = READY;
        }
    }
}

const char* double_run(void (*body)(void**), void** args, unsigned grid, unsigned block,
                       bool with_fibers, char* shared, char* shared_end) {
    if (shared_end - shared > 48 << 10) return "more than 48 KiB of static shared memory";
    kernel = body, arguments = args, gridDim = {grid, 1, 1}, blockDim = {block, 1, 1};
    if (__builtin_setjmp(way_out)) return failure;
    for (blockIdx.x = grid; blockIdx.x--;) {
        memset(shared, 0xFF, shared_end - shared);
        if (with_fibers) run_fibers(block);
        else for (threadIdx.x = 0; threadIdx.x < block; threadIdx.x++) body(args);
    }
    return nullptr;
}

// What the kernels' -fsanitize checks call.
extern "C" void __ubsan_handle_type_mismatch_v1() { fail("misaligned or null address"); }
extern "C" void __ubsan_handle_divrem_overflow() { fail("integer division by zero"); }
extern "C" void __ubsan_handle_out_of_bounds() { fail("index outside a local or shared array"); }
"""
)

PRELUDE = (
    _INTERFACE
    + r"""
#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(n) __attribute__((aligned(n)))
#define __syncthreads() double_barrier(__LINE__)
#define __shfl_xor_sync(mask, value, offset) double_xor(mask, value, offset, __LINE__)
typedef decltype(sizeof 0) size_t;
constexpr int warpSize = 32;
#define memcpy __builtin_memcpy
#define memset __builtin_memset

template <class T> T double_exchange(unsigned mask, T value, int offset, int line) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = double_shuffle(mask, bits, offset, line);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}
#define DOUBLE_FOR(T) \
    inline T double_xor(unsigned m, T x, int o, int l) { return double_exchange(m, x, o, l); } \
    inline T atomicAdd(T* p, T x) { T old = *p; *p = old + x; return old; } \
    inline T atomicExch(T* p, T x) { T old = *p; *p = x; return old; } \
    inline T min(T x, T y) { return x != x || y < x ? y : x; } \
    inline T max(T x, T y) { return x != x || y > x ? y : x; }
DOUBLE_FOR(int) DOUBLE_FOR(unsigned) DOUBLE_FOR(long long) DOUBLE_FOR(unsigned long long)
DOUBLE_FOR(float) DOUBLE_FOR(double)
template <class T> T __ldg(const T* p) { return *p; }
inline int abs(int x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline long long llabs(long long x) { return abs(x); }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
    return (unsigned __int128)x * y >> 64;
}

#define DOUBLE_BITS(name, To, From) inline To name(From x) { return __builtin_bit_cast(To, x); }
DOUBLE_BITS(__int_as_float, float, int) DOUBLE_BITS(__float_as_int, int, float)
DOUBLE_BITS(__uint_as_float, float, unsigned) DOUBLE_BITS(__float_as_uint, unsigned, float)
DOUBLE_BITS(__longlong_as_double, double, long long)
DOUBLE_BITS(__double_as_longlong, long long, double)
"""
)


def _maths(names, *parameters):
    """C's double and float functions, and the float overload that CUDA adds."""
    doubles, floats = (", ".join(f"{t} {p}" for p in parameters) for t in ("double", "float"))
    return "".join(
        f'extern "C" double {name}({doubles}) noexcept;\n'
        f'extern "C" float {name}f({floats}) noexcept;\n'
        f"inline float {name}({floats}) {{ return {name}f({', '.join(parameters)}); }}\n"
        for name in names.split()
    )


PRELUDE += (
    _maths(
        "exp exp2 exp10 expm1 log log2 log10 log1p sqrt cbrt sin cos tan asin acos atan sinh cosh "
        "tanh asinh acosh atanh erf erfc lgamma tgamma fabs floor ceil trunc round rint nearbyint",
        "x",
    )
    + _maths("pow atan2 hypot fmod remainder fmin fmax fdim copysign nextafter", "x", "y")
    + _maths("fma", "x", "y", "z")
    + "".join(
        f"inline bool {name}({t} x) {{ return __builtin_{name}(x); }}\n"
        for name in ("isnan", "isinf", "isfinite", "signbit")
        for t in ("float", "double")
    )
    + r"""
inline float abs(float x) { return fabsf(x); }
inline double abs(double x) { return fabs(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float rsqrt(float x) { return rsqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
"""
)

HEADERS = {
    "cuda_fp16.h": r"""
struct __half { unsigned short bits; };
inline float __half2float(__half h) {
    int exponent = h.bits >> 10 & 31, fraction = h.bits & 1023;
    float size = exponent == 31 ? __int_as_float(0x7f800000 | fraction << 13)
                 : exponent     ? __int_as_float((exponent + 112) << 23 | fraction << 13)
                                : fraction * 0x1p-24f;
    return h.bits >> 15 ? -size : size;
}
inline __half __float2half_rn(float x) {
    if (x != x) return {0x7fff};
    int exponent = max((__float_as_int(x) >> 23 & 255) - 127, -14);
    int size = fabsf(x) >= 65520 ? 0x7c00
        : ((exponent + 14) << 10) + (int)rintf(fabsf(x) * __int_as_float((137 - exponent) << 23));
    return {(unsigned short)(signbit(x) << 15 | size)};
}
""",
    "cuda_bf16.h": r"""
struct __nv_bfloat16 { unsigned short bits; };
inline float __bfloat162float(__nv_bfloat16 h) { return __uint_as_float((unsigned)h.bits << 16); }
inline __nv_bfloat16 __float2bfloat16_rn(float x) {
    unsigned bits = __float_as_uint(x);
    return {(unsigned short)(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}
""",
}

# Follows the kernel, with DOUBLE_KERNEL defined as its name. The library's only zero-filled data
# are the __shared__ arrays, so its .bss section is the block's shared memory.
LAUNCHER = r"""
template <class T> constexpr int double_kind = __is_class(T) || __is_union(T) ? 'V' : 'i';
template <class T> constexpr int double_kind<T*> = 'p';
template <> constexpr int double_kind<float> = 'f';
template <> constexpr int double_kind<double> = 'f';

template <class... A> struct DoubleCall {
    static constexpr int signature[] = {(int(sizeof(A)) << 8 | double_kind<A>)..., 0};
    template <class T> static T load(void* p) { T x; __builtin_memcpy(&x, p, sizeof x); return x; }
    template <int... I> static void call(void** args) { DOUBLE_KERNEL(load<A>(args[I])...); }
    static void body(void** args) { call<__integer_pack(int(sizeof...(A)))...>(args); }
};
template <class... A> DoubleCall<A...> double_call(void (*)(A...));
typedef decltype(double_call(DOUBLE_KERNEL)) DoubleKernel;

extern "C" {
[[gnu::visibility("hidden")]] extern char __bss_start[], _end[];
[[gnu::visibility("default")]] const int* double_signature() { return DoubleKernel::signature; }
[[gnu::visibility("default")]]
const char* double_launch(void** args, unsigned grid, unsigned block, bool fibers) {
    return double_run(DoubleKernel::body, args, grid, block, fibers, __bss_start, _end);
}
}
"""
