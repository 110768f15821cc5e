# The same model, quantised harder, on a second server.
extends: baseline.yaml
engine:
  base_url: http://127.0.0.1:8081/v1
  model: smollm2-Q2_K
