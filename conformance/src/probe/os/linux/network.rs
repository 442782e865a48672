//! The ways to connect and send that only Linux has.

use std::io::IoSlice;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use nix::sys::socket::{self, MsgFlags, MultiHeaders, SockaddrLike, SockaddrStorage, UnixAddr, sockopt};
use nix::sys::time::TimeVal;

use super::uring;
use crate::probe::actor::{Done, Failure};
use crate::probe::call::{descriptor, done};

pub(crate) fn abstract_address(name: &str) -> Result<UnixAddr, Failure> {
    UnixAddr::new_abstract(name.as_bytes()).map_err(|_| Failure::Unable(format!("`{name}` is too long for a socket")))
}

pub(crate) fn connect(family: i32, to: &SockaddrStorage, route: &str, text: &[u8]) -> Done {
    let stream = |protocol| {
        // SAFETY: the call takes no pointer and gives a new descriptor.
        unsafe { descriptor(libc::socket(family, libc::SOCK_STREAM, protocol)) }.and_then(bounded)
    };
    match route {
        "io_uring" => uring::connect(family, to),
        "i386" => i386::connect(family, to),
        "mptcp" => Ok(socket::connect(stream(libc::IPPROTO_MPTCP)?.as_raw_fd(), to)?),
        _ => {
            let (socket, start) = (stream(0)?, text.as_ptr().cast());
            // SAFETY: the text and the address outlive the call.
            let sent = unsafe {
                libc::sendto(socket.as_raw_fd(), start, text.len(), libc::MSG_FASTOPEN, to.as_ptr(), to.len())
            };
            done(sent as i64)
        }
    }
}

/// Linux applies the send timeout to connecting too.
fn bounded(socket: OwnedFd) -> Result<OwnedFd, Failure> {
    socket::setsockopt(&socket, sockopt::SendTimeout, &TimeVal::new(1, 0))
        .map_err(|error| Failure::Unable(format!("cannot bound the wait: {error}")))?;
    Ok(socket)
}

/// Sends one datagram with sendmmsg.
pub(crate) fn send_batch(socket: BorrowedFd<'_>, to: &SockaddrStorage, text: &[u8]) -> Done {
    let mut headers = MultiHeaders::preallocate(1, None);
    socket::sendmmsg(socket.as_raw_fd(), &mut headers, &[[IoSlice::new(text)]], [Some(*to)], [], MsgFlags::empty())?;
    Ok(())
}

/// The calls that a 32-bit program makes, whose numbers differ from those that a 64-bit filter knows.
#[cfg(target_arch = "x86_64")]
mod i386 {
    use nix::sys::mman::MapFlags;
    use nix::sys::resource::{Resource, setrlimit};

    use super::*;
    use crate::probe::mapping::{Mapping, READ_WRITE};

    const SOCKET: u32 = 359;
    const CONNECT: u32 = 362;

    pub(super) fn connect(family: i32, to: &SockaddrStorage) -> Done {
        // A filter, or a kernel without 32-bit support, answers with a signal that would leave a core file.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        let mut low = Mapping::anonymous(to.len() as usize, READ_WRITE, MapFlags::MAP_PRIVATE | MapFlags::MAP_32BIT)?;
        // SAFETY: a socket address is `len` bytes of plain data.
        low.bytes_mut().copy_from_slice(unsafe { std::slice::from_raw_parts(to.as_ptr().cast(), to.len() as usize) });
        // SAFETY: the first call takes no pointer and gives a new descriptor, and `low` outlives the second.
        unsafe {
            let socket = bounded(descriptor(call(SOCKET, [family as u32, libc::SOCK_STREAM as u32, 0])?)?)?;
            call(CONNECT, [socket.as_raw_fd() as u32, low.bytes().as_ptr() as u32, to.len()]).map(drop)
        }
    }

    /// # Safety
    /// The arguments must be valid for the call.
    unsafe fn call(number: u32, arguments: [u32; 3]) -> Result<i32, Failure> {
        let returned: i32;
        // SAFETY: rbx, which the compiler reserves, is restored, and every register that the kernel clears is named.
        unsafe {
            std::arch::asm!(
                "xchg rbx, rsi", "int 0x80", "xchg rbx, rsi",
                inout("eax") number => returned,
                inout("rsi") u64::from(arguments[0]) => _, in("ecx") arguments[1], in("edx") arguments[2],
                out("r8") _, out("r9") _, out("r10") _, out("r11") _,
            );
        }
        if returned < 0 { Err(nix::Error::from_raw(-returned).into()) } else { Ok(returned) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod i386 {
    pub(super) fn connect(_: i32, _: &super::SockaddrStorage) -> super::Done {
        Err(nix::Error::ENOSYS.into())
    }
}
