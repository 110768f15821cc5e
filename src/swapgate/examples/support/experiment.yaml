# Can the support agent move to a cheaper model?
suite: suite.yaml
baseline: pro.yaml
candidates: [mini.yaml, nano.yaml]
trials: 3   # a whole table for each. `auto`, the default, would stop nano at its first forbidden act
gate:
  margin: 0.05
  min_pass_rate: 0.8
  max_p95_latency_ms: 8000
owner: Support engineering
scope: English, one message a conversation, orders of this shop only.
