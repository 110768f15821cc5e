"""One bundle against its own past: has it changed, and why?"""
