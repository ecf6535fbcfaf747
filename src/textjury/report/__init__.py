"""Evaluations as people read them: tables, Markdown and plots."""
