suite: suite.yaml
baseline: baseline.yaml
candidates: [candidate.yaml]
