//! How a scan is cut into tiles, and the numbers that tune it.

use crate::params::{
    divisor::Divisor,
    scan::{SCAN_LINE, SCAN_THREADS, SOFTMAX_ROW_THREADS, ScanTiling},
};

/// A tile has this many columns before it grows in length, so that it reads whole cache lines.
const LEAST_COLUMNS: u64 = 64;

/// The sizes of a tensor of shape [outer, rows, len, columns], none of which is 0.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub outer: u64,
    pub rows: u64,
    pub len: u64,
    pub columns: u64,
    /// Of an element of the input.
    pub width: u32,
    /// The shared memory that an element takes, with its results.
    pub footprint: u32,
    /// Runs may be this many times longer than usual, if that saves cutting the length.
    pub stretch: u32,
}

impl Problem {
    /// From 33 to 51 KiB a tile. A run is an odd number of banks long, so that those of a warp start in
    /// different ones.
    fn run_len(&self) -> u32 {
        let usual = match self.footprint {
            ..=2 => 66,
            3..=4 => 33,
            5..=12 => 17,
            _ => 9,
        };
        let runs = self.len.div_ceil(usual).min(self.most_runs());
        let links = self.len.div_ceil(runs * usual);
        let whole = self.len.div_ceil(runs);
        let needed = match whole <= usual * u64::from(self.stretch) {
            true => whole,
            false => self.len.div_ceil(runs * links),
        };
        // Runs are evened out, but those beside columns share no banks only at the usual length.
        if needed <= usual && (runs == 1 || self.columns > 1) {
            return usual as u32;
        }
        let per_bank = 4u32.div_ceil(self.width);
        let odd = ((needed as u32).div_ceil(per_bank) | 1) * per_bank;
        if needed <= usual { odd.min(usual as u32) } else { odd }
    }

    fn most_runs(&self) -> u64 {
        u64::from(SCAN_THREADS) / self.columns.min(LEAST_COLUMNS)
    }

    /// Without columns, the order of a row's additions follows from its length and widths alone.
    pub fn tiling(&self) -> ScanTiling {
        let &Self { outer, rows, len, columns, width, .. } = self;
        let run_len = u64::from(self.run_len());
        let runs = len.div_ceil(run_len).min(self.most_runs());
        // A thread takes several runs that are whole rows.
        let lines = u64::from(SCAN_THREADS) / runs * (run_len / len).max(1);
        let tile_columns = if columns <= lines { columns } else { lines & !15 };
        let tile_rows = (lines / tile_columns).min(rows);
        let (row_tiles, column_tiles) = (rows.div_ceil(tile_rows), columns.div_ceil(tile_columns));
        let reciprocal = |divisor: u64| (1u64 << 31).div_ceil(divisor) as u32;

        let crowding = 1 << (len | u64::from(SCAN_LINE / width)).trailing_zeros();
        let is_crowded = columns == 1 && u64::from(crowding * width.min(4)) > 4 * runs;
        ScanTiling {
            rows,
            len,
            columns,
            row_tiles: Divisor::new(row_tiles),
            column_tiles: Divisor::new(column_tiles),
            chains: Divisor::new(outer * row_tiles * column_tiles),
            links: len.div_ceil(runs * run_len),
            tile_rows: tile_rows as u32,
            tile_columns: tile_columns as u32,
            runs: runs as u32,
            run_len: run_len as u32,
            per_column: reciprocal(tile_columns),
            per_run: reciprocal(runs),
            crowding: if is_crowded { crowding } else { 0 },
        }
    }
}

/// The packs of 16 bytes per thread, and the threads, that hold a row of a softmax in registers.
pub fn in_registers(len: usize, width: usize) -> Option<(u32, u32)> {
    let packs = u32::try_from(len.div_ceil(16 / width)).ok()?;
    if packs <= 2 * 32 {
        return Some((2, packs.div_ceil(2).next_power_of_two()));
    }
    (packs <= 4 * SOFTMAX_ROW_THREADS).then(|| (4, packs.div_ceil(4).next_multiple_of(32)))
}

impl ScanTiling {
    /// The most elements in a tile.
    pub fn tile_elements(&self) -> u32 {
        self.tile_rows * self.tile_columns * self.len.min((self.runs * self.run_len).into()) as u32
    }

    /// The nodes of the tree over a chain's tiles, but for its root.
    pub fn nodes(&self) -> u64 {
        let above = |&nodes: &u64| Some(nodes.div_ceil(self.runs.into()));
        std::iter::successors(Some(self.links), above).take_while(|&nodes| nodes > 1).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_meet_what_the_kernels_assume() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..100_000 {
            let [rows, len, columns] = [(); 3].map(|()| 1 + (rng.u64(..1 << 20) >> rng.u32(..24)));
            let (width, stretch) = (1 << rng.u32(..4), rng.u32(1..=2));
            let footprint = width + [0, 4, 8][rng.usize(..3)];
            let problem = Problem { outer: 3, rows, len, columns, width, footprint, stretch };
            let tiling = problem.tiling();
            let runs = tiling.tile_rows * tiling.runs * tiling.tile_columns;
            assert!(tiling.runs == 1 || runs <= SCAN_THREADS, "{problem:?}");
            assert!(tiling.links == 1 || (tiling.runs > 1 && tiling.tile_rows == 1), "{problem:?}");
            assert!(tiling.tile_elements() * footprint <= stretch * (52 << 10), "{problem:?}");
            assert!(tiling.tile_elements().pow(2) < 1 << 31, "{problem:?}");
            let alone = Problem { outer: 1, rows: 1, ..problem }.tiling();
            assert_eq!((alone.runs, alone.run_len), (tiling.runs, tiling.run_len));
        }
    }
}
