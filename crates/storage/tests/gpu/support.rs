use std::{
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use ordinate_storage::{
    Context, Device, DeviceAllocator, Function, Launch, LaunchShape, MemoryStats, Module, Storage,
    StorageMut, StorageRef, Stream, copy,
};

pub const GPU: Device = Device::Cuda(0);
pub const MIB: usize = 1 << 20;
pub const AT_ONCE: Duration = Duration::ZERO;
/// Long enough for the host to get through the rest of a test.
pub const SLOWLY: Duration = Duration::from_millis(150);

pub const VISIT_PTX: &str = concat!(include_str!("visit.ptx"), "\0");

pub static VISIT: LazyLock<Function> = LazyLock::new(|| {
    // SAFETY: the PTX ends in a NUL.
    let module = unsafe { Module::load(GPU, VISIT_PTX.as_bytes()) };
    module.unwrap().function("visit").unwrap()
});

/// The parameter of the kernel. Zero in `expected` or `fill` leaves that step out.
#[derive(Default)]
#[repr(C)]
pub struct Visit {
    start: u64,
    end: u64,
    errors: u64,
    sleep_ns: u64,
    expected: u32,
    fill: u32,
}

/// Sole use of the GPU's allocator, and a count of the wrong words that kernels have seen.
pub struct Bench {
    errors: Storage,
    errors_address: u64,
    pub allocator: DeviceAllocator,
    _turn: MutexGuard<'static, ()>,
}

pub fn new_stream() -> Context {
    Context::new(Stream::new(GPU).unwrap())
}

pub fn stream_of(context: &Context) -> &Stream {
    context.stream().unwrap()
}

pub fn is_busy(context: &Context) -> bool {
    let event = stream_of(context).record_event().unwrap();
    std::thread::sleep(SLOWLY / 10);
    !event.is_complete().unwrap()
}

pub fn address_of(context: &Context, span: StorageRef<'_>) -> u64 {
    Launch::begin(context).unwrap().read(span).unwrap()
}

pub fn words(context: &Context, span: StorageRef<'_>) -> Vec<u32> {
    let mut words = vec![0; span.len() / 4];
    copy(context, StorageMut::from_slice(bytemuck::cast_slice_mut(&mut words)), span).unwrap();
    words
}

impl Bench {
    pub fn new() -> Bench {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let allocator = DeviceAllocator::of(GPU).unwrap();
        allocator.set_limit(None).unwrap();
        allocator.set_caching(true).unwrap();
        allocator.empty_cache().unwrap();
        let context = Context::current(GPU).unwrap();
        let errors = Storage::zeroed(&context, 4).unwrap();
        let errors_address = address_of(&context, errors.as_ref());
        let bench = Bench { errors, errors_address, allocator, _turn };
        bench.sleep(&context, AT_ONCE);
        context.synchronize().unwrap();
        bench
    }

    pub fn stats(&self) -> MemoryStats {
        self.allocator.stats().unwrap()
    }

    pub fn wrong_words(&self, contexts: &[&Context]) -> u32 {
        contexts.iter().for_each(|context| context.synchronize().unwrap());
        words(&Context::CPU, self.errors.as_ref())[0]
    }

    /// Queues the kernel on mapped memory, declared or not.
    pub fn visit(
        &self,
        launch: &mut Launch,
        start: u64,
        len: usize,
        delay: Duration,
        values: [u32; 2],
    ) {
        let (end, sleep_ns) = (start + len as u64, delay.as_nanos() as u64);
        let [expected, fill] = values;
        let params = Visit { start, end, errors: self.errors_address, sleep_ns, expected, fill };
        // SAFETY: the kernel touches the range, and adds atomically to the live error count.
        unsafe { launch.kernel(&VISIT, LaunchShape::new(8, 512), &params) }.unwrap();
    }

    pub fn sleep(&self, context: &Context, delay: Duration) {
        self.visit(&mut Launch::begin(context).unwrap(), 0, 0, delay, [0, 0]);
    }

    pub fn fill(&self, context: &Context, mut span: StorageMut<'_>, delay: Duration, value: u32) {
        let mut launch = Launch::begin(context).unwrap();
        let start = launch.write(&mut span).unwrap();
        self.visit(&mut launch, start, span.len(), delay, [0, value]);
    }

    pub fn check(&self, context: &Context, span: StorageRef<'_>, delay: Duration, value: u32) {
        let mut launch = Launch::begin(context).unwrap();
        let start = launch.read(span).unwrap();
        self.visit(&mut launch, start, span.len(), delay, [value, 0]);
    }

    pub fn filled(&self, context: &Context, len: usize, delay: Duration, value: u32) -> Storage {
        // SAFETY: it is filled next.
        let mut storage = unsafe { Storage::uninit(context, len) }.unwrap();
        self.fill(context, storage.as_mut(), delay, value);
        storage
    }
}
