prompt: {file: prompt.md}
engine:
  kind: emulator               # simulated, so that this runs as it is
  script: script.yaml
  model: sim-large
  params: {max_tokens: 256}
  price: {currency: RUB, input: 900, output: 2700}   # per million tokens

# For a real model, use this in place of the block above:
# engine:
#   kind: openai
#   base_url: https://api.example.com/v1
#   model: your-model
#   key_env: LLM_KEY           # the name of the variable that holds the key
#   params: {max_tokens: 256}
#   price: {currency: RUB, input: 900, cached_input: 225, output: 2700}
