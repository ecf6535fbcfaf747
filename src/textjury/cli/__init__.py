"""The `detect` and `textjury` commands."""
