"""Reading and writing users' files: YAML, JSON and tables, from the disk or from a commit."""
