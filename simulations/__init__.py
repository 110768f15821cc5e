"""Seeded simulations that measure the error rates of the gate, on its own code."""
