// Integer types, and everything that needs PTX or depends on the architecture.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;
// A pointer, so that the compiler knows that a parameter of this type is in global memory.
using Address = u8*;

#define DEVICE __device__ __forceinline__
// For large routines with several callers: a cold launch waits for each line of code it fetches.
#define SHARED_ROUTINE __device__ __noinline__
#define KERNEL(name, max_threads, min_blocks, Params) \
  extern "C" __global__ __launch_bounds__(max_threads, min_blocks) void name(const __grid_constant__ Params params)

template <class T>
DEVICE T* global(Address address) {
  return reinterpret_cast<T*>(address);
}

// A load through a pointer that the compiler has lost track of.
template <class T>
DEVICE T load_global(const T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return *pointer;
}

// A store through such a pointer.
template <class T>
DEVICE void store_global(T* pointer, T value) {
  __builtin_assume(__isGlobal(pointer));
  *pointer = value;
}

// A word that another running block writes or reads. These order nothing else.
DEVICE u64 load_relaxed(const u64* from) {
  u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from));
  return word;
}

DEVICE void store_relaxed(u64* to, u64 word) { asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word)); }

// Starts to copy 4, 8 or 16 aligned bytes from global to shared memory.
template <u32 BYTES>
DEVICE void copy_async(void* to, const void* from) {
#if __CUDA_ARCH__ >= 800
  const u32 shared = __cvta_generic_to_shared(to);
  if constexpr (BYTES == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared), "l"(from), "n"(BYTES) : "memory");
  }
#else
  struct alignas(BYTES) Words {
    u32 at[BYTES / 4];
  };
  *static_cast<Words*>(to) = load_global(static_cast<const Words*>(from));
#endif
}

// Starts to fetch a line into the L2 cache.
DEVICE void prefetch(const void* line) { asm volatile("prefetch.global.L2 [%0];" ::"l"(line)); }

// The same for a multiple of 16 aligned bytes, from compute capability 9.0.
DEVICE void prefetch_span(const void* from, u32 bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
#endif
}

// Ends a group of this thread's copies.
DEVICE void close_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for this thread's closed groups of copies, but for the last few.
template <u32 PENDING = 0>
DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

// Waits for the whole block, like `__syncthreads`, whose warps may be at different lines.
DEVICE void block_barrier() { asm volatile("barrier.sync 1;" ::: "memory"); }

// A predicated add on the floating-point units, which leaves the integer units to comparisons.
DEVICE void add_if(float& sum, bool condition, float term) {
  asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p add.f32 %0, %0, %2; }" : "+f"(sum) : "r"(u32(condition)), "f"(term));
}

// Hides where a value came from, so that it stays in a register and is not loaded again.
DEVICE u32 held(u32 value) {
  asm("" : "+r"(value));
  return value;
}

DEVICE u64 held(u64 value) {
  asm("" : "+l"(value));
  return value;
}

template <class T>
DEVICE T* dynamic_shared() {
  extern __shared__ __align__(128) u8 dynamic_bytes[];
  return reinterpret_cast<T*>(dynamic_bytes);
}

// Loads 16 aligned bytes that no running kernel writes, and keeps them out of the L1 cache.
DEVICE void load_once(const void* from, u32* to) {
  asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "l"(from));
}

DEVICE void load_once(const void* from, u64* to) {
  asm volatile("ld.global.nc.L1::no_allocate.v2.u64 {%0, %1}, [%2];"
               : "=l"(to[0]), "=l"(to[1])
               : "l"(from));
}

// Compares two packed f16 with two bounds. A NaN is at most nothing.
DEVICE void halves_at_most(u32 pair, u32 bounds, bool& low, bool& high) {
  u32 low_flag, high_flag;
  asm("{ .reg .pred p, q; setp.le.f16x2 p|q, %2, %3; selp.u32 %0, 1, 0, p; selp.u32 %1, 1, 0, q; }"
      : "=r"(low_flag), "=r"(high_flag)
      : "r"(pair), "r"(bounds));
  low = low_flag;
  high = high_flag;
}

// A load, from any kind of memory, that gives arbitrary bits if it is not wanted. That spares a
// default, and an instruction to widen a narrow element.
#define LOAD_IF(Element, Word, type, letter)                                                                  \
  DEVICE Word load_if(bool wanted, const Element* from) {                                                     \
    Word word;                                                                                                \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld." type " %0, [%2]; }" : "=" letter(word) : "r"(u32(wanted)), "l"(from) : "memory"); \
    return word;                                                                                              \
  }
LOAD_IF(u8, u32, "u8", "r")
LOAD_IF(u16, u32, "u16", "r")
LOAD_IF(u32, u32, "u32", "r")
LOAD_IF(u64, u64, "u64", "l")

// `load_if` from global memory, which also fetches the 256 bytes around it into the L2 cache.
#if __CUDA_ARCH__ >= 800
#define NEIGHBOURS ".L2::256B."
#else
#define NEIGHBOURS "."
#endif
#define LOAD_WITH_NEIGHBOURS_IF(Element, Word, type, letter)                                                  \
  DEVICE Word load_with_neighbours_if(bool wanted, const Element* from) {                                     \
    Word word;                                                                                                \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global" NEIGHBOURS type " %0, [%2]; }" : "=" letter(word) : "r"(u32(wanted)), "l"(from)); \
    return word;                                                                                              \
  }
LOAD_WITH_NEIGHBOURS_IF(u8, u32, "u8", "r")
LOAD_WITH_NEIGHBOURS_IF(u16, u32, "u16", "r")
LOAD_WITH_NEIGHBOURS_IF(u32, u32, "u32", "r")
LOAD_WITH_NEIGHBOURS_IF(u64, u64, "u64", "l")

DEVICE float f16_to_float(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

DEVICE u16 float_to_f16(float value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

DEVICE u16 float_to_bf16(float value) {
#if __CUDA_ARCH__ >= 800
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  const u32 bits = __float_as_uint(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

// The larger f32, or the larger of each of two packed halves. A NaN wins.
constexpr bool HAS_FLOAT_MAX = __CUDA_ARCH__ >= 800;
enum class Floats { F32, F16, BF16 };

template <Floats KIND>
DEVICE u32 float_max(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (KIND == Floats::F32) asm("max.NaN.f32 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (KIND == Floats::F16) asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if constexpr (KIND == Floats::BF16) asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
#endif
  return a;
}

// Every kernel of a sequence opens with this, so that the next can be launched while it runs.
DEVICE void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Clusters exist from compute capability 9.0. No plan asks for them below that.

// Arriving publishes this thread's writes to its own block's shared memory.
DEVICE void cluster_arrive() {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  // Half a microsecond less than the fence for all of memory.
  asm volatile("fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed;" ::: "memory");
#elif __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.arrive;" ::: "memory");
#else
  __trap();
#endif
}

DEVICE void cluster_wait() {
#if __CUDA_ARCH__ >= 900
  asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

// The same shared variable in another block of the cluster.
template <class T>
DEVICE const T* in_block(const T* shared, u32 block) {
#if __CUDA_ARCH__ >= 900
  asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(block));
#endif
  return shared;
}
