//! Synthetic workspaces and the world built around one.
