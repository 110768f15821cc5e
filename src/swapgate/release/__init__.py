"""A candidate's way through shadow, canary and rollout, with its evidence and its way back."""
