"""Turning stored results into output. Text from users and models stays text in every format."""
