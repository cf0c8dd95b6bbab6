//! The three ways that a tensor holds its storage: shared, borrowed and mutably borrowed.

use std::sync::Arc;

use ordinate_storage::{Storage, StorageMut, StorageRef};

mod sealed {
    pub trait Sealed {}
}

/// A hold on storage. Sealed: `Arc<Storage>`, [`StorageRef`] and [`StorageMut`] are all there are.
pub trait Data: sealed::Sealed + Send + Sync {
    /// Whether elements can be written through it, so that they must not overlap.
    const WRITABLE: bool = false;

    /// The bytes, for reading.
    fn bytes(&self) -> StorageRef<'_>;
}

/// A hold that can be duplicated, and so only reads.
pub trait SharedData: Data + Clone {}

impl sealed::Sealed for Arc<Storage> {}
impl SharedData for Arc<Storage> {}
impl Data for Arc<Storage> {
    fn bytes(&self) -> StorageRef<'_> {
        Storage::as_ref(self)
    }
}

impl sealed::Sealed for StorageRef<'_> {}
impl SharedData for StorageRef<'_> {}
impl Data for StorageRef<'_> {
    fn bytes(&self) -> StorageRef<'_> {
        *self
    }
}

impl sealed::Sealed for StorageMut<'_> {}
impl Data for StorageMut<'_> {
    const WRITABLE: bool = true;

    fn bytes(&self) -> StorageRef<'_> {
        self.as_ref()
    }
}
