suite: suite.yaml
baseline: baseline.yaml        # or {git: origin/main, path: baseline.yaml}
candidates: [candidate.yaml]
trials: 15
gate:
  margin: 0.05                 # the drop in pass rate that must be ruled out
  min_pass_rate: 0.8
