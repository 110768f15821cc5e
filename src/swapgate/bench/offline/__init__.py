"""Runs made from answers that already exist, with no call to the agent."""
