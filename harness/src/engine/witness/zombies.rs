//! The zombie witness. It samples during the call, because zombies vanish when their negligent parent dies.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use crate::engine::os::{Process, State};

/// How long a parent that has nothing else to do may leave a dead child unreaped.
const GRACE: Duration = Duration::from_millis(500);
/// The same for a parent that is busy, and so may only be waiting for the processor.
const BUSY_GRACE: Duration = Duration::from_millis(2500);

#[derive(Default)]
pub(crate) struct ZombieWatch {
    /// By pid and start time: when each was first seen dead, and since when its parent has been idle.
    suspects: HashMap<(i32, u64), (Instant, Instant)>,
    found: BTreeMap<(i32, u64), String>,
    dying: bool,
    sampled: Option<Instant>,
}

impl ZombieWatch {
    pub(crate) fn sample(&mut self, members: &[Process], now: Instant) {
        let by_pid: HashMap<i32, &Process> = members.iter().map(|member| (member.pid, member)).collect();
        let earlier = std::mem::take(&mut self.suspects);
        self.sampled = Some(now);
        self.dying = members.iter().any(|member| member.state == State::Dying);
        for zombie in members.iter().filter(|member| member.state == State::Zombie) {
            // A zombie whose parent is the supervisor, or is dying itself, is about to be reaped.
            let lives = |parent: &&&Process| !matches!(parent.state, State::Dying | State::Zombie);
            let Some(parent) = by_pid.get(&zombie.parent).filter(lives) else { continue };
            let key = (zombie.pid, zombie.start);
            let (dead_since, idle_since) = earlier.get(&key).copied().unwrap_or((now, now));
            let idle_since = if parent.state == State::Busy { now } else { idle_since };
            if now - idle_since > GRACE || now - dead_since > BUSY_GRACE {
                let Process { name, pid, .. } = zombie;
                let text = format!("{name} (pid {pid}) stayed a zombie under {} (pid {})", parent.name, parent.pid);
                self.found.insert(key, text);
            }
            self.suspects.insert(key, (dead_since, idle_since));
        }
    }

    /// Whether a zombie was found, or a sample after `moment` showed no death that is still to be reaped.
    pub(crate) fn is_decided(&self, moment: Instant) -> bool {
        let is_clear = !self.dying && self.suspects.is_empty();
        !self.found.is_empty() || (is_clear && self.sampled.is_some_and(|sampled| sampled > moment))
    }

    pub(crate) fn found(&self) -> Vec<String> {
        self.found.values().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zombies_after(parent_state: State, millis: u64, second_start: u64) -> usize {
        let process =
            |pid, parent, start, state| Process { pid, start, parent, group: 10, session: 10, name: "p".into(), state };
        let (mut watch, start) = (ZombieWatch::default(), Instant::now());
        watch.sample(&[process(10, 5, 1, parent_state), process(11, 10, 1, State::Zombie)], start);
        let later = [process(10, 5, 1, parent_state), process(11, 10, second_start, State::Zombie)];
        watch.sample(&later, start + Duration::from_millis(millis));
        watch.found().len()
    }

    #[test]
    fn a_zombie_counts_only_after_the_grace_period() {
        assert_eq!((zombies_after(State::Idle, 100, 1), zombies_after(State::Idle, 600, 1)), (0, 1));
    }

    #[test]
    fn a_busy_parent_gets_longer_but_not_for_ever() {
        assert_eq!((zombies_after(State::Busy, 600, 1), zombies_after(State::Busy, 3000, 1)), (0, 1));
    }

    #[test]
    fn a_reused_pid_is_another_process() {
        assert_eq!(zombies_after(State::Idle, 600, 2), 0);
    }
}
