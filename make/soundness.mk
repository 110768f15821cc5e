.PHONY: soundness

# About half an hour, on Linux. `make soundness PARTS="chat disk"` runs some parts.
soundness: $(DEV)/installed
	$(DEV)/bin/python -m soundness $(PARTS)
