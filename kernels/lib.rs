#![doc = include_str!("README.md")]
#![no_std]

macro_rules! files {
    ($($path:literal,)*) => { &[$(($path, include_str!($path))),*] };
}

/// The path and the text of each source file.
pub const FILES: &[(&str, &str)] = files![
    "collective/bitonic.cuh",
    "collective/block.cuh",
    "collective/radix.cuh",
    "collective/warp.cuh",
    "common/integers.cuh",
    "common/key.cuh",
    "common/platform.cuh",
    "common/rows.cuh",
    "common/tile.cuh",
    "copy/strided.cu",
    "mode/long.cu",
    "mode/row.cuh",
    "mode/short.cu",
    "mode/table.cuh",
    "select/arrange.cuh",
    "select/entry.cuh",
    "select/filter.cuh",
    "select/gather.cuh",
    "select/maxima.cuh",
    "select/pool.cuh",
    "select/sample.cuh",
    "sort/long.cu",
    "sort/on_chip.cuh",
    "sort/pass.cuh",
    "sort/plane.cuh",
    "sort/short.cu",
    "sort/spread.cuh",
    "sort/survey.cuh",
    "topk/block.cu",
    "topk/radix.cu",
    "topk/short.cu",
    "topk/warp.cuh",
];
