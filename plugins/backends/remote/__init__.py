"""Chat models behind an HTTP API, reached through the openai and anthropic SDKs."""
