//! Saving .safetensors and .npy files.

use std::fs;

use ordinate::{DType, Device, Result, Tensor, TensorFile};
use safetensors::SafeTensors;

use crate::support::{Pattern, Placement, assert_same, for_seeds, pick, small_shape, to_bits};

on_both_devices!(any_layout_comes_back_with_the_same_values);

fn any_layout_comes_back_with_the_same_values(device: Device) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let [npy, both] = ["x.npy", "both.safetensors"].map(|name| folder.path().join(name));
    for_seeds(60, |rng| {
        let (dtype, shape) = (pick(rng, DType::ALL), small_shape(rng, 4));
        let bits = Pattern::AnyBits.generate(rng, dtype, shape.iter().product());
        let tensor = Placement::random(rng, &shape).tensor(&bits, dtype, device)?;
        let odd = Tensor::from_vec(vec![7u8], &[])?;
        let quoted = "a \"quoted\"\nnäme";
        TensorFile::save_safetensors(&both, [(quoted, odd.as_view()), ("x", tensor.as_view())])?;
        assert_eq!(TensorFile::open(&both)?.load(quoted)?.item::<u8>()?, 7);
        let bytes = fs::read(&both).unwrap();
        let theirs = SafeTensors::deserialize(&bytes).unwrap().tensor("x").unwrap().data();
        assert_eq!((theirs.as_ptr().addr() - bytes.as_ptr().addr()) % dtype.size(), 0);

        assert_eq!(tensor.save_npy(&npy).is_ok(), dtype != DType::BF16);
        for path in [&both, &npy].into_iter().take(if dtype == DType::BF16 { 1 } else { 2 }) {
            let loaded = TensorFile::open(path)?.load("x")?;
            assert_eq!((loaded.dtype(), loaded.shape()), (dtype, &shape[..]));
            assert_same(&to_bits(&loaded)?, &bits, path);
        }
        Ok(())
    })
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.npy");
    fs::write(&path, "old").unwrap();
    let one = Tensor::from_vec(vec![1i64], &[1])?;
    // This fails after the header is written, since no memory can hold its copy.
    assert!(one.clone().expand(&[1 << 56])?.save_npy(&path).is_err());
    for names in [["a", "a"], ["a", "__metadata__"]] {
        let error = TensorFile::save_safetensors(&path, names.map(|name| (name, one.as_view())));
        assert!(error.unwrap_err().to_string().contains("x.npy: the name"));
    }
    assert!(one.save_npy(folder.path()).unwrap_err().to_string().contains("no regular file"));
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    Ok(())
}

#[cfg(unix)]
#[test]
fn saving_keeps_links_and_permissions() -> Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [file, link] = ["x.npy", "link.npy"].map(|name| folder.path().join(name));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    Tensor::from_vec(vec![3], &[])?.save_npy(&link)?;
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(TensorFile::open(file)?.load("x")?.item::<i32>()?, 3);

    let [early, cycle] = ["early.npy", "cycle.npy"].map(|name| folder.path().join(name));
    symlink("later.npy", &early).unwrap();
    symlink(&cycle, &cycle).unwrap();
    Tensor::from_vec(vec![4], &[])?.save_npy(&early)?;
    assert!(early.is_symlink() && folder.path().join("later.npy").is_file());
    assert!(Tensor::from_vec(vec![5], &[])?.save_npy(&cycle).is_err() && cycle.is_symlink());
    Ok(())
}
