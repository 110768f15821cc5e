"""What answers: one file for each wire format or program."""
