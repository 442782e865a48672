//! One request to the proxy: checked by its target alone, then tunnelled or forwarded.

use std::error::Error;
use std::net::SocketAddr;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1;
use hyper::header::{CONNECTION, HOST, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpStream, lookup_host};

use super::Allowlist;
use super::address::may_lead_to;
use crate::endpoint::{Endpoint, Host};

/// Headers that concern one connection, and so stop at the proxy. hyper sees to `Transfer-Encoding`.
const HOP_BY_HOP: [&str; 6] = ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"];

type Answer = Response<Either<Incoming, Full<Bytes>>>;
type Failure = Box<dyn Error + Send + Sync>;

pub(super) async fn answer(request: Request<Incoming>, allowlist: Allowlist) -> Answer {
    let Some(target) = target(request.method(), request.uri()) else {
        return refusal(StatusCode::BAD_REQUEST, "send CONNECT HOST:PORT, or a request for an absolute http:// URI");
    };
    if !allowlist.contains(&target) {
        return refusal(StatusCode::FORBIDDEN, &format!("{target} is not allowed; see --allow-egress"));
    }
    let answer = async {
        let addresses = resolve(&target, &allowlist).await?;
        if addresses.is_empty() {
            let reason = format!("{target} leads only to this host or its link; allow that address too if you mean it");
            return Ok(refusal(StatusCode::FORBIDDEN, &reason));
        }
        let server = TcpStream::connect(addresses.as_slice()).await?;
        server.set_nodelay(true)?;
        if request.method() == Method::CONNECT {
            tokio::spawn(tunnel(request, server, allowlist));
            return Ok(Response::new(Either::Right(Full::default())));
        }
        forward(request, server).await
    };
    answer.await.unwrap_or_else(|error| refusal(StatusCode::BAD_GATEWAY, &format!("cannot reach {target}: {error}")))
}

fn target(method: &Method, uri: &Uri) -> Option<Endpoint> {
    let authority = uri.authority()?;
    // The whole authority is parsed, so one with a user name or a malformed port names no target.
    match (method == Method::CONNECT, uri.scheme_str()) {
        (false, Some("http")) if authority.as_str() == authority.host() => format!("{authority}:80").parse().ok(),
        (false, Some("http")) | (true, None) => authority.as_str().parse().ok(),
        _ => None,
    }
}

/// The only place where a name is looked up, and only once, so that the address that is checked is the one used.
async fn resolve(allowed: &Endpoint, allowlist: &[Endpoint]) -> Result<Vec<SocketAddr>, Failure> {
    Ok(match &allowed.host {
        Host::Address(address) => vec![(*address, allowed.port).into()],
        Host::Name(name) => {
            let found = lookup_host((name.as_str(), allowed.port)).await?;
            found.filter(|found| may_lead_to(name, *found, allowlist)).collect()
        }
    })
}

async fn tunnel(request: Request<Incoming>, mut server: TcpStream, _counted: Allowlist) {
    if let Ok(client) = hyper::upgrade::on(request).await {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
    }
}

/// Sends the request on a connection of its own, and returns the answer as it is: a redirect is the client's affair.
async fn forward(mut request: Request<Incoming>, server: TcpStream) -> Result<Answer, Failure> {
    let uri = request.uri().clone();
    drop_hop_by_hop(request.headers_mut());
    // A server that hosts several sites would otherwise let the client choose one that is not allowed.
    request.headers_mut().insert(HOST, HeaderValue::from_str(uri.authority().map_or("", |host| host.as_str()))?);
    *request.uri_mut() =
        uri.query().map_or(uri.path().to_owned(), |query| format!("{}?{query}", uri.path())).parse()?;

    let mut client = http1::Builder::new();
    let (mut sender, connection) =
        client.preserve_header_case(true).title_case_headers(true).handshake(TokioIo::new(server)).await?;
    tokio::spawn(connection);
    let mut response = sender.send_request(request).await?;
    drop_hop_by_hop(response.headers_mut());
    Ok(response.map(Either::Left))
}

fn drop_hop_by_hop(headers: &mut HeaderMap) {
    let lists = headers.get_all(CONNECTION).iter().filter_map(|list| list.to_str().ok());
    let named: Vec<String> = lists.flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect();
    for name in named.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}

fn refusal(status: StatusCode, reason: &str) -> Answer {
    let mut answer = Response::new(Either::Right(Full::from(format!("sandproof proxy: {reason}\n"))));
    *answer.status_mut() = status;
    answer
}
