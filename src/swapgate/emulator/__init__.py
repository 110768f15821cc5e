"""Strict stand-ins for providers. It imports nothing else of swapgate, so it cannot share swapgate's mistakes."""
