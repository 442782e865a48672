//! The socket between launcher and init. Reports go up it, and its closing tells the init to end the session.
//!
//! The kernel closes the launcher's end however the launcher dies, and a closed end stays closed. The init cannot
//! miss it, as it could miss a signal that was sent before it was ready.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::net::{Shutdown, TcpListener};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};

use crate::ending::Ending;

const READY: u8 = b'R';
const WITHHELD: u8 = b'W';
const ENDED: u8 = b'E';

pub(crate) enum Report {
    /// The sandbox is built. With an egress allowlist, this is the socket on which the payload expects the proxy.
    Ready(Option<TcpListener>),
    /// Full confinement is not available, for this reason, and nothing was started. Nothing follows.
    Withheld(String),
    /// The session is over. Nothing follows.
    Ended(Ending),
}

pub(crate) struct Channel(UnixStream);

impl Channel {
    pub(crate) fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(one, other)| (Self(one), Self(other)))
    }

    pub(crate) fn send(&self, report: Report) -> io::Result<()> {
        let mut stream = &self.0;
        match report {
            Report::Ready(None) => stream.write_all(&[READY]),
            Report::Ready(Some(listener)) => {
                let rights = [ControlMessage::ScmRights(&[listener.as_raw_fd()])];
                sendmsg::<()>(stream.as_raw_fd(), &[IoSlice::new(&[READY])], &rights, MsgFlags::empty(), None)?;
                Ok(())
            }
            Report::Withheld(cause) => stream.write_all(&[&[WITHHELD], cause.as_bytes()].concat()),
            Report::Ended(Ending { status, message }) => {
                stream.write_all(&[&[ENDED, status], message.unwrap_or_default().as_bytes()].concat())
            }
        }
    }

    /// The next report, or `None` if the init has gone without one.
    pub(crate) fn receive(&self) -> Option<Report> {
        let (tag, listener) = self.receive_tag()?;
        if tag == READY {
            return Some(Report::Ready(listener));
        }
        let mut rest = Vec::new();
        (&self.0).read_to_end(&mut rest).ok()?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        match (tag, rest.as_slice()) {
            (WITHHELD, cause) => Some(Report::Withheld(text(cause))),
            (ENDED, &[status]) => Some(Report::Ended(Ending::exited(status))),
            (ENDED, [status, message @ ..]) => {
                Some(Report::Ended(Ending { status: *status, message: Some(text(message)) }))
            }
            _ => None,
        }
    }

    fn receive_tag(&self) -> Option<(u8, Option<TcpListener>)> {
        let mut tag = [0];
        let mut space = nix::cmsg_space!(RawFd);
        let mut buffers = [IoSliceMut::new(&mut tag)];
        let message = recvmsg::<()>(self.0.as_raw_fd(), &mut buffers, Some(&mut space), MsgFlags::empty()).ok()?;
        let listener = message.cmsgs().ok()?.find_map(|control| match control {
            // SAFETY: the kernel has just installed this descriptor, and nothing else refers to it.
            ControlMessageOwned::ScmRights(fds) => fds.first().map(|&fd| unsafe { TcpListener::from_raw_fd(fd) }),
            _ => None,
        });
        (message.bytes == 1).then_some((tag[0], listener))
    }

    /// Asks the init to end the session. Its report can still be received.
    pub(crate) fn hang_up(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }

    /// Whether the launcher has hung up or died. It never writes, so a readable socket means nothing else.
    pub(crate) fn is_hung_up(&self) -> bool {
        poll(&mut [PollFd::new(self.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1)
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
