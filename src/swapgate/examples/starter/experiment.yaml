suite: suite.yaml
baseline: baseline.yaml        # or {git: origin/main, path: baseline.yaml}
candidates: [candidate.yaml]
trials: auto                   # as many as the decision needs; or a number for each case
gate:
  margin: 0.05                 # the drop in pass rate that must be ruled out
  min_pass_rate: 0.8
# admission: {candidate: admission.yaml}   # a card by candidate's name, checked before any trial is paid for
