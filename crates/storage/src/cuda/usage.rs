//! Which streams have used a storage, so that the next use can be ordered after them.

use smallvec::SmallVec;

use super::{Event, Queue, queue::Mark};
use crate::{Result, StorageError};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Read,
    Write,
}

struct Use {
    mark: Mark,
    /// Recorded straight after the use. One recorded when it is needed also waits for later work.
    event: Option<Event>,
}

impl Use {
    #[inline]
    fn at(mark: Mark) -> Use {
        Use { mark, event: None }
    }

    #[inline]
    fn precede(&self, queue: &Queue) -> Result<()> {
        match &self.event {
            _ if queue.is_after(self.mark) => Ok(()),
            Some(event) => queue.wait_event(event),
            None => queue.wait_for(self.mark.queue),
        }
    }
}

pub(super) struct Usage {
    /// `None` for the result of a graph that has not run.
    write: Option<Use>,
    /// Each stream's last read since that write.
    reads: SmallVec<[Use; 1]>,
    /// Streams that may use the storage unannounced, at any time until it is dropped.
    recorded: Vec<&'static Queue>,
}

impl Usage {
    /// A new block counts as written, since its stream may still be running its last owner's work.
    #[inline]
    pub fn new(home: Option<&'static Queue>) -> Usage {
        let write = home.map(|home| Use::at(home.now()));
        Usage { write, reads: SmallVec::new(), recorded: Vec::new() }
    }

    pub fn is_computed(&self) -> bool {
        self.write.is_some()
    }

    /// Notes the first run of the graph whose result this is.
    pub fn set_computed(&mut self, mark: Mark) {
        self.write.get_or_insert(Use::at(mark));
    }

    /// Orders the stream of `mark` after every use that conflicts with `access`, and notes this one.
    #[inline]
    pub fn order(&mut self, mark: Mark, access: Access) -> Result<()> {
        let Some(write) = &mut self.write else { return Err(StorageError::NotYetComputed) };
        write.precede(mark.queue)?;
        if access == Access::Write {
            self.reads.iter().try_for_each(|read| read.precede(mark.queue))?;
            self.reads.clear();
            *write = Use::at(mark);
        } else if let Some(read) = self.reads.iter_mut().find(|r| r.mark.queue == mark.queue) {
            *read = Use::at(mark);
        } else {
            self.reads.push(Use::at(mark));
        }
        Ok(())
    }

    /// Lets later uses wait for `event` in place of the uses that it covers.
    pub fn attach(&mut self, event: &Event) {
        for used in self.write.iter_mut().chain(&mut self.reads) {
            if used.event.is_none() && event.ends(used.mark) {
                used.event = Some(event.clone());
            }
        }
    }

    pub fn record_stream(&mut self, queue: &'static Queue) {
        if !self.recorded.contains(&queue) {
            self.recorded.push(queue);
        }
    }

    /// Whether no stream but `home` is on record.
    #[inline]
    pub fn stayed_on(&self, home: Option<&'static Queue>) -> bool {
        let at_home = |used: &Use| Some(used.mark.queue) == home;
        self.write.iter().all(at_home) && self.reads.iter().all(at_home) && self.recorded.is_empty()
    }

    /// The streams whose use of the storage later work on `home` is not known to follow.
    pub fn other_users(&self, home: Option<&'static Queue>) -> SmallVec<[&'static Queue; 2]> {
        let mut users = SmallVec::new();
        let mut add = |queue| {
            if Some(queue) != home && !users.contains(&queue) {
                users.push(queue);
            }
        };
        for used in self.write.iter().chain(&self.reads) {
            if !home.is_some_and(|home| home.is_after(used.mark)) {
                add(used.mark.queue);
            }
        }
        self.recorded.iter().copied().for_each(add);
        users
    }
}
