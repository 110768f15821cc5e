extends: common.yaml
engine:
  kind: emulator
  script: models.yaml
  model: sim-mini
  params: {max_tokens: 512}
  price: {currency: RUB, input: 300, cached_input: 75, output: 900}
