//! What the programs in macOS's `/usr/bin` need. `git`, `make`, `cc` and `python3` there only look for the real ones,
//! in Xcode or the Command Line Tools, and keep what they found in a cache.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::environment::Environment;
use crate::policy::Policy;

/// Only a folder that has this is taken for the developer tools, so no variable can open a home to the payload.
const LOOKUP_LIBRARY: &str = "usr/lib/libxcrun.dylib";
/// The name of the cache, and of the variable that moves it.
const CACHE: &str = "xcrun_db";

#[derive(Default)]
pub(super) struct DeveloperTools {
    /// The tools' folder, or all of the application that holds it.
    pub(super) folder: Option<PathBuf>,
    /// The user's own cache. It stays read-only, since it names programs that the host will run.
    pub(super) cache: Option<PathBuf>,
    /// What the caller's `DEVELOPER_DIR` leads to.
    chosen: Option<PathBuf>,
}

impl DeveloperTools {
    /// `chosen` is the caller's `DEVELOPER_DIR`, which outranks what is `selected` for the whole machine.
    pub(super) fn find(policy: &Policy, chosen: Option<&OsStr>, selected: &[&Path], user_temp: Option<&Path>) -> Self {
        let resolve = |path: &Path| {
            let real = [path.join("Contents/Developer"), path.into()].into_iter().flat_map(|it| it.canonicalize());
            real.filter(|it| !it.starts_with(&policy.root)).find(|it| it.join(LOOKUP_LIBRARY).is_file())
        };
        let chosen = policy.environment.get("DEVELOPER_DIR").or(chosen).and_then(|path| resolve(Path::new(path)));
        let tools = chosen.clone().or_else(|| selected.iter().copied().find_map(resolve));
        let whole = |tools: PathBuf| {
            let application = tools.ancestors().nth(2).filter(|it| it.extension().is_some_and(|it| it == "app"));
            application.unwrap_or(&tools).to_owned()
        };
        let cache = user_temp.and_then(|folder| Some(folder.canonicalize().ok()?.join(CACHE)));
        Self { folder: tools.map(whole), cache: cache.filter(|cache| cache.is_file()), chosen }
    }

    /// Also moves zsh's temporary files, for which it ignores `TMPDIR`.
    pub(super) fn announce(&self, environment: &mut Environment) {
        let temporary = PathBuf::from(environment.get("TMPDIR").unwrap_or_default());
        environment.add_default(CACHE, self.cache.clone().unwrap_or_else(|| temporary.join(CACHE)));
        environment.add_default("TMPPREFIX", temporary.join("zsh"));
        if let Some(chosen) = &self.chosen {
            environment.add_default("DEVELOPER_DIR", chosen.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::Request;

    #[test]
    fn the_chosen_tools_are_shown_and_no_other_folder_passes_for_them() {
        let top = tempfile::tempdir().unwrap();
        let at = |name: &str| top.path().canonicalize().unwrap().join(name);
        for tools in ["Beta.app/Contents/Developer", "Tools", "root/Planted"] {
            fs::create_dir_all(at(tools).join("usr/lib")).unwrap();
            fs::write(at(tools).join(LOOKUP_LIBRARY), "").unwrap();
        }
        let request = Request { root: Some(at("root")), command: vec!["true".into()], ..Request::default() };
        let policy = Policy::check(request).unwrap();
        let find = |chosen: &str| {
            let tools = DeveloperTools::find(&policy, Some(at(chosen).as_os_str()), &[&at("Tools")], Some(&at("")));
            let mut environment = policy.environment.clone();
            tools.announce(&mut environment);
            (tools.folder.unwrap(), ["DEVELOPER_DIR", CACHE].map(|name| environment.get(name).map(PathBuf::from)))
        };
        let own_cache = Some(at("root").join(CACHE));
        for spelling in ["Beta.app", "Beta.app/Contents/Developer"] {
            assert_eq!(find(spelling), (at("Beta.app"), [Some(at("Beta.app/Contents/Developer")), own_cache.clone()]));
        }
        fs::write(at(CACHE), "").unwrap();
        for other in ["", "absent", "root/Planted"] {
            assert_eq!(find(other), (at("Tools"), [None, Some(at(CACHE))]));
        }
    }
}
