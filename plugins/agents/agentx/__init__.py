"""AGENT-X (arXiv 2505.15261). Its guidelines are data, in `registry.toml`."""
