"""Times swapgate beside its peers. See docs/performance.md."""
