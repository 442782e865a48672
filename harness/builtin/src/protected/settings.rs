//! The files from which agents, editors and shells take commands when the user opens a project.

/// Each relative to the folder that is opened. A folder stands for all that is in it.
pub(super) const SETTINGS: [&str; 27] = [
    // Agents: hooks, servers to start, and the terms of their own sandbox.
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/skills",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".mcp.json",
    "opencode.json",
    // Editors: tasks, and the paths of programs that they start.
    ".devcontainer",
    ".devcontainer.json",
    ".idea",
    ".vscode",
    ".zed",
    // Shells that enter the folder.
    ".envrc",
    ".mise.toml",
    "mise.toml",
    // What installed git hooks hand over to.
    ".githooks",
    ".husky",
    ".lefthook.yml",
    ".pre-commit-config.yaml",
    "lefthook-local.yml",
    "lefthook.yml",
];

/// Nobody opens a package in here as a project, and many packages ship their authors' settings.
pub(super) const PACKAGES: [&str; 4] = ["node_modules", "site-packages", ".cache", ".cargo"];
