//! Which streams have used a storage, so that the next use can be ordered after them.

use smallvec::SmallVec;

use super::{Queue, queue::Mark};
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

/// The last write, and each stream's last read since.
pub(super) struct Usage {
    write: Mark,
    reads: SmallVec<[Mark; 1]>,
}

impl Usage {
    /// A new block counts as written, since its stream may still be running its last owner's work.
    #[inline]
    pub fn new(home: &'static Queue) -> Usage {
        Usage { write: home.now(), reads: SmallVec::new() }
    }

    /// Orders the stream of `mark` after every use that conflicts with `access`, and notes this one.
    #[inline]
    pub fn order(&mut self, mark: Mark, access: Access) -> Result<()> {
        let queue = mark.queue;
        let follow = |earlier: &Mark| {
            if queue.is_after(*earlier) { Ok(()) } else { queue.wait_for(earlier.queue) }
        };
        follow(&self.write)?;
        if access == Access::Write {
            self.reads.iter().try_for_each(follow)?;
            self.reads.clear();
            self.write = mark;
        } else if let Some(read) = self.reads.iter_mut().find(|read| read.queue == queue) {
            *read = mark;
        } else {
            self.reads.push(mark);
        }
        Ok(())
    }
}
