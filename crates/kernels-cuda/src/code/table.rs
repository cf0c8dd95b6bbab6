//! The one table of kernels and of the variants that hold them.

use std::{borrow::Cow, fmt};

use ordinate_tensor::DType;
use xxhash_rust::xxh3::Xxh3;

use super::Target;
use crate::params;

/// A source file that is compiled on its own.
#[derive(Debug, PartialEq, Eq)]
struct Unit {
    path: &'static str,
    per: Per,
}

/// What a source file is compiled once for.
#[derive(Debug, PartialEq, Eq)]
enum Per {
    File,
    /// Each element width, which it knows as `WIDTH`.
    Width,
    /// Each of these dtypes, which it knows as `Element`, with their `WIDTH`.
    DType(&'static [DType]),
}

macro_rules! kernels {
    ($($path:literal, $per:expr => $($kernel:ident $symbol:literal),+;)+) => {
        /// An entry point.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kernel { $($($kernel,)+)+ }

        const UNITS: &[Unit] = &[$(Unit { path: $path, per: $per },)+];
        /// The symbol and the source of each `Kernel`.
        const KERNELS: &[(&str, Unit)] = &[$($(($symbol, Unit { path: $path, per: $per }),)+)+];
    };
}

kernels! {
    "copy/join.cu", Per::File =>
        Join "join";
    "copy/strided.cu", Per::File =>
        Copy1 "copy_1", Copy2 "copy_2", Copy4 "copy_4", Copy8 "copy_8", Copy16 "copy_16";
    "copy/turn.cu", Per::File =>
        TurnThin1 "turn_thin_1", TurnThin2 "turn_thin_2", TurnThin4 "turn_thin_4",
        TurnThin8 "turn_thin_8", TurnSquare1 "turn_square_1", TurnSquare2 "turn_square_2",
        TurnSquare4 "turn_square_4", TurnSquare8 "turn_square_8";
    "index/bincount.cu", Per::File =>
        BincountCounts "bincount_counts", BincountExponents "bincount_exponents",
        BincountSums "bincount_sums", BincountRound "bincount_round";
    "index/find.cu", Per::Width =>
        SearchSortedOne "search_sorted_one", SearchSortedMany "search_sorted_many",
        SurveyNonzero "survey_nonzero", SurveyLargest "survey_largest", ListNonzero "list_nonzero";
    "index/gather.cu", Per::File =>
        Gather "gather";
    "index/scatter.cu", Per::File =>
        ScatterCheck "scatter_check", ScatterUnordered "scatter_unordered",
        ScatterOnChip "scatter_on_chip", ScatterClaim "scatter_claim",
        ScatterDeliver "scatter_deliver";
    "map/arithmetic.cu", Per::Width =>
        MapBinary "map_binary", MapTernary "map_ternary", MapTest "map_test", MapWhere "map_where";
    "map/cast.cu", Per::Width =>
        MapCast1 "map_cast_1", MapCast2 "map_cast_2", MapCast4 "map_cast_4", MapCast8 "map_cast_8";
    "map/functions.cu", Per::Width =>
        MapFunction "map_function", MapQuotient "map_quotient";
    "map/generate.cu", Per::Width =>
        GenerateSteps "generate_steps", GenerateLine "generate_line",
        GenerateUniform "generate_uniform", GenerateNormal "generate_normal";
    "linalg/indices.cu", Per::DType(&[DType::I32]) =>
        MatrixAddresses "matrix_addresses", RowOrder "row_order";
    "linalg/lu.cu", Per::DType(&[DType::F32, DType::F64]) =>
        LuThread4 "lu_thread_4", LuThread8 "lu_thread_8", LuThread10 "lu_thread_10",
        LuThread11 "lu_thread_11", LuThread12 "lu_thread_12", LuTeam16 "lu_team_16",
        LuTeam32 "lu_team_32", LuBlock "lu_block", LuExtend "lu_extend";
    "linalg/product.cu", Per::DType(&[DType::F16, DType::BF16, DType::F32, DType::F64]) =>
        Product "product";
    "linalg/solve.cu", Per::DType(&[DType::F32, DType::F64]) =>
        GatherRows "gather_rows", SubstituteThread "substitute_thread",
        SubstituteWarp "substitute_warp", Determinant "determinant";
    "linalg/svd.cu", Per::DType(&[DType::F32, DType::F64]) =>
        SvdThread "svd_thread", SvdSurvey "svd_survey", SvdScale "svd_scale",
        SvdUnscale "svd_unscale";
    "mode/long.cu", Per::Width =>
        ModeList "mode_list", ModePartition "mode_partition",
        ModePartitionWide "mode_partition_wide", ModeRuns "mode_runs", ModeFinish "mode_finish";
    "mode/short.cu", Per::Width =>
        ModeThread8 "mode_thread_8", ModeThread32 "mode_thread_32", ModeThread64 "mode_thread_64",
        ModeBlockHalf "mode_block_half", ModeBlock "mode_block";
    "rank/planes.cu", Per::Width =>
        RankLanes1 "rank_lanes_1", RankLanes2 "rank_lanes_2", RankLanes4 "rank_lanes_4",
        RankLanes8 "rank_lanes_8", RankLanes16 "rank_lanes_16", RankLanes32 "rank_lanes_32",
        RankBlock "rank_block";
    "rank/q.cu", Per::File =>
        RankReadQ "rank_read_q";
    "rank/sorted.cu", Per::Width =>
        RankFlatten "rank_flatten", RankCountZeros "rank_count_zeros",
        RankOrderZeros "rank_order_zeros", RankReadOff "rank_read_off";
    "rank/tiny.cu", Per::Width =>
        RankThread4 "rank_thread_4", RankThread8 "rank_thread_8", RankThread12 "rank_thread_12",
        RankThread16 "rank_thread_16", RankThread20 "rank_thread_20", RankThread24 "rank_thread_24",
        RankThread28 "rank_thread_28", RankThread32 "rank_thread_32", RankThread36 "rank_thread_36",
        RankThread40 "rank_thread_40";
    "reduce/deviations.cu", Per::DType(&DType::FLOATS) =>
        DeviationsLong "deviations_long", DeviationsRows "deviations_rows",
        DeviationsPacked "deviations_packed", DeviationsColumns "deviations_columns",
        DeviationsJoin "deviations_join";
    "reduce/extreme_float.cu", Per::DType(&DType::FLOATS) =>
        BestFloatLong "extreme_float_long", BestFloatRows "extreme_float_rows",
        BestFloatPacked "extreme_float_packed", BestFloatColumns "extreme_float_columns",
        BestFloatJoin "extreme_float_join";
    "reduce/extreme_integer.cu", Per::Width =>
        BestIntegerLong "extreme_integer_long", BestIntegerRows "extreme_integer_rows",
        BestIntegerPacked "extreme_integer_packed", BestIntegerColumns "extreme_integer_columns",
        BestIntegerJoin "extreme_integer_join";
    "reduce/nansum.cu", Per::DType(&DType::FLOATS) =>
        NanSumLong "nansum_long", NanSumRows "nansum_rows", NanSumPacked "nansum_packed",
        NanSumColumns "nansum_columns", NanSumJoin "nansum_join";
    "reduce/nonzeros.cu", Per::Width =>
        NonzerosLong "nonzeros_long", NonzerosRows "nonzeros_rows",
        NonzerosPacked "nonzeros_packed", NonzerosColumns "nonzeros_columns",
        NonzerosJoin "nonzeros_join";
    "reduce/powers.cu", Per::DType(&DType::FLOATS) =>
        PowersLong "powers_long", PowersRows "powers_rows", PowersPacked "powers_packed",
        PowersColumns "powers_columns", PowersJoin "powers_join";
    "reduce/product.cu", Per::DType(&DType::FLOATS) =>
        ProductLong "product_long", ProductRows "product_rows", ProductPacked "product_packed",
        ProductColumns "product_columns", ProductJoin "product_join";
    "reduce/sum.cu", Per::DType(&DType::FLOATS) =>
        SumLong "sum_long", SumRows "sum_rows", SumPacked "sum_packed", SumColumns "sum_columns",
        SumJoin "sum_join";
    "reduce/wrapping_product.cu", Per::Width =>
        IntegerProductLong "wrapping_product_long", IntegerProductRows "wrapping_product_rows",
        IntegerProductPacked "wrapping_product_packed",
        IntegerProductColumns "wrapping_product_columns",
        IntegerProductJoin "wrapping_product_join";
    "reduce/wrapping_sum.cu", Per::Width =>
        IntegerSumLong "wrapping_sum_long", IntegerSumRows "wrapping_sum_rows",
        IntegerSumPacked "wrapping_sum_packed", IntegerSumColumns "wrapping_sum_columns",
        IntegerSumJoin "wrapping_sum_join";
    "scan/scan.cu", Per::DType(DType::ALL) =>
        ScanSum "scan_sum", ScanProduct "scan_product", ScanExtreme "scan_extreme",
        ScanClear "scan_clear";
    "scan/softmax.cu", Per::DType(&DType::FLOATS) =>
        SoftmaxRows2 "softmax_rows_2", SoftmaxRows4 "softmax_rows_4",
        SoftmaxSurvey "softmax_survey", SoftmaxJoin "softmax_join", SoftmaxFinish "softmax_finish";
    "search/search.cu", Per::Width =>
        SearchSample "search_sample", SearchBracket "search_bracket", SearchRead "search_read",
        SearchNarrow "search_narrow";
    "sort/gather.cu", Per::File =>
        SortTiles "sort_tiles", SortGather "sort_gather";
    "sort/long.cu", Per::Width =>
        SortSurvey "sort_survey", SortPass "sort_pass", SortPassWide "sort_pass_wide",
        SortRuns "sort_runs";
    "sort/merge.cu", Per::Width =>
        SortMerge "sort_merge";
    "sort/network.cu", Per::Width =>
        SortNetwork12 "sort_network_12", SortNetwork16 "sort_network_16",
        SortNetwork20 "sort_network_20", SortNetwork24 "sort_network_24",
        SortNetwork32 "sort_network_32", SortNetwork40 "sort_network_40",
        SortNetwork48 "sort_network_48", SortNetwork64 "sort_network_64";
    "sort/short.cu", Per::Width =>
        SortByCounting "sort_by_counting", SortInBlock "sort_in_block", SortTurn "sort_turn";
    "topk/block.cu", Per::Width =>
        TopKBlock "topk_block";
    "topk/collect.cu", Per::Width =>
        TopKUnmark "topk_unmark", TopKCollect "topk_collect";
    "topk/short.cu", Per::Width =>
        TopKThread "topk_thread", TopKColumns "topk_columns", TopKWarp4 "topk_warp_4",
        TopKWarp5 "topk_warp_5", TopKWarp6 "topk_warp_6", TopKWarp8 "topk_warp_8",
        TopKWarp10 "topk_warp_10", TopKWarp12 "topk_warp_12", TopKWarp16 "topk_warp_16";
}

impl Unit {
    fn variant(&self, dtype: DType) -> Variant {
        let (width, dtype) = match self.per {
            Per::File => (None, None),
            Per::Width => (Some(dtype.size()), None),
            Per::DType(_) => (Some(dtype.size()), Some(dtype)),
        };
        Variant { path: self.path, width, dtype }
    }

    /// A dtype for each of its variants.
    fn dtypes(&self) -> &[DType] {
        match self.per {
            Per::File => &[DType::U8],
            Per::Width => &[DType::U8, DType::U16, DType::U32, DType::U64],
            Per::DType(dtypes) => dtypes,
        }
    }
}

impl Kernel {
    pub(super) const COUNT: usize = KERNELS.len();

    pub(super) fn symbol(self) -> &'static str {
        KERNELS[self as usize].0
    }

    pub(super) fn variant(self, dtype: DType) -> Variant {
        KERNELS[self as usize].1.variant(dtype)
    }
}

/// One compilation: a source file, and the element width and dtype if it depends on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    path: &'static str,
    width: Option<usize>,
    dtype: Option<DType>,
}

impl Variant {
    /// Every variant.
    pub fn all() -> Vec<Variant> {
        UNITS
            .iter()
            .flat_map(|unit| unit.dtypes().iter().map(|&dtype| unit.variant(dtype)))
            .collect()
    }

    /// The symbols that its code must hold.
    pub fn symbols(self) -> impl Iterator<Item = &'static str> {
        KERNELS.iter().filter(move |(_, unit)| unit.path == self.path).map(|&(symbol, _)| symbol)
    }

    /// The path and text of its source file, and then of each header that it needs.
    pub fn sources(self) -> Vec<(String, Cow<'static, str>)> {
        let mut sources = vec![(self.path.to_owned(), text_of(self.path))];
        let mut next = 0;
        while let Some((_, text)) = sources.get(next).cloned() {
            for path in
                text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'))
            {
                if sources.iter().all(|(known, _)| known != path) {
                    sources.push((path.to_owned(), text_of(path)));
                }
            }
            next += 1;
        }
        sources
    }

    /// The compiler options that shape its code on every target.
    pub(super) fn options(self) -> Vec<String> {
        let width = self.width.map(|width| format!("-DWIDTH={width}"));
        let element = self.dtype.map(|dtype| match dtype {
            DType::Bool => "-DELEMENT=boolean".to_owned(),
            _ => format!("-DELEMENT={dtype}"),
        });
        ["--std=c++17", "--device-as-default-execution-space"]
            .map(String::from)
            .into_iter()
            .chain(width)
            .chain(element)
            .collect()
    }

    /// The name of its code for `target`. It holds a hash of the sources and options, so code
    /// from other sources is never found.
    pub fn file_name(self, target: Target) -> String {
        self.file_names()(target)
    }

    /// [`file_name`](Self::file_name) for many targets, hashing once.
    pub(super) fn file_names(self) -> impl Fn(Target) -> String {
        let mut hash = Xxh3::new();
        for text in self
            .sources()
            .into_iter()
            .map(|(_, text)| text)
            .chain(self.options().into_iter().map(Cow::from))
        {
            hash.update(text.as_bytes());
            hash.update(&[0]);
        }
        let hash = hash.digest();
        move |target| format!("{self}.{hash:016x}.{target}.{}", target.extension())
    }
}

fn text_of(path: &str) -> Cow<'static, str> {
    let written =
        ordinate_kernel_sources::FILES.iter().find(|file| file.0 == path).map(|file| file.1.into());
    written
        .or_else(|| params::header(path).map(Cow::from))
        .unwrap_or_else(|| format!("#error {path} is not listed").into())
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path.trim_end_matches(".cu").replace('/', "-"))?;
        match (self.dtype, self.width) {
            (Some(dtype), _) => write!(f, "-{dtype}"),
            (None, Some(width)) => write!(f, "-{}", 8 * width),
            (None, None) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_source_is_listed_and_used() {
        let sources: Vec<_> = Variant::all().into_iter().flat_map(Variant::sources).collect();
        for (path, text) in &sources {
            assert!(!text.starts_with("#error"), "{path}");
        }
        for (path, _) in ordinate_kernel_sources::FILES {
            assert!(sources.iter().any(|(used, _)| used == path), "{path}");
        }
    }

    #[test]
    fn every_variant_has_its_own_name_and_its_kernels() {
        let names: HashSet<_> =
            Variant::all().iter().map(|variant| variant.file_name(Target::Cubin(90))).collect();
        assert_eq!(names.len(), Variant::all().len());
        for variant in Variant::all() {
            let text = &variant.sources()[0].1;
            assert_eq!(text.matches("\nKERNEL(").count(), variant.symbols().count(), "{variant}");
            assert!(
                variant.symbols().all(|symbol| text.contains(&format!("KERNEL({symbol},"))),
                "{variant}"
            );
        }
    }
}
