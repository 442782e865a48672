//! The egress proxy. It accepts on a socket that the init bound inside the sandbox, and connects from out here.

mod address;
mod request;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, net, thread};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

use crate::Endpoint;

/// Further clients wait in the backlog, so that a session cannot use up the launcher's descriptors or memory.
const MAX_HOLDERS: usize = 256;
const BACK_OFF: Duration = Duration::from_millis(5);

/// Every connection, request and tunnel holds a clone, so the count of clones also tells how busy the proxy is.
type Allowlist = Arc<[Endpoint]>;

pub(crate) struct Proxy {
    allowlist: Allowlist,
}

impl Proxy {
    /// Serves on a thread of its own until the process exits.
    pub(crate) fn start(listener: net::TcpListener, allowed: &[Endpoint]) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
        let allowlist = Allowlist::from(allowed);
        let accepting = accept(listener, Arc::clone(&allowlist));
        thread::Builder::new().spawn(move || runtime.block_on(accepting))?;
        Ok(Self { allowlist })
    }

    /// Waits, for at most `patience`, until what the payload sent just before it ended has been passed on.
    pub(crate) fn drain(&self, patience: Duration) {
        // This value and the accepting loop always hold one clone each.
        let until = Instant::now() + patience;
        while Arc::strong_count(&self.allowlist) > 2 && Instant::now() < until {
            thread::sleep(Duration::from_millis(1));
        }
    }
}

async fn accept(listener: TcpListener, allowlist: Allowlist) {
    loop {
        if Arc::strong_count(&allowlist) < MAX_HOLDERS
            && let Ok((client, _)) = listener.accept().await
        {
            tokio::spawn(serve(client, Arc::clone(&allowlist)));
        } else {
            tokio::time::sleep(BACK_OFF).await;
        }
    }
}

async fn serve(client: TcpStream, allowlist: Allowlist) {
    let _ = client.set_nodelay(true);
    let service = service_fn(move |request| {
        let allowlist = Arc::clone(&allowlist);
        async move { Ok::<_, Infallible>(request::answer(request, allowlist).await) }
    });
    let mut server = http1::Builder::new();
    server.half_close(true).preserve_header_case(true).auto_date_header(false);
    // A client that breaks the protocol or hangs up loses its own connection, and there is nobody else to tell.
    let _ = server.serve_connection(TokioIo::new(client), service).with_upgrades().await;
}
