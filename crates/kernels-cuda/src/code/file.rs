//! Code on disk: the image, then a checksum, because the driver trusts what it is given.

use std::{fs, io, io::Write, path::Path};

use xxhash_rust::xxh3::xxh3_64;

/// The image within a file's bytes, unless they are damaged.
pub(super) fn verified(bytes: &[u8]) -> Option<&[u8]> {
    let (image, checksum) = bytes.split_last_chunk()?;
    (xxh3_64(image) == u64::from_le_bytes(*checksum)).then_some(image)
}

/// Reads an image that [`write_code`] wrote. Gives `None` if the file is missing or damaged.
pub fn read_code(path: &Path) -> Option<Vec<u8>> {
    verified(&fs::read(path).ok()?).map(<[u8]>::to_vec)
}

/// Writes an image, creating its folder. Readers see the whole file or none of it.
pub fn write_code(folder: &Path, name: &str, image: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // Created the ordinary way, so that other users can read prebuilt kernels.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(image)?;
    file.write_all(&xxh3_64(image).to_le_bytes())?;
    file.persist(folder.join(name))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/code");
        write_code(&folder.path().join("new"), "code", b"an image").unwrap();
        assert_eq!(read_code(&path).unwrap(), b"an image");

        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            assert_eq!(verified(&flipped), None);
            assert_eq!(verified(&whole[..at]), None);
        }
    }
}
