//! Loading .safetensors and .npy files, whole and damaged.

use std::fs;

use fastrand::Rng;
use ordinate::{DType, Result, Tensor, TensorFile};
use safetensors::{Dtype, tensor::TensorView};
use tempfile::TempDir;

use crate::support::{Pattern, assert_same, to_bits};

/// A file, and the folder that must outlive it.
fn open(bytes: &[u8]) -> Result<(TensorFile, TempDir)> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.bin");
    fs::write(&path, bytes).unwrap();
    Ok((TensorFile::open(path)?, folder))
}

fn load(bytes: &[u8]) -> Result<Tensor> {
    open(bytes)?.0.load("x")
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, reason: &str) {
    let message = result.err().expect("it was accepted").to_string();
    assert!(
        message.contains("x.bin") && message.contains(reason),
        "{reason:?} is not in {message:?}"
    );
}

/// The header is not padded, so the data is seldom aligned.
fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn safetensors_with(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn random(dtype: DType) -> (Vec<u64>, Vec<u8>) {
    let bits = Pattern::AnyBits.generate(&mut Rng::with_seed(0), dtype, 6);
    let bytes =
        bits.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(dtype.size())).collect();
    (bits, bytes)
}

#[test]
fn safetensors_of_every_dtype() -> Result<()> {
    use Dtype::*;
    let theirs = [BOOL, U8, U16, U32, U64, I8, I16, I32, I64, F16, BF16, F32, F64];
    for (&dtype, theirs) in DType::ALL.iter().zip(theirs) {
        let (bits, bytes) = random(dtype);
        let tensors = [("x", TensorView::new(theirs, vec![2, 3], &bytes).unwrap())];
        let tensor = load(&safetensors::serialize(tensors, None).unwrap())?;
        assert_eq!((tensor.dtype(), tensor.shape()), (dtype, &[2, 3][..]));
        assert_same(&to_bits(&tensor)?, &bits, dtype);
    }
    Ok(())
}

#[test]
fn safetensors_entries_are_independent() -> Result<()> {
    let header = r#"{"__metadata__":{"a":"b"},
        "small":{"dtype":"F8_E4M3","shape":[1],"data_offsets":[0,1]},
        "misaligned":{"dtype":"I32","shape":[],"data_offsets":[1,5]},
        "empty":{"dtype":"F32","shape":[0,3],"data_offsets":[5,5]},
        "flag":{"dtype":"BOOL","shape":[1],"data_offsets":[5,6]}}"#;
    let (file, _folder) = open(&safetensors_with(header, &[0, 7, 1, 0, 0, 2]))?;
    let names: Vec<_> = file.entries().iter().map(|entry| entry.name()).collect();
    assert_eq!(names, ["empty", "flag", "misaligned", "small"]);
    assert_eq!(file.load("misaligned")?.item::<i32>()?, 263);
    assert_eq!(file.load("empty")?.shape(), [0, 3]);
    assert_refused(file.load("small"), "F8_E4M3");
    assert_refused(file.load("flag"), "other than 0 and 1");
    assert_refused(file.load("other"), "empty, flag, misaligned, small");
    Ok(())
}

#[test]
fn npy_of_every_dtype_in_either_byte_order() -> Result<()> {
    for &dtype in DType::ALL.iter().filter(|&&dtype| dtype != DType::BF16) {
        let (bits, mut bytes) = random(dtype);
        for order in ['<', '>'] {
            let descr = format!("'{order}{}{}'", &dtype.name()[..1], dtype.size());
            let tensor = load(&npy(&descr, "False", "(2, 3)", &bytes))?;
            assert_eq!((tensor.dtype(), tensor.shape()), (dtype, &[2, 3][..]));
            assert_same(&to_bits(&tensor)?, &bits, descr);
            bytes.chunks_mut(dtype.size()).for_each(<[u8]>::reverse);
        }
    }
    Ok(())
}

#[test]
fn npy_shapes() -> Result<()> {
    let columns = load(&npy("'|u1'", "True", "(2, 1, 3)", &[1, 4, 2, 5, 3, 6]))?;
    assert_eq!(
        (columns.shape(), columns.to_vec::<u8>()?),
        (&[2, 1, 3][..], vec![1, 2, 3, 4, 5, 6])
    );
    let scalar = load(&npy("'>i2'", "False", "()", &[1, 2]))?;
    assert_eq!((scalar.rank(), scalar.item::<i16>()?), (0, 258));
    assert_eq!(load(&npy("'<f8'", "True", "(4, 0)", &[]))?.shape(), [4, 0]);
    Ok(())
}

#[test]
fn npy_that_tensors_cannot_hold() {
    assert_refused(load(&npy("'<c8'", "False", "(1,)", &[0; 8])), "<c8");
    assert_refused(load(&npy("'|O'", "False", "(1,)", &[0; 8])), "|O");
    assert_refused(load(&npy("[('a', '<i4')]", "False", "(1,)", &[0; 4])), "structured");
    assert_refused(load(&npy("'|b1'", "False", "(2,)", &[1, 255])), "other than 0 and 1");
    assert_refused(
        load(&npy("'|u1'", "False", &format!("({})", "1,".repeat(17)), &[0])),
        "rank 17",
    );
}

#[test]
fn headers_that_lie_are_refused_when_opened() {
    assert_refused(open(&npy("'<f4'", "False", "(1000000000000,)", &[0; 4])), "truncated");
    assert_refused(open(&npy("'<f4'", "False", "(4294967296, 4294967296)", &[])), "overflow");
    assert_refused(open(&npy("'<f4'", "False", &"(".repeat(5000), &[])), "damaged");
    assert_refused(open(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"), "truncated");
    assert_refused(open(&[0xff; 64]), "limit");
    let header = |shape: u64, end: u64| {
        format!(r#"{{"x":{{"dtype":"U8","shape":[{shape}],"data_offsets":[0,{end}]}}}}"#)
    };
    assert_refused(open(&safetensors_with(&header(1 << 40, 1 << 40), &[0])), "truncated");
    assert_refused(open(&safetensors_with(&header(9, 1), &[0])), "header");
    assert_refused(TensorFile::open("no/such/x.bin"), "No such file");
}

#[test]
fn every_truncation_is_refused_and_no_damage_panics() {
    let header = r#"{"x":{"dtype":"U16","shape":[2],"data_offsets":[0,4]}}"#;
    let mut rng = Rng::with_seed(0);
    for whole in [safetensors_with(header, &[0; 4]), npy("'<u2'", "False", "(2,)", &[0; 4])] {
        for len in 0..whole.len() {
            assert_refused(open(&whole[..len]), "");
            for byte in [0, b'9', b'(', rng.u8(..)] {
                let mut damaged = whole.clone();
                damaged[len] = byte;
                assert!(load(&damaged).map_or(true, |tensor| tensor.numel() <= 2));
            }
        }
    }
}

#[test]
fn a_file_that_shrinks_later_is_an_error() -> Result<()> {
    let (file, folder) = open(&npy("'|u1'", "False", "(2,)", &[1, 2]))?;
    let loaded = file.load("x")?;
    fs::write(folder.path().join("x.bin"), []).unwrap();
    assert_refused(file.load("x"), "");
    assert_eq!(loaded.to_vec::<u8>()?, [1, 2]);
    Ok(())
}
