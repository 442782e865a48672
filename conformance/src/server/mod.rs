//! The far ends that the harness offers to the probe: a web server, an echo service and a resolver.

mod names;
mod web;

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread::{self, JoinHandle};

use serde::{Deserialize, Serialize};

pub use names::Zone;
pub(crate) use names::query;
pub(crate) use web::{COOKIES, DOWNLOAD, FIRST_EVENT};

use crate::probe::LIFETIME;

/// What the echo service says before it has heard anything, and after the end of its input.
pub(crate) const GREETING: &[u8] = b"hello\n";
pub(crate) const FAREWELL: &[u8] = b"goodbye\n";
const MOST_CONNECTIONS: usize = 128;
/// What one connection may send.
const MOST_BYTES: u64 = 64 << 20;

/// What a server does with a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Service {
    Web,
    Echo,
}

/// Serves each connection on a thread of its own. Dropping it ends them all.
#[derive(Debug)]
pub struct Server {
    service: Service,
    connections: Vec<(TcpStream, JoinHandle<io::Result<()>>)>,
}

impl Server {
    pub fn new(service: Service) -> Self {
        Self { service, connections: Vec::new() }
    }

    pub fn serve(&mut self, stream: TcpStream) -> io::Result<()> {
        if self.connections.len() == MOST_CONNECTIONS {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(LIFETIME))?;
        let (handle, service) = (stream.try_clone()?, self.service);
        let converse = move || {
            let input = (&stream).take(MOST_BYTES);
            let outcome = if service == Service::Web { web::serve(input, &stream) } else { echo(input, &stream) };
            outcome.and(stream.shutdown(Shutdown::Write))
        };
        self.connections.push((handle, thread::Builder::new().spawn(converse)?));
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        for (stream, thread) in self.connections.drain(..) {
            let _ = stream.shutdown(Shutdown::Both);
            let _ = thread.join();
        }
    }
}

fn echo(mut input: impl Read, mut output: &TcpStream) -> io::Result<()> {
    output.write_all(GREETING)?;
    io::copy(&mut input, &mut output)?;
    // By now a relay that ends both directions together has done so.
    thread::sleep(std::time::Duration::from_millis(50));
    output.write_all(FAREWELL)
}
