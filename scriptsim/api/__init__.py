"""The Python interface. The CLI and the TUI are built on it."""
