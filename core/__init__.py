"""Value types, plugin kinds, hooks, settings, errors and text preparation."""
