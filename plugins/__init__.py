"""Every built-in method, prompt and provider, registered through the public hooks."""
