.PHONY: bench

# Needs Node.js 26, for promptfoo. `make bench PARTS=peers` runs one part.
bench: $(DEV)/installed
	$(DEV)/bin/python -m benchmarks $(PARTS)
