"""CMA-ZSD: agents that rewrite a text, and measure how little it changes."""
