//! Writing files that other processes may be reading or writing too.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::settings;

/// How the name of a file that is still being written begins.
pub(super) const UNFINISHED: &str = ".torchtpu-unfinished-";

/// Writes a file that appears whole or not at all. It is not synced: a reader that cares checks a checksum.
pub(super) fn write_atomically(folder: &Path, name: &str, mode: u32, parts: &[&[u8]]) -> io::Result<()> {
    let permissions = fs::Permissions::from_mode(mode);
    let mut file = tempfile::Builder::new().prefix(UNFINISHED).permissions(permissions).tempfile_in(folder)?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// Leaves a program's text in `TORCHTPU_DUMP_DIR`, if that is set.
pub(super) fn dump(digest: &blake3::Hash, text: &str) {
    if let Some(folder) = settings::folder("TORCHTPU_DUMP_DIR", settings::var)
        && let Err(cause) = dump_in(&folder, digest, text)
    {
        log::warn!("cannot write to TORCHTPU_DUMP_DIR, {}: {cause}", folder.display());
    }
}

fn dump_in(folder: &Path, digest: &blake3::Hash, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    write_atomically(folder, &format!("{}.mlir", short_name(digest)), 0o666, &[text.as_bytes()])
}

/// What a program is called in dumps and logs.
pub(super) fn short_name(digest: &blake3::Hash) -> String {
    digest.to_hex()[..16].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_is_one_file_named_after_its_text() {
        let folder = tempfile::tempdir().unwrap();
        let (dumps, digest) = (folder.path().join("new/dumps"), blake3::hash(b"module {}"));
        dump_in(&dumps, &digest, "module {}").unwrap();
        dump_in(&dumps, &digest, "module {}").unwrap();
        assert_eq!(fs::read_dir(&dumps).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(dumps.join(short_name(&digest) + ".mlir")).unwrap(), "module {}");
    }
}
