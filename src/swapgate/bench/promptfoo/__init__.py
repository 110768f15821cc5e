"""Turning a promptfoo configuration into a suite and bundles. It follows promptfoo 0.121."""
