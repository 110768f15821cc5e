"""A person's reading of a run: what to read first, and what their verdicts say."""
