"""The pages for reading trials, served on loopback."""
