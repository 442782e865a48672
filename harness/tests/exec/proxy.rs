//! `--allow-egress`, against servers of the test's own on loopback.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::{self, JoinHandle};

use predicates::str::starts_with;

use crate::project::{Project, has_full_confinement, has_python};

/// `ask` sends raw bytes on one kept-alive connection to the proxy, and prints the status and body of the answer.
const CLIENT: &str = r"
import http.client, os, socket
names = 'HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy'
(url,) = {os.environ[name] for name in names}
proxy = socket.create_connection(('127.0.0.1', int(url.rsplit(':', 1)[1])))
def ask(line, rest='\r\n'):
    proxy.sendall(f'{line} HTTP/1.1\r\n{rest}'.encode())
    answer = http.client.HTTPResponse(proxy)
    answer.begin()
    body = answer.read()
    print(answer.status, *([] if answer.status >= 400 else [body.decode()]))
";

struct Server {
    listener: TcpListener,
    address: String,
}

impl Server {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self { address: listener.local_addr().unwrap().to_string(), listener }
    }

    fn serve_one(&self, serve: impl FnOnce(TcpStream) -> String + Send + 'static) -> JoinHandle<String> {
        let listener = self.listener.try_clone().unwrap();
        thread::spawn(move || serve(listener.accept().unwrap().0))
    }

    /// Answers one request whose body has `length` bytes, and returns it.
    fn answer_one(&self, length: u64, answer: String) -> JoinHandle<String> {
        self.serve_one(move |mut client| {
            let (mut reader, mut request) = (BufReader::new(&client), String::new());
            while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request).unwrap() > 0 {}
            reader.take(length).read_to_string(&mut request).unwrap();
            client.write_all(answer.as_bytes()).unwrap();
            request
        })
    }

    fn assert_untouched(&self) {
        self.listener.set_nonblocking(true).unwrap();
        assert_eq!(self.listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}

fn client(allowed: &str, script: &str) -> assert_cmd::assert::Assert {
    Project::new().python(&["--allow-egress", allowed], &format!("{CLIENT}{script}")).success()
}

fn can_run() -> bool {
    has_python() && has_full_confinement()
}

#[test]
fn a_request_is_forwarded_to_its_target_whatever_the_host_header_says() {
    if !can_run() {
        return;
    }
    let (allowed, other) = (Server::new(), Server::new());
    let seen = allowed.answer_one(4, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi".into());
    let headers = format!(r"Host: {}\r\nProxy-Authorization: decoy\r\nContent-Length: 4\r\n\r\n", other.address);
    client(&allowed.address, &format!("ask('POST http://{}/a?b=c', '{headers}body')", allowed.address))
        .stdout("200 hi\n");
    let expected = format!("POST /a?b=c HTTP/1.1\r\nHost: {}\r\nContent-Length: 4\r\n\r\nbody", allowed.address);
    assert_eq!(seen.join().unwrap(), expected);
    other.assert_untouched();
}

#[test]
fn every_request_on_a_connection_is_checked_and_a_redirect_is_not_followed() {
    if !can_run() {
        return;
    }
    let (allowed, other) = (Server::new(), Server::new());
    let (good, bad) = (&allowed.address, &other.address);
    allowed.answer_one(0, format!("HTTP/1.1 302 Found\r\nLocation: http://{bad}/\r\nContent-Length: 0\r\n\r\n"));
    let script =
        format!(r"ask('GET http://{good}/'); ask('GET http://{bad}/', 'Host: {good}\r\n\r\n'); ask('CONNECT {bad}')");
    client(good, &script).stdout("302 \n403\n403\n");
    other.assert_untouched();
}

#[test]
fn a_target_that_is_disguised_or_missing_is_refused() {
    if !can_run() {
        return;
    }
    let (allowed, other) = (Server::new(), Server::new());
    let (good, bad) = (&allowed.address, &other.address);
    let by_name = good.replace("127.0.0.1", "localhost");
    let script = format!(
        r"ask('GET http://{good}@{bad}/'); ask('GET /', 'Host: {good}\r\n\r\n'); ask('GET ftp://{good}/')
ask('GET http://{by_name}/'); ask('CONNECT 127.0.0.1')"
    );
    client(good, &script).stdout("400\n400\n400\n403\n400\n");
    allowed.assert_untouched();
    other.assert_untouched();
}

#[test]
fn a_tunnel_to_an_allowed_name_carries_bytes_both_ways_up_to_the_payloads_exit() {
    if !can_run() {
        return;
    }
    let server = Server::new();
    let seen = server.serve_one(|mut client| {
        let mut text = String::new();
        client.write_all(b"greeting\n").unwrap();
        client.read_to_string(&mut text).unwrap();
        text
    });
    let allowed = server.address.replace("127.0.0.1", "localhost");
    let script = format!(
        r"proxy.sendall(b'CONNECT {} HTTP/1.1\r\n\r\n')
for line in proxy.makefile():
    print(line, end='', flush=True)
    if line == 'greeting\n':
        proxy.sendall(b'last words')
        os._exit(0)",
        allowed.to_uppercase()
    );
    client(&allowed, &script).stdout(starts_with("HTTP/1.1 200"));
    assert_eq!(seen.join().unwrap(), "last words");
}

#[test]
fn an_allowed_server_that_hangs_up_is_a_bad_gateway() {
    if !can_run() {
        return;
    }
    let server = Server::new();
    server.answer_one(0, String::new());
    client(&server.address, &format!("ask('GET http://{}/')", server.address)).stdout("502\n");
}

#[test]
fn an_allowed_server_cannot_be_reached_around_the_proxy() {
    if !can_run() {
        return;
    }
    let server = Server::new();
    let port = server.listener.local_addr().unwrap().port();
    client(&server.address, &format!("socket.socket().connect_ex(('127.0.0.1', {port})); print('tried')"))
        .stdout("tried\n");
    server.assert_untouched();
}
