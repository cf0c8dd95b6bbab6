// Conversions from the dtypes of one width, with a kernel for each width of the result.
#include "map/numbers.cuh"

template <u32 BYTES>
struct Cast {
  using First = Word;
  using Result = Unsigned<BYTES>;
  static constexpr u32 INPUTS = 1;

  template <class To, class From, u32 COUNT>
  static DEVICE Items<Result, COUNT> convert(const Items<From, COUNT>& numbers) {
    Items<Result, COUNT> results;
    FOR_EACH(results, reread<Result>(cast<To>(numbers.at[i])));
    return results;
  }

  template <class From, u32 COUNT>
  static DEVICE Items<Result, COUNT> from(DType to, const Items<From, COUNT>& numbers) {
    if constexpr (BYTES == 1) {
      if (to == DType::Bool) return convert<boolean>(numbers);
    } else if constexpr (BYTES == 2) {
      if (to == DType::F16) return convert<f16>(numbers);
      if (to == DType::BF16) return convert<bf16>(numbers);
    } else {
      if (to == DType::F32 || to == DType::F64) return convert<Either<BYTES == 4, f32, f64>>(numbers);
    }
    // Only a float saturates. An integer's bits are the same for either sign.
    const bool is_signed = to == DType::I8 || to == DType::I16 || to == DType::I32 || to == DType::I64;
    return IS_FLOAT<From> && is_signed ? convert<Signed<BYTES>>(numbers) : convert<Result>(numbers);
  }

  template <u32 COUNT, class Unused>
  static DEVICE Items<Result, COUNT> apply(const MapParams& params, const Items<Word, COUNT>& words, const Unused&, const Unused&) {
    const DType to = DType(params.output_dtype);
    if (BYTES == WIDTH && to == DType(params.dtype)) return convert<Result>(to_integers(params, words));
    if (WIDTH > 1 && params.is_float) return from(to, to_reals(params, 0, words));
    if (!params.is_signed) return from(to, to_integers(params, words));
    Items<Signed<WIDTH>, COUNT> integers;
    FOR_EACH(integers, words.at[i]);
    return from(to, integers);
  }
};

KERNEL(map_cast_1, MAP_THREADS, 1, MapParams) { map_elements<Cast<1>>(params); }
KERNEL(map_cast_2, MAP_THREADS, 1, MapParams) { map_elements<Cast<2>>(params); }
KERNEL(map_cast_4, MAP_THREADS, 1, MapParams) { map_elements<Cast<4>>(params); }
KERNEL(map_cast_8, MAP_THREADS, 1, MapParams) { map_elements<Cast<8>>(params); }
