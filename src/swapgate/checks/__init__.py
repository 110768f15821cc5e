"""Pure rules over a turn. Nothing here does I/O or reads a clock, so the bench, guard and canary can share it."""
