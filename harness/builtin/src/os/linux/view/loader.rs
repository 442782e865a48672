//! The dynamic loader, which listed programs need and which would run any other program that it is given.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use libc::{PT_GNU_STACK, PT_INTERP, PT_NOTE};

/// A 64-bit, little-endian ELF file. The seccomp filter leaves no other kind able to run.
const MAGIC: &[u8] = b"\x7fELF\x02\x01";
const HEADER_SIZE: usize = 56;
/// Linkers put the program headers at the start of the file.
const HEAD: u64 = 64 << 10;

/// The loader that `program` asks for. `None` for a static program or a script.
pub(super) fn named_by(program: &Path) -> io::Result<Option<PathBuf>> {
    let file = File::open(program)?;
    let mut head = Vec::new();
    (&file).take(HEAD).read_to_end(&mut head)?;
    let Some(offset) = find_header(&head, PT_INTERP).and_then(|header| number::<8>(&head, header + 8)) else {
        return Ok(None);
    };
    let mut name = [0; libc::PATH_MAX as usize];
    file.read_at(&mut name, offset)?;
    Ok(CStr::from_bytes_until_nul(&name).ok().map(|name| OsStr::from_bytes(name.to_bytes()).into()))
}

/// Changes a loader so that it still serves programs but cannot be started as one.
///
/// The kernel refuses to start a program whose `PT_INTERP` header is empty, and ignores that header in a file that
/// it loads as an interpreter. One that an interpreter has no use for makes room.
pub(super) fn interpreter_only(mut loader: Vec<u8>) -> io::Result<Vec<u8>> {
    let spare = find_header(&loader, PT_GNU_STACK).or_else(|| find_header(&loader, PT_NOTE));
    let spare = spare.filter(|_| find_header(&loader, PT_INTERP).is_none());
    let spare =
        spare.ok_or_else(|| io::Error::other("it is not a loader that can be kept from running other programs"))?;
    loader[spare..spare + HEADER_SIZE].fill(0);
    loader[spare..spare + 4].copy_from_slice(&PT_INTERP.to_le_bytes());
    Ok(loader)
}

/// The offset of the first program header of this kind.
fn find_header(elf: &[u8], kind: u32) -> Option<usize> {
    if !elf.starts_with(MAGIC) {
        return None;
    }
    let (start, count) = (number::<8>(elf, 32)? as usize, number::<2>(elf, 56)? as usize);
    let mut headers = elf.get(start..)?.chunks_exact(HEADER_SIZE).take(count);
    Some(start + HEADER_SIZE * headers.position(|header| header.starts_with(&kind.to_le_bytes()))?)
}

fn number<const BYTES: usize>(elf: &[u8], at: usize) -> Option<u64> {
    let bytes = elf.get(at..)?.first_chunk::<BYTES>()?;
    Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_a_whole_loader_is_refused() {
        let table_beyond_the_end = [MAGIC, &[0xff; 58]].concat();
        for bytes in [&b"#!/bin/sh\n"[..], MAGIC, &table_beyond_the_end] {
            assert!(interpreter_only(bytes.to_vec()).is_err());
        }
    }
}
