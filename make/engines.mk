# The real agent CLIs, in a folder of their own, against the emulator on loopback. It needs npm, and no key or login.
ENGINES := .engines
CLAUDE_CODE_VERSION ?= 2.1.361
CODEX_VERSION ?= 0.182.0
ENGINES_READY := $(ENGINES)/claude-code-$(CLAUDE_CODE_VERSION)-codex-$(CODEX_VERSION)
ENGINES_BIN := $(abspath $(ENGINES))/node_modules/.bin

.PHONY: test-engines

test-engines: $(DEV)/installed $(ENGINES_READY)
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && \
	clean() { env -i HOME="$$home" PATH="$$PATH" LANG=C.UTF-8 DISABLE_TELEMETRY=1 DISABLE_AUTOUPDATER=1 "$$@"; } && \
	clean "$(ENGINES_BIN)/claude" --version && \
	clean "$(ENGINES_BIN)/codex" --version 2>/dev/null && \
	clean SWAPGATE_REAL_CLIS="$(ENGINES_BIN)" $(DEV)/bin/pytest --quiet tests/engines -k 'claude or codex'

$(ENGINES_READY):
	rm -rf $(ENGINES)
	mkdir $(ENGINES)
	echo '*' > $(ENGINES)/.gitignore
	npm install --prefix $(ENGINES) --no-audit --no-fund --no-save --no-package-lock \
		@anthropic-ai/claude-code@$(CLAUDE_CODE_VERSION) @openai/codex@$(CODEX_VERSION)
	touch $@
