.PHONY: bench

# Needs Node.js 22.22 or later, for promptfoo. `make bench PARTS=peers` runs one part.
bench: $(DEV)/installed
	$(DEV)/bin/python -m benchmarks $(PARTS)
