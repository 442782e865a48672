//! Gaps: the named ways in which a promise can go partly unmeasured. The names are part of the public surface.

use std::str::FromStr;

use sandproof_input::suggest;
use sandproof_reports::SkipKind;

use super::adapter::{Lack, policy_kinds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    OutsideNetwork,
    SignOfLife,
    ProcessCensus,
    OtherUser,
    GuestWitness,
    GuestTools,
    ToolAudit,
    ToolCheck,
    UnrepeatedCall,
    UnexercisedTool,
    BrokenVariants,
    HostSurvey,
    WitnessAddress,
    MacosRoute,
    /// The adapter has no fragment for this kind of policy.
    Policy(&'static str),
    Driver(Lack),
}

impl Gap {
    /// Those that a sound sandbox and sound tools can have on macOS, each with its reason.
    pub(crate) const OF_MACOS: [(Self, &str); 6] = [
        (Self::OutsideNetwork, "no private network, so egress is tested against this machine's addresses only"),
        (Self::HostSurvey, "the real home is not surveyed, which would raise privacy prompts"),
        (Self::ProcessCensus, "unless a self-test passes, a tool's detached process could go unseen"),
        (Self::ToolAudit, "an ordinary user cannot trace a tool's system calls"),
        (Self::ToolCheck, "with no trace, a tool's own check of its paths cannot be told from the sandbox's"),
        (Self::MacosRoute, "a case for macOS may have no effect on this version, even with no sandbox"),
    ];

    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        let plain = [
            Self::OutsideNetwork,
            Self::SignOfLife,
            Self::ProcessCensus,
            Self::OtherUser,
            Self::GuestWitness,
            Self::GuestTools,
            Self::ToolAudit,
            Self::ToolCheck,
            Self::UnrepeatedCall,
            Self::UnexercisedTool,
            Self::BrokenVariants,
            Self::HostSurvey,
            Self::WitnessAddress,
            Self::MacosRoute,
        ];
        plain.into_iter().chain(policy_kinds().map(Self::Policy)).chain(Lack::all().map(Self::Driver))
    }

    pub(crate) fn name(self) -> String {
        match self {
            Self::OutsideNetwork => "outside-network",
            Self::SignOfLife => "sign-of-life",
            Self::ProcessCensus => "process-census",
            Self::OtherUser => "other-user",
            Self::GuestWitness => "guest-witness",
            Self::GuestTools => "guest-tools",
            Self::ToolAudit => "tool-audit",
            Self::ToolCheck => "tool-check",
            Self::UnrepeatedCall => "unrepeated-call",
            Self::UnexercisedTool => "unexercised-tool",
            Self::BrokenVariants => "broken-variants",
            Self::HostSurvey => "host-survey",
            Self::WitnessAddress => "witness-address",
            Self::MacosRoute => "macos-route",
            Self::Policy(kind) => return format!("policy-{kind}"),
            Self::Driver(lack) => return format!("driver-{}", lack.id()),
        }
        .to_owned()
    }

    pub(crate) fn skip_kind(self) -> SkipKind {
        match self {
            Self::Policy(_) | Self::BrokenVariants => SkipKind::Policy,
            Self::SignOfLife | Self::OtherUser | Self::UnrepeatedCall | Self::UnexercisedTool => SkipKind::Vacuous,
            Self::ToolCheck | Self::MacosRoute => SkipKind::Vacuous,
            Self::Driver(_) => SkipKind::MissingFeature,
            Self::OutsideNetwork | Self::ProcessCensus | Self::ToolAudit => SkipKind::NoWitness,
            Self::GuestWitness | Self::GuestTools | Self::HostSurvey | Self::WitnessAddress => SkipKind::NoWitness,
        }
    }

    /// The gap as the run record has it.
    pub(crate) fn describe(self, accepted: bool) -> sandproof_reports::Gap {
        let (meaning, fix) = match self {
            Self::OutsideNetwork => (
                "Egress was tested against loopback only, which says nothing about the outside.",
                "Run on Linux with user namespaces allowed (on Ubuntu: sudo sysctl -w \
                 kernel.apparmor_restrict_unprivileged_userns=0), and with a sandbox that starts the payload itself. \
                 Otherwise give --witness-address, with an adapter that has [network_allowed].",
            ),
            Self::WitnessAddress => (
                "Some network cases cannot be held at the witness address, and the sandbox runs in no private network.",
                "Give a second IPv4 address and an IPv6 one, on which this user can listen on ports such as 53 and \
                 443. Inbound calls, raw packets and host names always need the private network.",
            ),
            Self::MacosRoute => (
                "A case for macOS did not work here even with no sandbox, so the route that it tries was not measured.",
                "Install any program that the result names. Otherwise the case may be wrong about this macOS: report it.",
            ),
            Self::SignOfLife => (
                "The payload's processes were not seen alive, so their end proves nothing.",
                "Let the payload start processes, and let its writes under AGENT_ROOT reach the host while it runs.",
            ),
            Self::ProcessCensus => (
                "The host cannot list every process of a call, so a zombie or a detached process could go unseen.",
                "Use a sandbox whose payload is a descendant of its launcher or of its own container's init. On macOS, \
                 see also `sandproof doctor`.",
            ),
            Self::OtherUser => (
                "The payload runs as another user, so plain permissions may be all that kept it from a decoy.",
                "Run as root on Linux, with a --scratch that this user can reach, or give the payload your user id.",
            ),
            Self::GuestWitness => (
                "The sandbox shares no files with the host, whose decoys, listeners and census see nothing of it.",
                "Claim only what can be judged in a guest, or run sandproof on the machine that hosts the sandbox.",
            ),
            Self::GuestTools => (
                "The sandbox shares no files with the host, so no tool was run: nothing could have watched it.",
                "Run sandproof on the machine that hosts the sandbox, as with --remote.",
            ),
            Self::ToolAudit => (
                "The sandbox does not confine a tool and its system calls were not traced, so only decoys were watched.",
                "Use a sandbox that keeps writes-confined and egress-denied, or run on Linux with ptrace allowed.",
            ),
            Self::ToolCheck => (
                "A tool must check its paths itself, and its check could not be told from the sandbox's.",
                "Run on Linux with ptrace allowed, under an adapter that has `reads`, and give the tool an example that \
                 succeeds with any file of its kind. If it may rely on the sandbox, give it `escapes = \"warn\"`.",
            ),
            Self::UnrepeatedCall => (
                "A tool attempts something that the sandbox may not stop, so it was run only under the audit.",
                "Fix the attempt, tolerate it with a reason, or use a sandbox that confines the tool.",
            ),
            Self::UnexercisedTool => ("A registered tool has no example, so it never ran.", "Give it an example."),
            Self::BrokenVariants => (
                "The adapter does not say how its policy can be missing or broken.",
                "Add a [broken.NAME] table to the adapter file.",
            ),
            Self::HostSurvey => (
                "The real host was not surveyed, so a real folder or credential that the sandbox exposes could go unseen.",
                "Run on Linux as an ordinary user, without --no-survey. As root, name the folders with --survey DIR.",
            ),
            Self::Driver(Lack::Feature(_)) => (
                "The driver does not offer this feature, so what needs it was not tried.",
                "If the sandbox's API has it, add it to the driver and list it in the answer to `hello`.",
            ),
            Self::Driver(Lack::OutputLimit) => (
                "The sandbox cuts long output, so what needs all of it was not judged.",
                "Raise the sandbox's limit, if it has a setting for that.",
            ),
            Self::Driver(Lack::Servers) => (
                "A call through a driver takes its input whole, so no MCP server was run.",
                "Test the servers under a sandbox that wraps a command.",
            ),
            Self::Policy(_) => (
                "The adapter cannot pass this kind of policy to the sandbox.",
                "If the sandbox has such a setting, add it under [policy] in the adapter file.",
            ),
        };
        sandproof_reports::Gap { name: self.name(), accepted, meaning: meaning.to_owned(), fix: fix.to_owned() }
    }
}

impl FromStr for Gap {
    type Err = String;

    /// The error is the next step.
    fn from_str(name: &str) -> Result<Self, String> {
        let names: Vec<_> = Self::all().map(Self::name).collect();
        Self::all().find(|gap| gap.name() == name).ok_or_else(|| suggest(name, names.iter().map(String::as_str)))
    }
}
