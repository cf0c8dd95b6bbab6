//! What storage does on every device.

use ordinate_storage::{Context, Device, Storage, StorageError, StorageMut, StorageRef, copy};

/// Either side of where the host maps pages, an upload is split, and its staging is bounded.
const SIZES: [usize; 9] =
    [0, 1, 63, 4097, (128 << 10) - 1, 128 << 10, 4 << 20, (4 << 20) + 1, 70 << 20];

fn contents(context: &Context, span: StorageRef<'_>) -> Vec<u8> {
    let mut bytes = vec![0; span.len()];
    copy(context, StorageMut::from_slice(&mut bytes), span).unwrap();
    bytes
}

fn bytes_round_trip(device: Device) {
    let context = Context::current(device).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for len in SIZES {
        let mut bytes = vec![0; len];
        random.fill(&mut bytes);
        let mut first = Storage::zeroed(&context, len).unwrap();
        let mut second = Storage::pinned(&context, len).unwrap();
        assert_eq!((first.len(), first.device(), second.device()), (len, device, Device::Cpu));
        assert!(first.as_ref().is_aligned_to(64) && second.as_ref().is_aligned_to(64));
        copy(&context, first.as_mut(), StorageRef::from_slice(&bytes)).unwrap();
        copy(&context, second.as_mut(), first.as_ref()).unwrap();
        assert!(contents(&context, second.as_ref()) == bytes);

        let part = len / 3..len / 2;
        let mut third = Storage::zeroed(&context, part.len()).unwrap();
        copy(&context, third.as_mut(), first.as_ref().slice(part.clone()).unwrap()).unwrap();
        assert!(contents(&Context::CPU, third.as_ref()) == bytes[part]);

        drop((first, second));
        for reused in [Storage::zeroed(&context, len), Storage::pinned(&context, len)] {
            assert!(contents(&context, reused.unwrap().as_ref()) == vec![0; len]);
        }
    }
}

fn bad_sizes_are_errors(device: Device) {
    use StorageError::{LengthMismatch, OutOfHostMemory, OutOfMemory};

    let context = Context::current(device).unwrap();
    for len in [1 << 60, isize::MAX as usize, usize::MAX] {
        let error = Storage::zeroed(&context, len).unwrap_err();
        assert!(matches!(error, OutOfHostMemory { .. } | OutOfMemory { .. }), "{error}");
    }
    let mut storage = Storage::zeroed(&context, 3).unwrap();
    let result = copy(&context, storage.as_mut(), StorageRef::from_slice(&[0; 4]));
    assert!(matches!(result, Err(LengthMismatch { to: 3, from: 4 })));
    assert!(storage.as_ref().slice(2..4).is_none() && storage.as_mut().slice(4..4).is_none());
}

#[test]
fn on_the_cpu() {
    bytes_round_trip(Device::Cpu);
    bad_sizes_are_errors(Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    bytes_round_trip(Device::Cuda(0));
    bad_sizes_are_errors(Device::Cuda(0));
}

#[test]
fn a_vector_is_taken_without_a_copy() {
    let elements = vec![0x0101_u16, 0x0202];
    let start = elements.as_ptr().addr();
    let storage = Storage::from_vec(elements);
    assert_eq!(storage.as_ref().host_ptr().unwrap().addr().get(), start);
    assert_eq!(contents(&Context::CPU, storage.as_ref()), [1, 1, 2, 2]);
    assert!(Storage::from_vec(Vec::<u8>::new()).as_ref().is_aligned_to(64));
}

#[test]
fn device_names_round_trip() {
    for device in [Device::Cpu, Device::Cuda(0), Device::Cuda(12)] {
        assert_eq!(device.to_string().parse::<Device>().unwrap(), device);
    }
    assert_eq!("cuda".parse::<Device>().unwrap(), Device::Cuda(0));
    for name in ["", "gpu", "cuda:", "cuda:-1", "cpu:0"] {
        assert!(matches!(name.parse::<Device>(), Err(StorageError::UnknownDevice(_))));
    }
}

#[test]
fn a_missing_gpu_is_an_error() {
    let missing = Device::Cuda(Device::gpus().len() as u32);
    assert!(Context::current(missing).unwrap_err().to_string().contains("the CPU"));
    assert!(missing.limits().is_err());
    assert!(matches!(Device::Cpu.limits(), Err(StorageError::NotAGpu { .. })));
}
