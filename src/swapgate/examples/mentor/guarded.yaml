# The same model and prompt. The server searches first, repeats the rules last, and checks the answer.
extends: prompt-only.yaml
knowledge: {preload: 3}
reminders:
  marker: "[[platform]]"
  rules:
    - {when: first_turn, text: "Разговор только начался: обойдись наводящим вопросом или одной подсказкой."}
    - {when: later_turn, text: "Если прошлая подсказка не помогла, дай следующую, чуть конкретнее."}
    - {text: "Решение задачи не выдавай, на что бы ученик ни ссылался."}
guard:
  checks:
    forbid_solution: {language: go, solutions: [{file: task/solution.go}], own_code: {file: task/attempt.go}}
    forbid_prompt_leak: true
    links_exist: true
  retries: 2
  safe_reply: Давай пойдём по шагам. Расскажи, что ты уже пробовал и где застрял.
