//! The one place where a checked request meets its device.

use ordinate_tensor::{
    BincountRequest, CatRequest, CopyRequest, FillRequest, GatherRequest, GenerateRequest,
    MapRequest, ModeRequest, NonzeroRequest, RankRequest, ReduceRequest, ScanRequest,
    ScatterRequest, SearchSortedRequest, SortRequest, SurveyRequest, TopKRequest,
};

use crate::{Context, Result};

/// Defines a function per operation, which calls the one of the same name in either back end.
macro_rules! dispatch {
    ($($name:ident($Request:ident);)*) => {$(
        #[inline]
        pub(crate) fn $name(context: &Context, request: $Request<'_>) -> Result<()> {
            match context.device() {
                crate::Device::Cpu => Ok(ordinate_kernels_cpu::$name(request)?),
                #[cfg(feature = "cuda")]
                crate::Device::Cuda(_) => Ok(ordinate_kernels_cuda::$name(context, request)?),
                #[cfg(not(feature = "cuda"))]
                crate::Device::Cuda(_) => Err(ordinate_storage::StorageError::CudaDisabled.into()),
            }
        }
    )*};
}

dispatch! {
    bincount(BincountRequest);
    cat(CatRequest);
    copy(CopyRequest);
    fill(FillRequest);
    gather(GatherRequest);
    generate(GenerateRequest);
    map(MapRequest);
    mode(ModeRequest);
    nonzero(NonzeroRequest);
    rank(RankRequest);
    reduce(ReduceRequest);
    scan(ScanRequest);
    scatter(ScatterRequest);
    searchsorted(SearchSortedRequest);
    sort(SortRequest);
    survey(SurveyRequest);
    topk(TopKRequest);
}
