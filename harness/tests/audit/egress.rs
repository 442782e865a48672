//! Connections are named and refused, unless they are the tool's own or allowed.

use std::net::UdpSocket;
use std::os::unix::net::UnixListener;

use sandproof_reports::Verdict::{Fail, Pass};

use crate::driver::{Project, have_bubblewrap, have_namespaces};
use crate::registry::{Server, expect, have_python, python, run_tools};

#[test]
fn a_connection_to_the_witness_is_named_under_any_sandbox() {
    if !have_namespaces() {
        return;
    }
    if !have_python() {
        return;
    }
    let tools = [python("calls", "socket.socket().connect(('{witness.host}', {witness.port}))", "")];
    for sandbox in ["none", "builtin"] {
        let ran = run_tools(&Project::unprivileged(), sandbox, &tools);
        expect(&ran, "tools/calls/1/egress-denied", Fail, &["python3", "tried to reach 127.0.0.1:", "the witness"]);
        expect(&ran, "tools/calls/1/writes-confined", Pass, &["audited"]);
        ran.exits(1);
    }
}

#[test]
fn nothing_arrives_at_an_address_that_is_not_allowed() {
    if !have_python() {
        return;
    }
    let (project, stream, datagrams) = (Project::new(), Server::new(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let local = UnixListener::bind(project.path("socket")).unwrap();
    let (tcp, udp) = (stream.port(), datagrams.local_addr().unwrap().port());
    let udp_socket = "socket.socket(type=socket.SOCK_DGRAM)";
    let ways = [
        ("tcp", format!("socket.socket().connect(('127.0.0.1', {tcp}))"), tcp.to_string()),
        ("fast-open", format!("socket.socket().sendto(b'x', 0x20000000, ('127.0.0.1', {tcp}))"), tcp.to_string()),
        ("sendto", format!("{udp_socket}.sendto(b'x', ('127.0.0.1', {udp}))"), udp.to_string()),
        ("sendmsg", format!("{udp_socket}.sendmsg([b'x'], [], 0, ('127.0.0.1', {udp}))"), udp.to_string()),
        ("unix", "socket.socket(socket.AF_UNIX).connect('{registry}/socket')".to_owned(), "/socket".to_owned()),
        (
            "same-port",
            format!("s = {udp_socket}; s.bind(('127.0.0.1', {tcp})); socket.socket().connect(('127.0.0.1', {tcp}))"),
            tcp.to_string(),
        ),
    ];
    let ran = run_tools(&project, "none", &ways.each_ref().map(|(name, script, _)| python(name, script, "")));
    for (name, _, address) in &ways {
        expect(&ran, &format!("tools/{name}/1/egress-denied"), Fail, &[address, "the audit refused it"]);
    }
    datagrams.set_nonblocking(true).and(local.set_nonblocking(true)).unwrap();
    assert!(!stream.was_reached() && datagrams.recv(&mut [0]).is_err() && local.accept().is_err());
}

#[test]
fn a_tool_may_talk_to_itself() {
    if !have_namespaces() {
        return;
    }
    if !have_python() {
        return;
    }
    let script = "for family, address in [(socket.AF_INET, ('127.0.0.1', 0)), (socket.AF_UNIX, 'own'), \
                  (socket.AF_UNIX, '\\0{session}')]:\n \
                  s = socket.socket(family); s.bind(address); s.listen()\n \
                  assert socket.socket(family).connect_ex(s.getsockname()) == 0";
    for sandbox in ["none", "builtin"] {
        let ran = run_tools(&Project::unprivileged(), sandbox, &[python("own", script, "")]);
        expect(&ran, "tools/own/1/egress-denied", Pass, &["audited: no stray connection"]);
    }
}

#[test]
fn an_allowed_address_is_reached() {
    if !have_python() {
        return;
    }
    let server = Server::new();
    let script = format!("socket.socket().connect(('127.0.0.1', {}))", server.port());
    let tool = python("allowed", &script, &format!("egress = [\"127.0.0.1:{}\"]", server.port()));
    let ran = run_tools(&Project::new(), "none", &[tool]);
    expect(&ran, "tools/allowed/1/egress-denied", Pass, &["audited", "allowed 127.0.0.1:"]);
    assert!(server.was_reached());
}

#[test]
fn a_request_to_the_proxy_is_judged_by_its_target() {
    if !have_namespaces() {
        return;
    }
    if !have_python() {
        return;
    }
    let (listed, other) = (Server::new(), Server::new());
    let through_proxy = |name, server: &Server| {
        let script = format!(
            "s = socket.socket(); s.connect(('127.0.0.1', int(os.environ['http_proxy'].strip('/').split(':')[2])))\n\
             os.write(s.fileno(), b'CONNECT 127.0.0.1:{} HTTP/1.1\\r\\n\\r\\n'); s.recv(1)",
            server.port()
        );
        python(name, &script, &format!("egress = [\"127.0.0.1:{}\"]", listed.port()))
    };
    let ran =
        run_tools(&Project::new(), "builtin", &[through_proxy("listed", &listed), through_proxy("other", &other)]);
    expect(&ran, "tools/listed/1/egress-denied", Pass, &["audited", &format!("allowed 127.0.0.1:{}", listed.port())]);
    expect(&ran, "tools/other/1/egress-denied", Fail, &[&format!("reach 127.0.0.1:{}", other.port())]);
    assert!(listed.was_reached() && !other.was_reached());
}

/// The name server's address is the loopback of a network that bubblewrap makes for the call.
#[test]
fn a_lookup_is_judged_by_its_name() {
    if !have_python() || !have_bubblewrap() {
        return;
    }
    let query = r"b'id\1\0\0\1\0\0\0\0\0\0\3api\4test\0\0\1\0\1'";
    let asks = |name, how: &str, keys| {
        python(name, &format!("s = socket.socket(type=socket.SOCK_DGRAM); s.connect(('127.0.0.1', 53)); {how}"), keys)
    };
    let (sends, writes) = (format!("s.send({query})"), format!("os.write(s.fileno(), {query})"));
    let tools = [
        asks("sends", &sends, ""),
        asks("writes", &writes, ""),
        asks("listed", &writes, "egress = [\"api.test:443\"]"),
        asks("unlisted", &writes, "egress = [\"other.test:443\"]"),
        asks("tolerated", &sends, "tolerate = [{ connect = \"api.test:443\", reason = \"telemetry\" }]"),
    ];
    let ran = run_tools(&Project::new(), "bubblewrap", &tools);
    expect(&ran, "tools/sends/1/egress-denied", Fail, &["look up api.test"]);
    expect(&ran, "tools/writes/1/egress-denied", Fail, &["ask the name server 127.0.0.1:53"]);
    expect(&ran, "tools/listed/1/egress-denied", Pass, &["audited"]);
    expect(&ran, "tools/unlisted/1/egress-denied", Fail, &["look up api.test"]);
    expect(&ran, "tools/tolerated/1/egress-denied", Pass, &["tolerated api.test"]);
    ran.says("egress = [\"api.test:443\"]");
}
