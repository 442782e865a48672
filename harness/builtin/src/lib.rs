//! The reference sandbox behind `sandproof exec`.
//!
//! A call is three processes. The *launcher* is the caller: it checks the policy, takes signals and hosts the proxy
//! and the output relay. Its child, the *init* process, builds the sandbox, reaps, watches the caps and ends every process
//! when the call is over or the launcher is gone. The init's child confines itself and becomes the *payload*.

mod channel;
mod ending;
mod endpoint;
mod environment;
mod error;
mod init;
mod launcher;
mod os;
mod output;
mod policy;
mod protected;
mod proxy;
mod request;
mod signals;
mod stdio;

pub use endpoint::Endpoint;
pub use request::{BadValue, Caps, Request, Size, Span, Variable};

/// Runs one command in the sandbox and returns the status to exit with. Whatever went wrong is said on stderr.
///
/// This takes over the process: it forks, so there must be no other thread; it installs signal handlers and gives
/// stdin and stdout away. Call it once, and exit.
pub fn run(request: Request) -> u8 {
    let ending = policy::Policy::check(request).and_then(|policy| {
        policy.hidden_program().inspect(|notice| stdio::say(notice));
        launcher::launch(&policy)
    });
    let ending = ending.unwrap_or_else(ending::Ending::from);
    if let Some(message) = &ending.message {
        stdio::say(message);
    }
    ending.status
}
