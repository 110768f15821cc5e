"""Playing a plan's trials, from the first call to how the run ended."""
