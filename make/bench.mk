.PHONY: bench

# Needs Node.js 20.20 or later, for promptfoo. `make bench PARTS=peers` runs one part.
bench: $(DEV)/installed
	$(DEV)/bin/python -m benchmarks $(PARTS)
