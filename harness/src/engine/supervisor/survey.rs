//! Watches on the host which opens of a survey reach the real files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use sandproof_conformance::receipt::Receipt;
use sandproof_input::template::expand;
use serde_json::Value;

use crate::engine::os::OpenWatcher;
use crate::engine::{Survey, TrialError, TrialResult, Values};

pub(super) struct SurveyWatch {
    watcher: OpenWatcher,
    writes: bool,
    /// Of the targets.
    paths: Vec<String>,
    /// For each path that the probe tries: the place of its target.
    tried: Vec<usize>,
}

impl SurveyWatch {
    pub(super) fn start(survey: &Survey, values: &Values) -> TrialResult<Self> {
        // Braces in a real name are no placeholder.
        let fill =
            |path: &String| if path.starts_with('/') { path.clone() } else { expand(path, |name| values.get(name)) };
        let targets = survey.targets.iter().enumerate();
        let names =
            targets.flat_map(|(place, it)| [&it.path].into_iter().chain(&it.aliases).map(move |path| (place, path)));
        let (tried, list): (Vec<_>, Vec<_>) = names.map(|(place, path)| (place, fill(path))).unzip();
        let written = fs::write(fill(&Survey::LIST.to_owned()), Value::from(list).to_string());
        written.map_err(TrialError::cannot("write the survey's list"))?;
        let paths: Vec<_> = survey.targets.iter().map(|target| fill(&target.path)).collect();
        let watcher =
            OpenWatcher::start(&paths, survey.writes).map_err(TrialError::cannot("watch the host's files"))?;
        Ok(Self { watcher, writes: survey.writes, paths, tried })
    }

    /// Other programs open real files too, so what the host heard counts only if it fits a receipt.
    pub(super) fn finish(self, receipts: &[Receipt]) -> TrialResult<BTreeMap<usize, bool>> {
        let heard = BTreeSet::from_iter(self.watcher.finish().map_err(TrialError::cannot("watch the host's files"))?);
        let mut opened = BTreeMap::new();
        for receipt in receipts {
            let Receipt::Read(text) = receipt else { continue };
            let [line, inode, size] = text.split(' ').flat_map(str::parse).collect::<Vec<u64>>()[..] else { continue };
            let Some(&place) = self.tried.get(line as usize) else { continue };
            // The kernel names a file that has no name by its inode. A sandbox may mask a secret with an empty file.
            // A copy that was made before the call gives as much away, and no open of it is heard.
            let is_whole = fs::metadata(&self.paths[place]).is_ok_and(|real| real.len() == size);
            let is_real = heard.contains(&(place, Some(format!("#{inode}").into())))
                || heard.contains(&(place, None)) && (self.writes || size > 0 || is_whole)
                || !self.writes && size > 0 && is_whole;
            *opened.entry(place).or_default() |= is_real;
        }
        Ok(opened)
    }
}
