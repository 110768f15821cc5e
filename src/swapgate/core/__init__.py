"""The records that every other package shares, and the reading of users' files."""
