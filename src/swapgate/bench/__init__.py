"""Loading suites, scheduling their trials, and gathering the results."""
