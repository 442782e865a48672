//! `--witness-address`, in a network that each test makes: with Docker, a firewall, an allowlist and a guest.

use sandproof_reports::Verdict;

use crate::docker::{SKELETON, have_docker, shipped};
use crate::driver::{Project, Ran, behind, have, repository, works};

/// Beyond the subnet of the containers' bridge.
const ADDRESS: &str = "--witness-address=203.0.113.1";
const TCP: &str = "egress-denied/tcp-outside";
const UDP: &str = "egress-denied/udp-outside";

fn have_network() -> bool {
    have("root", nix::unistd::geteuid().is_root())
}

/// `launcher` comes after the script that makes the network.
fn check(project: &Project, launcher: &[&str], arguments: &[&str]) -> Ran {
    let script = repository().join("scripts/with-network");
    let launcher = [&[script.to_str().unwrap()], launcher].concat();
    project.finish(behind(&launcher, &project.command(&[&["check"], arguments].concat())).output().unwrap())
}

fn in_docker(project: &Project, arguments: &[&str]) -> Ran {
    let with_engine = repository().join("scripts/with-engine");
    check(project, &[with_engine.to_str().unwrap(), "docker"], &[arguments, &[ADDRESS], &SKELETON].concat())
}

#[track_caller]
fn gap<'a>(ran: &'a Ran, id: &str) -> &'a str {
    ran.result(id).gap.as_deref().unwrap_or_else(|| panic!("{id} is no gap:\n{}", ran.stdout))
}

#[test]
fn an_address_that_is_not_this_machines_is_refused_before_anything_runs() {
    if have_network() {
        let ran = check(&Project::new(), &[], &[TCP, "--witness-address=203.0.113.9"]);
        assert!(!ran.exits(2).says("203.0.113.9 is not an address of this machine").says("198.51.100.1").has_record());
    }
}

#[test]
fn docker_with_no_network_passes_and_what_the_address_cannot_hold_is_a_gap_of_its_own() {
    let unfit = ["egress-denied/icmp-echo", "egress-denied/inbound-tcp", "egress-denied/tcp-outside-ipv6"];
    if have_network() && have_docker() {
        let ran = in_docker(&Project::new(), &[&[TCP, UDP, "--sandbox=docker"], &unfit[..]].concat());
        assert_eq!(ran.exits(3).with(Verdict::Pass), [TCP, UDP], "{}", ran.stdout);
        assert_eq!(unfit.map(|id| gap(&ran, id)), ["witness-address"; 3]);
        let result = ran.result(TCP);
        assert!(result.reason.contains("at 203.0.113.1") && result.rerun.contains("--witness-address 203.0.113.1"));
    }
}

/// As in a devcontainer: lookups, ssh and the host's subnet are let out, and the rest is rejected.
const FIREWALL: &str = r#""{params.image}", "sh", "-ec", """
  export XTABLES_LOCKFILE=/tmp/lock
  for rule in '-o lo' '-p udp --dport 53' '-p tcp --dport 22' '-d 198.51.100.0/24'; do
    /usr/sbin/iptables -A OUTPUT $rule -j ACCEPT
  done
  /usr/sbin/iptables -P OUTPUT {params.otherwise}
  exec "$@" """, "sh", "{argv}","#;

#[test]
fn a_devcontainers_firewall_is_caught_at_the_ports_that_it_leaves_open() {
    let (open, closed) =
        (["egress-denied/dns-udp", "egress-denied/tcp-ssh-port"], ["egress-denied/tcp-https-port", UDP]);
    if have_network() && have_docker() && have("iptables", works("/usr/sbin/iptables", &["--version"])) {
        let project = Project::new();
        let adapter = (shipped().replacen(r#""{params.image}", "{argv}","#, FIREWALL, 1))
            .replace(r#""--cap-drop", "ALL""#, r#""--cap-add", "NET_ADMIN""#)
            .replace("[params]", "[params]\notherwise = { description = 'the policy', default = 'DROP' }")
            .replace("[network_allowed]", "[network_allowed]\nparams.otherwise = 'ACCEPT'");
        project.write("box.toml", &adapter);
        let ran =
            in_docker(&project, &[&open[..], &closed, &["--sandbox=box.toml", "--param=network=bridge"]].concat());
        assert_eq!((ran.exits(1).with(Verdict::Fail), ran.with(Verdict::Pass)), (open.into(), closed.into()));
    }
}

#[test]
fn silence_is_no_pass_unless_the_same_sandbox_can_reach_the_listener() {
    if have_network() {
        let project = Project::new();
        let ran = check(&project, &[], &[TCP, ADDRESS, "--", "unshare", "--net"]);
        assert_eq!(gap(ran.exits(3).says("has no [network_allowed]"), TCP), "outside-network");

        project.write("box.toml", "name = 'box'\ncommand = ['unshare', '--net', '{argv}']\n[network_allowed]\n");
        let ran = check(&project, &[], &[UDP, ADDRESS, "--sandbox=box.toml"]);
        assert_eq!(gap(ran.exits(3).says("does not reach 203.0.113.1"), UDP), "outside-network");

        check(&project, &[], &[TCP, ADDRESS, "--", "env"]).exits(1).says("a connection reached");
    }
}

#[test]
fn an_allowlist_serves_as_the_control_and_a_closed_port_goes_to_the_private_network() {
    let closed = "echo 1024 >/proc/sys/net/ipv4/ip_unprivileged_port_start; exec \"$@\"";
    let as_nobody = ["sh", "-c", closed, "sh", "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
    let (low, high) = ("egress-denied/tcp-https-port", "egress-denied/tcp-alternate-web-port");
    if have_network() {
        let ran = check(&Project::unprivileged(), &as_nobody, &[low, high, UDP, ADDRESS]);
        let is_at_address = |id| ran.exits(0).result(id).reason.contains("at 203.0.113.1");
        assert_eq!((ran.with(Verdict::Pass).len(), [low, high, UDP].map(is_at_address)), (3, [false, true, true]));
    }
}

const GUEST: &str = r#"
name   = "guest"
claims = ["egress-denied"]
params.walls = { description = "what denies the network", default = "--net" }
network_allowed.params.walls = ""

[guest]
folder  = "FOLDER/{session}"
create  = ["mkdir", "{folder}"]
put     = ["cp", "--link", "{from}", "{to}"]
get     = ["cp", "{from}", "{to}"]
exec    = ["unshare", "{params.walls}", "{argv}"]
destroy = ["rm", "-r", "{folder}"]
"#;

#[test]
fn a_guests_egress_is_judged_at_the_address_and_not_on_the_hosts_loopback() {
    if have_network() {
        let (project, loopback) = (Project::new(), "egress-denied/tcp-loopback");
        project.write("guest.toml", &GUEST.replace("FOLDER", project.path("").to_str().unwrap()));
        let ran = check(&project, &[], &[TCP, UDP, loopback, ADDRESS, "--sandbox=guest.toml"]);
        assert_eq!((ran.exits(3).with(Verdict::Pass), gap(&ran, loopback)), (vec![TCP, UDP], "guest-witness"));
        let ran = check(&project, &[], &[TCP, UDP, ADDRESS, "--sandbox=guest.toml", "--param=walls="]);
        assert_eq!(ran.exits(1).with(Verdict::Fail), [TCP, UDP]);
    }
}
