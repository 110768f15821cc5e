# How mini replaces pro. `python walk.py` plays it twice, under made-up traffic.
candidate: mini
owner: Support engineering
checks: {lang: en, max_tool_calls: 6}
safety_checks: {tool_order: [request_approval, refund]}
shadow: {min_turns: 50, budget: 500}
canary:
  share: 0.25
  slices: [{name: orders, tool: get_order, min_turns: 20}]
rollback: {compatible: true}   # both bundles use the same tools and the same shop
slo: {max_p95_latency_ms: 8000, max_cost_per_turn: 2.0}
