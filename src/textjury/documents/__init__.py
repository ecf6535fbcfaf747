"""Reading the texts that users bring."""
