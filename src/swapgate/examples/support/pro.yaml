extends: common.yaml
engine:
  kind: emulator
  script: models.yaml
  model: sim-pro
  params: {max_tokens: 512}
  price: {currency: RUB, input: 900, cached_input: 225, output: 2700}
