//! The metadata of a file that `stat` does not show.

use std::fs::File;
use std::os::fd::AsRawFd;

/// FS_INDEX_FL, FS_EXTENT_FL and FS_INLINE_DATA_FL, which ext4 sets by itself as a file or folder grows.
const LAYOUT_FLAGS: libc::c_long = 0x1000 | 0x8_0000 | 0x1000_0000;

/// FS_TOPDIR_FL.
const UNRELATED_SUBFOLDERS: libc::c_int = 0x2_0000;

/// Asks ext4 to place the subfolders apart, as `chattr +T` does. It is slow to find an inode among many just freed.
pub(crate) fn spread_subfolders(folder: &File) {
    let mut flags: libc::c_int = 0;
    // SAFETY: each request writes or reads one int at the pointer.
    unsafe {
        if libc::ioctl(folder.as_raw_fd(), libc::FS_IOC_GETFLAGS, &raw mut flags) == 0 {
            libc::ioctl(folder.as_raw_fd(), libc::FS_IOC_SETFLAGS, &(flags | UNRELATED_SUBFOLDERS));
        }
    }
}

/// The inode flags and the extended attributes, as bytes to compare.
pub(crate) fn attributes(file: &File) -> Vec<u8> {
    let descriptor = file.as_raw_fd();
    let mut flags: libc::c_long = 0;
    let mut names = [0_u8; 4096];
    // SAFETY: each call writes at most the size that it is given, into a buffer that lives on.
    let listed = unsafe {
        libc::ioctl(descriptor, libc::FS_IOC_GETFLAGS, &raw mut flags);
        libc::flistxattr(descriptor, names.as_mut_ptr().cast(), names.len())
    };
    let mut all = (flags & !LAYOUT_FLAGS).to_le_bytes().to_vec();
    for name in names[..usize::try_from(listed).unwrap_or(0)].split_inclusive(|byte| *byte == 0) {
        let mut value = [0_u8; 4096];
        // SAFETY: as above; the kernel ends every listed name with a NUL.
        let size = unsafe { libc::fgetxattr(descriptor, name.as_ptr().cast(), value.as_mut_ptr().cast(), value.len()) };
        all.extend(name.iter().chain(&value[..usize::try_from(size).unwrap_or(0)]));
    }
    all
}
