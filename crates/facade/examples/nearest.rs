//! Exact nearest neighbours by cosine similarity: a matrix product and a top-k, a tile at a time.
//!
//! `cargo run --release --example nearest -- model.safetensors --vocabulary vocab.json`
//!
//! By default it finds the neighbours of every row of `wte.weight`, the token embeddings of GPT-2.
//! All their scores would take 10 GB, and one tile of them takes 64 MiB.

#![allow(missing_docs, reason = "xflags generates public items")]

use std::{collections::HashMap, fs, num::NonZeroUsize, path::PathBuf, time::Instant};

use anyhow::{Context, Result, ensure};
use ordinate::{DType, Device, ReduceOptions, Tensor, TensorFile, TopK};

/// The most queries in a tile of scores.
const TILE_QUERIES: usize = 2048;
/// How many rows' neighbours are printed, unless rows are named.
const SHOWN: usize = 8;

xflags::xflags! {
    /// Finds the nearest rows to each row of a table, by cosine similarity.
    cmd nearest {
        /// A .safetensors or .npy file. Without one, the table is random.
        optional file: PathBuf
        /// The name of the table. The default is wte.weight, or a file's only tensor.
        optional --tensor name: String
        /// A JSON object from tokens to their rows, to print tokens in place of numbers.
        optional --vocabulary path: PathBuf
        /// A row to search for. The default is all of them.
        repeated --row row: i64
        /// How many neighbours to find, the row itself included. The default is 6.
        optional -k, --keep k: usize
        /// The MiB that a tile of scores may take. The default is 64.
        optional --memory mebibytes: NonZeroUsize
        /// cpu, cuda or cuda:N. The default is the first GPU, if there is one.
        optional --device device: Device
    }
}

/// The `k` rows of `table` with the largest products with each query. Ties go to the lowest row.
fn search(queries: &Tensor, table: &Tensor, k: usize, tile_scores: usize) -> Result<TopK> {
    let tile_queries = queries.shape()[0].min(TILE_QUERIES);
    let tile_rows = (tile_scores / tile_queries).max(1);
    let mut found = Vec::new();
    for (_, queries) in chunks(queries, tile_queries)? {
        let mut best = None;
        for (first, rows) in chunks(table, tile_rows)? {
            let scores = queries.mm(&rows.transpose(0, 1)?)?;
            let mut top = scores.topk(k.min(rows.shape()[0]), 1)?;
            top.indices.view_mut()?.add_in_place(first as i64)?;
            best = Some(match best {
                Some(best) => keep_best(joined(&[best, top], 1)?, k)?,
                None => top,
            });
        }
        found.extend(best);
    }
    joined(&found, 0)
}

/// Views of at most `len` rows each, with the number of their first.
fn chunks(matrix: &Tensor, len: usize) -> ordinate::Result<Vec<(usize, Tensor)>> {
    let rows = matrix.shape()[0];
    let chunk = |first| Ok((first, matrix.narrow(0, first as isize, len.min(rows - first))?));
    (0..rows).step_by(len).map(chunk).collect()
}

fn joined(parts: &[TopK], dim: isize) -> Result<TopK> {
    let values = Tensor::cat(parts.iter().map(|part| &part.values), dim)?;
    Ok(TopK { values, indices: Tensor::cat(parts.iter().map(|part| &part.indices), dim)? })
}

fn keep_best(candidates: TopK, k: usize) -> Result<TopK> {
    let TopK { values, indices } =
        candidates.values.topk(k.min(candidates.values.shape()[1]), 1)?;
    // A top-k's indices are in range, so there is no verdict to wait for.
    Ok(TopK { values, indices: candidates.indices.gather_ex(1, &indices)?.values })
}

fn load(flags: &Nearest) -> Result<Tensor> {
    let Some(path) = &flags.file else {
        let mut rng = fastrand::Rng::with_seed(0);
        return Ok(Tensor::from_vec(
            (0..4096 * 32).map(|_| rng.f32() - 0.5).collect(),
            &[4096, 32],
        )?);
    };
    let file = TensorFile::open(path)?;
    let default = if let [only] = file.entries() { only.name() } else { "wte.weight" };
    Ok(file.load(flags.tensor.as_deref().unwrap_or(default))?)
}

fn tokens(flags: &Nearest) -> Result<HashMap<i64, String>> {
    let Some(path) = &flags.vocabulary else { return Ok(HashMap::new()) };
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let rows: HashMap<String, i64> = serde_json::from_str(&text)?;
    // GPT-2 writes a space as Ġ.
    Ok(rows
        .into_iter()
        .map(|(token, row)| (row, format!("{:?}", token.replace('Ġ', " "))))
        .collect())
}

fn main() -> Result<()> {
    let flags = Nearest::from_env_or_exit();
    let (device, tokens) = (flags.device.unwrap_or_else(Device::best), tokens(&flags)?);
    let table = load(&flags)?.to(device)?.cast(DType::F32)?;
    ensure!(
        table.rank() == 2 && table.numel() > 0,
        "shape {:?} is no table of rows",
        table.shape()
    );
    let lengths = table.norm(2.0, ReduceOptions::dim(1).keepdim())?;
    let table = table.div(&lengths.maximum(f32::MIN_POSITIVE)?)?;
    let queries = match flags.row.len() {
        0 => table.clone(),
        count => {
            table.index_select(0, &Tensor::from_vec(flags.row.clone(), &[count])?.to(device)?)?
        }
    };

    let start = Instant::now();
    let tile_scores =
        flags.memory.map_or(64, NonZeroUsize::get).saturating_mul(1 << 20) / size_of::<f32>();
    let found = search(&queries, &table, flags.keep.unwrap_or(6), tile_scores)?;
    let (scores, rows) = (found.values.to_vec::<f32>()?, found.indices.to_vec::<i64>()?);
    let elapsed = start.elapsed();

    let (count, k) = (queries.shape()[0], found.values.shape()[1]);
    let name = |row: i64| tokens.get(&row).cloned().unwrap_or_else(|| row.to_string());
    for query in (0..count).step_by(if flags.row.is_empty() { count.div_ceil(SHOWN) } else { 1 }) {
        let neighbour = |at| format!("{} {:.3}", name(rows[at]), scores[at]);
        let neighbours: Vec<_> = (query * k..(query + 1) * k).map(neighbour).collect();
        println!(
            "{}: {}",
            name(*flags.row.get(query).unwrap_or(&(query as i64))),
            neighbours.join(", ")
        );
    }
    println!("{count} queries in {:?} on {device}: {elapsed:.1?}", table.shape());
    Ok(())
}
