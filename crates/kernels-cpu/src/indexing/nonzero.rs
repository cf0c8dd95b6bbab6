//! Surveys of a row in parts, and the listing of nonzero elements that follows one.

use std::ops::Range;

use fearless_simd::{Level, prelude::*};
use ordinate_storage::Device;
use ordinate_tensor::{
    LaneMut, NonzeroParts, NonzeroRequest, RawView, RawViewMut, Result, SURVEY_RUN, Survey,
    SurveyParts, SurveyRequest, with_bits,
};

use super::{largest, report, row_of, with_index};
use crate::{
    panel::{Origin, Panel, PanelMut},
    parallel::{self, num_threads, ranges, threads_for},
    simd::{MAX_LANES, Vector, Word, dispatch, flagged, load, low_flags, read_ahead},
    transpose::copy_lane,
};

const ELEMENTS_PER_THREAD: usize = 128 << 10;
/// With fewer places in a row of the input, each is divided into coordinates on its own.
const PLACES_PER_ROW: usize = 16;

/// A bit for each element of a run, which is set if it is not zero.
type Flags = [u64; SURVEY_RUN / MAX_LANES];

/// A row of any width, read in runs of at most [`SURVEY_RUN`] elements.
trait Runs: Sync {
    fn flags(&self, run: Range<usize>) -> Flags;
    fn largest(&self, run: Range<usize>) -> u64;
}

struct Row<'a, B> {
    level: Level,
    elements: Panel<'a, B>,
    mask: B,
}

impl<B: Word> Row<'_, B> {
    fn with_slice<R>(&self, run: Range<usize>, read: impl FnOnce(&[B]) -> R) -> R {
        let (len, lane) = (run.len(), self.elements.lane(0).part(run));
        let mut packed;
        read(match lane.as_slice() {
            Some(elements) => elements,
            None => {
                packed = [B::ZERO; SURVEY_RUN];
                copy_lane(PanelMut::packed(&mut packed, 1, len).lane(0), lane);
                &packed[..len]
            }
        })
    }
}

impl<B: Word> Runs for Row<'_, B> {
    fn flags(&self, run: Range<usize>) -> Flags {
        self.with_slice(run, |run| dispatch!(self.level, simd => flags_of(simd, run, self.mask)))
    }

    fn largest(&self, run: Range<usize>) -> u64 {
        self.with_slice(run, |run| largest(self.level, run).into())
    }
}

#[inline(always)]
fn flags_of<B: Word, S: Simd>(simd: S, run: &[B], mask: B) -> Flags {
    let (mut flags, lanes) = ([0; _], Vector::<B, S>::LEN);
    let (whole, rest) = run.as_chunks::<MAX_LANES>();
    for (flags, chunk) in flags.iter_mut().zip(whole) {
        read_ahead(chunk);
        for at in (0..MAX_LANES).step_by(lanes) {
            let zeros =
                (load(simd, chunk, at) & mask).simd_eq(Vector::<B, S>::splat(simd, B::ZERO));
            *flags |= (!zeros.to_bitmask() & low_flags(lanes)) << at;
        }
    }
    for (at, &element) in rest.iter().enumerate() {
        flags[whole.len()] |= u64::from(element & mask != B::ZERO) << at;
    }
    flags
}

fn with_runs<R>(input: &RawView<'_>, read: impl FnOnce(&dyn Runs) -> R) -> Result<R> {
    let row: Box<dyn Runs> = with_bits!(input.dtype(), B => {
        let mask = B::truncate(Survey::mask(input.dtype()));
        Box::new(Row { level: Level::new(), elements: row_of(input.bits::<B>()?), mask })
    });
    Ok(read(&*row))
}

/// The runs of one part of a row of `len` elements.
fn runs_of(part: usize, len: usize) -> impl Iterator<Item = Range<usize>> {
    let (part_len, first) = (Survey::part_len(len), part * Survey::part_len(len));
    ranges(part_len.min(len - first), SURVEY_RUN).map(move |run| first + run.start..first + run.end)
}

/// Surveys a row on the CPU.
pub fn survey(request: SurveyRequest<'_>) -> Result<()> {
    let Some(SurveyParts { survey, input, mut answers, .. }) = request.into_parts() else {
        return Ok(());
    };
    input.expect_device("survey", "input", Device::Cpu)?;
    let answers = answers.elements_mut::<u64>()?.into_slice().unwrap_or_default();
    let len = input.shape()[0];
    let threads = threads_for(len, ELEMENTS_PER_THREAD, num_threads());
    let size = parallel::task_size(answers.len(), threads);
    with_runs(&input, |row| {
        let count = |run| row.flags(run).iter().map(|flags| u64::from(flags.count_ones())).sum();
        parallel::for_each(threads, answers.chunks_mut(size).enumerate(), |(task, answers)| {
            for (part, answer) in (task * size..).zip(answers) {
                let runs = runs_of(part, len);
                *answer = match survey {
                    Survey::Nonzero => runs.map::<u64, _>(count).sum(),
                    Survey::Largest => runs.map(|run| row.largest(run)).max().unwrap_or(0),
                };
            }
        });
    })
}

/// Lists the coordinates of nonzero elements on the CPU.
pub fn nonzero(request: NonzeroRequest<'_>) -> Result<()> {
    let NonzeroParts { input, shape, counts, mut output, total, .. } = request.into_parts();
    input.expect_device("nonzero", "input", Device::Cpu)?;
    let counts = counts.elements::<u64>()?.as_slice().unwrap_or_default();
    let mut starts = vec![0usize];
    for &count in counts {
        starts.push(starts[starts.len() - 1].saturating_add(count as usize));
    }
    if !output.layout().is_empty() {
        with_runs(
            &input,
            |row| with_index!(output.dtype(), I => list::<I>(row, &shape, &starts, &mut output)),
        )??;
    }
    total.map_or(Ok(()), |total| report("nonzero", total, starts[counts.len()] as i64))
}

/// `starts` has the first row of the output for each part, and then the end of the last.
fn list<I: Word>(
    input: &dyn Runs,
    shape: &[usize],
    starts: &[usize],
    output: &mut RawViewMut<'_>,
) -> Result<()> {
    let ((room, across), along) = (output.layout().lane(0), output.layout().lane(1));
    // SAFETY: an index dtype takes any bits.
    let output = Origin(unsafe { output.bits_mut::<I>() }?.as_mut_ptr());
    let (len, parts) = (shape.iter().product::<usize>(), starts.len() - 1);
    let threads = threads_for(len, ELEMENTS_PER_THREAD / 4, num_threads());
    parallel::for_each(
        threads,
        ranges(parts + 1, parallel::task_size(parts + 1, threads)),
        |task| {
            let end = starts.get(task.end).map_or(room, |&end| end.min(room));
            let Some(count @ 1..) = end.checked_sub(starts[task.start]) else { return };
            let first = starts[task.start] as isize * across;
            // SAFETY: these rows lie within the output, and are this task's alone.
            let mut rows = unsafe { output.panel_mut(first, (count, across), along) };
            let (mut places, mut written) = ([0; SURVEY_RUN], 0);
            let is_wanted =
                |&part: &usize| part < parts && starts[part] < starts[part + 1].min(room);
            for run in task.filter(is_wanted).flat_map(|part| runs_of(part, len)) {
                let mut found = 0;
                for (word, flags) in input.flags(run.clone()).into_iter().enumerate() {
                    for lane in flagged(flags) {
                        places[found] = (word * MAX_LANES + lane) as u16;
                        found += 1;
                    }
                }
                let end = count.min(written + found);
                if end > written {
                    write(
                        rows.part(written..end, 0..shape.len()),
                        shape,
                        run.start,
                        &places[..end - written],
                    );
                }
                written = end;
            }
            for row in written..count {
                rows.lane(row).iter_mut().for_each(|coordinate| *coordinate = I::MAX);
            }
        },
    );
    Ok(())
}

/// Writes a row of coordinates for each of the rising `places` past position `first`.
fn write<I: Word>(mut rows: PanelMut<I>, shape: &[usize], first: usize, places: &[u16]) {
    let (last, len) = (shape.len() - 1, shape[shape.len() - 1]);
    let (mut done, spanned) = (0, SURVEY_RUN / len + 1);
    if places.len() < PLACES_PER_ROW * spanned {
        for (row, &place) in places.iter().enumerate() {
            write_coordinates(rows.lane(row), shape, first + usize::from(place));
        }
        return;
    }
    // Places in one row of the input differ in their last coordinate alone.
    while let Some(&place) = places.get(done) {
        let position = first + usize::from(place);
        let (start, rest) = (position - position % len, &places[done..]);
        let count = rest.partition_point(|&place| first + usize::from(place) - start < len);
        let mut rows = rows.part(done..done + count, 0..shape.len());
        write_coordinates(rows.lane(0), shape, position);
        for dim in 0..last {
            let mut column = rows.lane_across(dim);
            let outer = column[0];
            column.iter_mut().for_each(|to| *to = outer);
        }
        for (to, &place) in rows.lane_across(last).iter_mut().zip(rest) {
            *to = I::truncate((first + usize::from(place) - start) as u64);
        }
        done += count;
    }
}

#[inline(always)]
fn write_coordinates<I: Word>(mut row: LaneMut<I>, shape: &[usize], mut position: usize) {
    for (to, &size) in row.iter_mut().zip(shape).skip(1).rev() {
        (position, *to) = (position / size, I::truncate((position % size) as u64));
    }
    row[0] = I::truncate(position as u64);
}
