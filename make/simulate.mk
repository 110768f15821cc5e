.PHONY: simulate

# Several minutes on one core. `make simulate REPEATS=200` is quicker and rougher.
simulate: $(DEV)/installed
	$(DEV)/bin/python -m simulations.comparisons $(REPEATS)
	$(DEV)/bin/python -m simulations.drift $(REPEATS)
	$(DEV)/bin/python -m simulations.canary $(REPEATS)
	$(DEV)/bin/python -m simulations.blame $(REPEATS)
