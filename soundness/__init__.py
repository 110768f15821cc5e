"""Breaking swapgate on purpose. Each trial raises AssertionError at a broken promise, and gives its counts."""
