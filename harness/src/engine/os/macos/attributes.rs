//! The metadata of a file that a plain `stat` does not show.

use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::os::macos::fs::MetadataExt;

/// Of a longer value, such as a large resource fork, the length stands for the rest.
const MOST_BYTES: usize = 256 << 10;
/// An access control list has at most 128 entries of 24 bytes.
const LIST_BYTES: usize = 4096;

/// The file flags, the access control list and the extended attributes, as bytes to compare.
pub(crate) fn attributes(file: &File) -> Vec<u8> {
    let descriptor = file.as_raw_fd();
    let mut all = file.metadata().map_or(0, |file| file.st_flags()).to_le_bytes().to_vec();
    all.extend(access_list(descriptor));
    // SAFETY: the call writes at most the size that it is given.
    let (_, names) = read(|buffer, room| unsafe { libc::flistxattr(descriptor, buffer.cast(), room, 0) });
    for name in names.split_inclusive(|byte| *byte == 0) {
        let start = name.as_ptr().cast();
        // SAFETY: as above; the kernel ends every listed name with a NUL.
        let (length, value) =
            read(|buffer, room| unsafe { libc::fgetxattr(descriptor, start, buffer.cast(), room, 0, 0) });
        all.extend(name.iter().chain(&length.to_le_bytes()).chain(&value));
    }
    all
}

/// The whole length, which `call` gives for a null buffer, and what it then writes.
fn read(call: impl Fn(*mut u8, usize) -> isize) -> (usize, Vec<u8>) {
    let length = usize::try_from(call(std::ptr::null_mut(), 0)).unwrap_or(0);
    let mut bytes = vec![0; length.min(MOST_BYTES)];
    let written = if bytes.is_empty() { 0 } else { call(bytes.as_mut_ptr(), bytes.len()) };
    bytes.truncate(usize::try_from(written).unwrap_or(0));
    (length, bytes)
}

fn access_list(descriptor: RawFd) -> Vec<u8> {
    // SAFETY: the request is a plain C struct, for which all zeroes is a valid value.
    let mut wanted: libc::attrlist = unsafe { std::mem::zeroed() };
    (wanted.bitmapcount, wanted.commonattr) = (libc::ATTR_BIT_MAP_COUNT, libc::ATTR_CMN_EXTENDED_SECURITY);
    let mut answer = [0_u32; LIST_BYTES / 4];
    // SAFETY: the call writes at most the size that it is given.
    unsafe { libc::fgetattrlist(descriptor, (&raw mut wanted).cast(), answer.as_mut_ptr().cast(), LIST_BYTES, 0) };
    // The answer begins with its own length.
    answer.iter().flat_map(|word| word.to_ne_bytes()).take(answer[0] as usize).collect()
}
