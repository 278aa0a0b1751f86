"""What the two pursuits of LLM-Coordination share."""
