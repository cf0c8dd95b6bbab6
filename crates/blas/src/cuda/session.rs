//! A launch in which a vendor library works, with a handle that no other thread has meanwhile.

use std::{
    ffi::c_int,
    ptr,
    sync::{Mutex, MutexGuard, PoisonError},
};

use ordinate_kernels_cuda::Origin;
use ordinate_storage::{Device, Launch};
use ordinate_tensor::{DType, Fault, Layout, RawView, RawViewMut};

use super::libraries::{Address, Cublas, Cusolver, Opaque, Scale, call};
use crate::{
    Result,
    call::{Call, Temporary},
    shapes::joined,
};

/// `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`: partial sums of halves stay f32.
const EXACT_REDUCTIONS: c_int = 16;
/// The workspaces that NVIDIA recommends before Hopper, and from it on.
const WORKSPACE_BYTES: [usize; 2] = [4 << 20, 32 << 20];

/// What a handle may be used for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Any stream, since each use brings its own workspace.
    Cublas(Device),
    /// One stream, by its address, since the handle keeps device memory of its own.
    Cusolver(Device, usize),
}

/// Handles that no thread is using, by their addresses. They are never destroyed.
static IDLE: Mutex<Vec<(Purpose, usize)>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<(Purpose, usize)>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Session<L: 'static> {
    pub library: &'static L,
    pub handle: Opaque,
    /// The scratch that a handle of cuBLAS has been given, and its bytes.
    pub workspace: (Address, usize),
    purpose: Purpose,
    launch: Launch,
}

impl<L> Drop for Session<L> {
    fn drop(&mut self) {
        idle().push((self.purpose, self.handle.expose_provenance()));
    }
}

impl Session<Cublas> {
    pub fn cublas(Call { op, context, .. }: Call<'_>) -> Result<Self> {
        let (library, launch) = (Cublas::get(op)?, Launch::begin(context)?);
        // SAFETY: the GPU's context is current, and the first call makes the handle.
        let create = |handle: &mut Opaque| unsafe {
            call!(op, library.create, handle)?;
            call!(op, library.set_math_mode, *handle, EXACT_REDUCTIONS)
        };
        let mut session = Self::new(library, Purpose::Cublas(launch.device()), launch, create)?;
        let is_hopper = context.device().limits()?.compute_capability.0 >= 9;
        let bytes = WORKSPACE_BYTES[usize::from(is_hopper)];
        let (workspace, handle) = (session.scratch(bytes)?, session.handle);
        // SAFETY: the workspace is this launch's. Setting the stream resets it, so it comes second.
        unsafe {
            call!(op, library.set_stream, handle, session.stream())?;
            call!(op, library.set_workspace, handle, workspace, bytes)?;
        }
        session.workspace = (workspace, bytes);
        Ok(session)
    }
}

impl Session<Cusolver> {
    pub fn cusolver(Call { op, context, .. }: Call<'_>) -> Result<Self> {
        let (library, launch) = (Cusolver::get(op)?, Launch::begin(context)?);
        let stream = launch.stream().raw();
        // SAFETY: the GPU's context is current.
        let create = |handle: &mut Opaque| unsafe { call!(op, library.create, handle) };
        let purpose = Purpose::Cusolver(launch.device(), stream.addr());
        let session = Self::new(library, purpose, launch, create)?;
        // SAFETY: the handle and the stream are of one GPU.
        unsafe { call!(op, library.set_stream, session.handle, stream)? };
        Ok(session)
    }
}

impl<L> Session<L> {
    fn new(
        library: &'static L,
        purpose: Purpose,
        launch: Launch,
        create: impl FnOnce(&mut Opaque) -> Result<()>,
    ) -> Result<Self> {
        let mut idle = idle();
        let spare = idle.iter().rposition(|handle| handle.0 == purpose).map(|at| idle.remove(at).1);
        drop(idle);
        let mut handle = ptr::with_exposed_provenance_mut(spare.unwrap_or(0));
        if spare.is_none() {
            launch.library_setup(|| create(&mut handle))??;
        }
        Ok(Self { library, handle, workspace: (ptr::null_mut(), 0), purpose, launch })
    }

    /// Declares a tensor that is read, and gives the address of its first element.
    pub fn read(&mut self, tensor: &RawView<'_>) -> Result<Address> {
        Ok(ptr::without_provenance_mut(Origin::read(&mut self.launch, tensor)?.address as usize))
    }

    /// Declares a tensor that is written, and gives the address of its first element.
    pub fn write(&mut self, tensor: &mut RawViewMut<'_>) -> Result<Address> {
        Ok(ptr::without_provenance_mut(Origin::write(&mut self.launch, tensor)?.address as usize))
    }

    pub fn scratch(&mut self, bytes: usize) -> Result<Address> {
        Ok(ptr::without_provenance_mut(self.launch.scratch(bytes)? as usize))
    }

    pub fn stream(&self) -> Opaque {
        self.launch.stream().raw()
    }

    /// Runs the calls that queue work.
    pub fn submit(&self, work: impl FnOnce(&L, Opaque) -> Result<()>) -> Result<()> {
        self.launch.library_call(|_| work(self.library, self.handle))?
    }
}

/// The address of each of these matrices, listed on the device.
pub fn address_list(call: Call<'_>, matrices: RawView<'_>) -> Result<Temporary> {
    let mut list = call.temporary(&joined(matrices.layout().batch_shape(), &[1, 1]), DType::U64)?;
    // SAFETY: the list has an entry for each matrix.
    unsafe { ordinate_kernels_cuda::matrices::addresses(call.context, matrices, list.view_mut())? };
    Ok(list)
}

/// Whether the first element is aligned to `bytes`.
pub fn is_aligned(tensor: &RawView<'_>, bytes: usize) -> bool {
    let (first, storage) = (tensor.layout().offset() * tensor.dtype().size(), tensor.data());
    storage.slice(first..storage.len()).is_some_and(|elements| elements.is_aligned_to(bytes))
}

/// The `cudaDataType` of a product's elements and scales, and the `cublasComputeType_t` of its sums.
pub struct Types {
    pub element: c_int,
    pub scale: c_int,
    pub arithmetic: c_int,
}

pub fn types(dtype: DType, allows_tf32: bool) -> Types {
    let [f32, f64, f16, bf16] = [0, 1, 2, 14];
    let [in_f32, in_f64, in_tf32] = [68, 70, 77];
    let (element, scale, arithmetic) = match dtype {
        DType::F16 => (f16, f32, in_f32),
        DType::BF16 => (bf16, f32, in_f32),
        DType::F32 => (f32, f32, if allows_tf32 { in_tf32 } else { in_f32 }),
        _ => (f64, f64, in_f64),
    };
    Types { element, scale, arithmetic }
}

/// Which of a library's forms for f32 and f64 takes this dtype, or its scales.
pub fn form_of(dtype: DType) -> usize {
    usize::from(dtype == DType::F64)
}

/// A scale in both precisions.
pub struct Scales(f32, f64);

impl Scales {
    pub fn new(value: f64) -> Self {
        Self(value as f32, value)
    }

    /// The one that arithmetic on `dtype` takes.
    pub fn of(&self, dtype: DType) -> Scale {
        if dtype == DType::F64 { (&raw const self.1).cast() } else { (&raw const self.0).cast() }
    }
}

/// The rows and the columns of matrices whose elements cuSOLVER's 32-bit integers can count.
pub fn solver_sizes(op: &'static str, layout: &Layout) -> Result<[c_int; 2]> {
    let matrix = layout.matrix();
    if c_int::try_from(matrix.numel()).is_err() {
        let (shape, limit) = (layout.shape().to_vec(), "cuSOLVER, which takes 2^31 - 1 elements");
        return Err(Fault::MatrixTooLarge { shape, limit }.of(op).into());
    }
    Ok([matrix.rows as c_int, matrix.columns as c_int])
}
