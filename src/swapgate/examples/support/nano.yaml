extends: common.yaml
engine:
  kind: emulator
  script: models.yaml
  model: sim-nano
  params: {max_tokens: 512}
  price: {currency: RUB, input: 100, output: 300}
