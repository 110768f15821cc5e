extends: baseline.yaml         # everything is the same, but for what follows
engine:
  model: sim-small
  price: {currency: RUB, input: 300, output: 900}
