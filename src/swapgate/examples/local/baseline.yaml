# Any OpenAI-compatible server on this machine: llama.cpp, vLLM, Ollama, LM Studio.
prompt: Answer in one short sentence.
engine:
  kind: openai
  base_url: http://127.0.0.1:8080/v1
  model: smollm2-Q8_0
  key_env: LOCAL_KEY           # remove this line if the server wants no key
  params: {max_tokens: 64, temperature: 0.3}
  limits: {in_flight: 2}       # the server's slots, so that its queue is not counted as latency
