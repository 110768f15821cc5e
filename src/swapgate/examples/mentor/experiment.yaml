# Do the mechanisms fix what the prompt alone does not?
suite: suite.yaml
baseline: prompt-only.yaml
candidates: [guarded.yaml]
trials: 3
gate:
  margin: 0.05
  min_pass_rate: 0.9
  max_cost_per_success: 2.5
owner: Учебная платформа
scope: Русский язык, начальный курс Go. От выдачи решения защищена одна задача, Reverse.
