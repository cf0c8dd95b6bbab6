//! The parts of cuBLAS and cuSOLVER that are called, found at first use.
//!
//! The functions come from the very file that was opened. Looking a library up again by its bare
//! name could find a toolkit's copy, and mix it with the parts of a wheel's that PyTorch has loaded.

use std::{
    ffi::{c_int, c_void},
    sync::OnceLock,
};

use libloading::Library;
use ordinate_kernels_cuda::code::{library_folders, open_library};

use crate::{Error, Result};

/// A library's handle, a stream, or another opaque object.
pub type Opaque = *mut c_void;
/// An address on the device.
pub type Address = *mut c_void;
/// A scalar on the host, of the type that arithmetic is done in.
pub type Scale = *const c_void;

/// How a library is named.
struct Names {
    title: &'static str,
    package: &'static str,
    /// Its files in CUDA 13 and 12.
    files: &'static [&'static str],
}

impl Names {
    fn missing(&self, op: &'static str, problem: String) -> Error {
        Error::NoLibrary { op, library: self.title, package: self.package, problem }
    }

    fn open(&self, op: &'static str) -> Result<Library> {
        // SAFETY: the initialisers of NVIDIA's libraries are harmless.
        let found = unsafe {
            let in_folder =
                library_folders().iter().find_map(|folder| open_library(folder, self.files));
            in_folder.or_else(|| self.files.iter().find_map(|&file| Library::new(file).ok()))
        };
        found.ok_or_else(|| self.missing(op, format!("none of {:?} could be loaded", self.files)))
    }
}

/// Declares a struct of a library's functions, which all return a status that is 0 on success. One
/// with two symbols is an array of its forms for f32 and f64.
macro_rules! library {
    ($Name:ident, $names:expr; $($field:ident = $symbols:tt ($($parameter:ident: $type:ty),*);)*) => {
        pub struct $Name {
            $(pub $field: library!(@type $symbols, unsafe extern "C" fn($($parameter: $type),*) -> c_int),)*
            _library: Library,
        }

        impl $Name {
            /// Loads the library, unless it is loaded already. A failure is tried again next time.
            pub fn get(op: &'static str) -> Result<&'static Self> {
                static LOADED: OnceLock<$Name> = OnceLock::new();
                if let Some(loaded) = LOADED.get() {
                    return Ok(loaded);
                }
                let (names, library) = (&$names, $names.open(op)?);
                // SAFETY: each symbol has the signature that is declared for it.
                let functions = unsafe {
                    Self { $($field: library!(@find $symbols, (op, names, &library)),)* _library: library }
                };
                Ok(LOADED.get_or_init(|| functions))
            }
        }
    };
    (@type [$single:literal, $double:literal], $function:ty) => { [Function<$function>; 2] };
    (@type $symbol:literal, $function:ty) => { Function<$function> };
    (@find [$($symbol:literal),*], $place:expr) => { [$(find($place, $symbol)?),*] };
    (@find $symbol:literal, $place:expr) => { find($place, $symbol)? };
}

/// A function of a library, and its name for errors.
#[derive(Clone, Copy)]
pub struct Function<F> {
    pub name: &'static str,
    pub pointer: F,
}

/// # Safety
///
/// `F` is the type of the symbol.
unsafe fn find<F: Copy>(
    (op, names, library): (&'static str, &Names, &Library),
    name: &'static str,
) -> Result<Function<F>> {
    // SAFETY: passed on to the caller.
    match unsafe { library.get::<F>(name) } {
        Ok(pointer) => Ok(Function { name, pointer: *pointer }),
        Err(_) => Err(names.missing(op, format!("the one found has no {name}"))),
    }
}

type Destroy = Function<unsafe extern "C" fn(Opaque) -> c_int>;

/// An object of a library, on the host.
pub struct Owned {
    pub raw: Opaque,
    destroy: Destroy,
}

impl Owned {
    /// # Safety
    ///
    /// If `create` succeeds, it has made an object that `destroy` takes.
    pub unsafe fn new(
        destroy: Destroy,
        create: impl FnOnce(&mut Opaque) -> Result<()>,
    ) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        create(&mut raw).map(|()| Self { raw, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the object is of this kind, and is not used again.
        unsafe { (self.destroy.pointer)(self.raw) };
    }
}

/// Calls a [`Function`], and makes an error of a status other than 0.
macro_rules! call {
    ($op:expr, $function:expr, $($argument:expr),* $(,)?) => {
        match ($function.pointer)($($argument),*) {
            0 => Ok(()),
            status => Err($crate::Error::Library { op: $op, call: $function.name, status }),
        }
    };
}
pub(super) use call;

const CUBLAS: Names = Names {
    title: "cuBLAS",
    package: "nvidia-cublas",
    files: if cfg!(windows) {
        &["cublas64_13.dll", "cublas64_12.dll"]
    } else {
        &["libcublas.so.13", "libcublas.so.12"]
    },
};

library! {
    Cublas, CUBLAS;
    create = "cublasCreate_v2" (handle: *mut Opaque);
    set_stream = "cublasSetStream_v2" (handle: Opaque, stream: Opaque);
    set_math_mode = "cublasSetMathMode" (handle: Opaque, mode: c_int);
    set_workspace = "cublasSetWorkspace_v2" (handle: Opaque, workspace: Address, bytes: usize);
    set_pointer_mode = "cublasSetPointerMode_v2" (handle: Opaque, is_on_device: c_int);
    dot = "cublasDotEx" (
        handle: Opaque, n: c_int, x: Address, x_type: c_int, x_step: c_int,
        y: Address, y_type: c_int, y_step: c_int, result: Address, result_type: c_int, sum_type: c_int
    );
    gemm = "cublasGemmEx" (
        handle: Opaque, transa: c_int, transb: c_int, m: c_int, n: c_int, k: c_int, alpha: Scale,
        a: Address, a_type: c_int, lda: c_int, b: Address, b_type: c_int, ldb: c_int, beta: Scale,
        c: Address, c_type: c_int, ldc: c_int, compute_type: c_int, algorithm: c_int
    );
    gemm_strided = "cublasGemmStridedBatchedEx" (
        handle: Opaque, transa: c_int, transb: c_int, m: c_int, n: c_int, k: c_int, alpha: Scale,
        a: Address, a_type: c_int, lda: c_int, a_stride: i64,
        b: Address, b_type: c_int, ldb: c_int, b_stride: i64, beta: Scale,
        c: Address, c_type: c_int, ldc: c_int, c_stride: i64,
        count: c_int, compute_type: c_int, algorithm: c_int
    );
    gemm_listed = "cublasGemmBatchedEx" (
        handle: Opaque, transa: c_int, transb: c_int, m: c_int, n: c_int, k: c_int, alpha: Scale,
        a: Address, a_type: c_int, lda: c_int, b: Address, b_type: c_int, ldb: c_int, beta: Scale,
        c: Address, c_type: c_int, ldc: c_int, count: c_int, compute_type: c_int, algorithm: c_int
    );
    trsm = ["cublasStrsm_v2", "cublasDtrsm_v2"] (
        handle: Opaque, side: c_int, fill: c_int, trans: c_int, diagonal: c_int, m: c_int, n: c_int,
        alpha: Scale, a: Address, lda: c_int, b: Address, ldb: c_int
    );
    trsm_listed = ["cublasStrsmBatched", "cublasDtrsmBatched"] (
        handle: Opaque, side: c_int, fill: c_int, trans: c_int, diagonal: c_int, m: c_int, n: c_int,
        alpha: Scale, a: Address, lda: c_int, b: Address, ldb: c_int, count: c_int
    );
}

const CUBLAS_LT: Names = Names {
    files: if cfg!(windows) {
        &["cublasLt64_13.dll", "cublasLt64_12.dll"]
    } else {
        &["libcublasLt.so.13", "libcublasLt.so.12"]
    },
    ..CUBLAS
};

/// `cublasLtMatmulHeuristicResult_t`.
#[derive(Default)]
#[repr(C)]
pub struct Choice {
    pub algorithm: [u64; 8],
    _workspace_bytes: usize,
    _state_waves_and_reserved: [c_int; 6],
}

library! {
    CublasLt, CUBLAS_LT;
    create_layout = "cublasLtMatrixLayoutCreate" (
        layout: *mut Opaque, element: c_int, rows: u64, columns: u64, leading: i64
    );
    destroy_layout = "cublasLtMatrixLayoutDestroy" (layout: Opaque);
    create_operation = "cublasLtMatmulDescCreate" (
        operation: *mut Opaque, compute_type: c_int, scale_type: c_int
    );
    set_operation = "cublasLtMatmulDescSetAttribute" (
        operation: Opaque, attribute: c_int, value: *const c_void, bytes: usize
    );
    destroy_operation = "cublasLtMatmulDescDestroy" (operation: Opaque);
    create_preference = "cublasLtMatmulPreferenceCreate" (preference: *mut Opaque);
    set_preference = "cublasLtMatmulPreferenceSetAttribute" (
        preference: Opaque, attribute: c_int, value: *const c_void, bytes: usize
    );
    destroy_preference = "cublasLtMatmulPreferenceDestroy" (preference: Opaque);
    choose = "cublasLtMatmulAlgoGetHeuristic" (
        handle: Opaque, operation: Opaque, a: Opaque, b: Opaque, c: Opaque, d: Opaque,
        preference: Opaque, wanted: c_int, choices: *mut Choice, found: *mut c_int
    );
    matmul = "cublasLtMatmul" (
        handle: Opaque, operation: Opaque, alpha: Scale, a: Address, a_layout: Opaque,
        b: Address, b_layout: Opaque, beta: Scale, c: Address, c_layout: Opaque,
        d: Address, d_layout: Opaque, algorithm: *const [u64; 8],
        workspace: Address, bytes: usize, stream: Opaque
    );
}

const CUSOLVER: Names = Names {
    title: "cuSOLVER",
    package: "nvidia-cusolver",
    files: if cfg!(windows) {
        &["cusolver64_12.dll", "cusolver64_11.dll"]
    } else {
        &["libcusolver.so.12", "libcusolver.so.11"]
    },
};

library! {
    Cusolver, CUSOLVER;
    create = "cusolverDnCreate" (handle: *mut Opaque);
    set_stream = "cusolverDnSetStream" (handle: Opaque, stream: Opaque);
    getrf_size = ["cusolverDnSgetrf_bufferSize", "cusolverDnDgetrf_bufferSize"] (
        handle: Opaque, m: c_int, n: c_int, a: Address, lda: c_int, elements: *mut c_int
    );
    getrf = ["cusolverDnSgetrf", "cusolverDnDgetrf"] (
        handle: Opaque, m: c_int, n: c_int, a: Address, lda: c_int, workspace: Address,
        pivots: Address, status: Address
    );
    create_jacobi = "cusolverDnCreateGesvdjInfo" (settings: *mut Opaque);
    destroy_jacobi = "cusolverDnDestroyGesvdjInfo" (settings: Opaque);
    set_tolerance = "cusolverDnXgesvdjSetTolerance" (settings: Opaque, tolerance: f64);
    gesvdj_size = ["cusolverDnSgesvdj_bufferSize", "cusolverDnDgesvdj_bufferSize"] (
        handle: Opaque, has_vectors: c_int, is_narrow: c_int, m: c_int, n: c_int,
        a: Address, lda: c_int, s: Address, u: Address, ldu: c_int, v: Address, ldv: c_int,
        elements: *mut c_int, settings: Opaque
    );
    gesvdj = ["cusolverDnSgesvdj", "cusolverDnDgesvdj"] (
        handle: Opaque, has_vectors: c_int, is_narrow: c_int, m: c_int, n: c_int,
        a: Address, lda: c_int, s: Address, u: Address, ldu: c_int, v: Address, ldv: c_int,
        workspace: Address, elements: c_int, status: Address, settings: Opaque
    );
    gesvdj_batched_size =
        ["cusolverDnSgesvdjBatched_bufferSize", "cusolverDnDgesvdjBatched_bufferSize"] (
        handle: Opaque, has_vectors: c_int, m: c_int, n: c_int,
        a: Address, lda: c_int, s: Address, u: Address, ldu: c_int, v: Address, ldv: c_int,
        elements: *mut c_int, settings: Opaque, count: c_int
    );
    gesvdj_batched = ["cusolverDnSgesvdjBatched", "cusolverDnDgesvdjBatched"] (
        handle: Opaque, has_vectors: c_int, m: c_int, n: c_int,
        a: Address, lda: c_int, s: Address, u: Address, ldu: c_int, v: Address, ldv: c_int,
        workspace: Address, elements: c_int, status: Address, settings: Opaque, count: c_int
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_library_is_an_error_that_names_it() {
        let absent = Names { files: &["libordinate-absent.so.0"], ..CUSOLVER };
        let message = absent.open("svd").unwrap_err().to_string();
        assert!(message.starts_with("svd: cuSOLVER"), "{message}");
        assert!(message.contains("pip install nvidia-cusolver"), "{message}");
    }
}
