"""The types of the files that users write."""
