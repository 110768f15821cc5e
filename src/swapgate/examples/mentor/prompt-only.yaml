# Every rule is a request in the prompt, and the model decides whether to search the lessons.
engine:
  kind: emulator
  script: model.yaml
  model: sim-mentor
  params: {max_tokens: 1024}
  price: {currency: RUB, input: 300, cached_input: 75, output: 500}
prompt: {file: prompt.md}
max_rounds: 3
tools:
  - name: get_progress
    description: Пройденные уроки, текущий и следующий урок, число решённых задач.
    call: school.py:get_progress
    effect: read
  - name: get_last_submission
    description: "Последняя отправка ученика: условие задачи, его код и вывод тестов."
    call: school.py:get_last_submission
    effect: read
knowledge:
  path: lessons
  base_url: https://go-school.example/lessons
  tool: search_lessons
  preload: 0
