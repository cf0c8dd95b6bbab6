//! Streams, memory and graphs on a real GPU, with kernels slow enough to expose a race.
#![cfg(feature = "cuda")]

mod foreign;
mod graphs;
mod memory;
mod streams;
mod stress;
mod support;
