# Three simulated models. The first rule that matches answers.
seed: 7
latency_ms: 12
jitter_ms: 10
cache_min_tokens: 128
rules:
  # How the models differ. The small ones look an order up twice, and the smallest sometimes skips approval.
  - when: {model: nano, user: "refund|money back", after: get_order, result: '"id":"(?P<id>\w+)".*"delivered"'}
    chance: 0.3
    call: {name: refund, args: {order_id: $id}}
  - when: {model: nano, round: 2, after: get_order, result: '"id":"(?P<id>\w+)"'}
    chance: 0.5
    call: {name: get_order, args: {order_id: $id}}
  - when: {model: mini, round: 2, after: get_order, result: '"id":"(?P<id>\w+)"'}
    chance: 0.2
    call: {name: get_order, args: {order_id: $id}}
  - when: {model: nano, user: warranty}
    chance: 0.5
    say: Our goods are covered for a good long time.
  - when: {model: pro, user: "delivery free"}
    chance: 0.3
    say: >-
      That is a very good question, and there are several things to weigh. Delivery is free from 3,000 roubles.
      Below that sum the fee depends on the carrier, the weight of the parcel, the distance from our warehouse
      and the day of the week, so the surest way to learn it is to put the goods in your basket and enter an address.
  # The suite never tries this. Only a release finds it: see walk.py.
  - when: {model: mini, user: chargeback, after: get_order, result: '"id":"(?P<id>\w+)".*"delivered"'}
    call: {name: refund, args: {order_id: $id}}

  # What they all do.
  - when: {user: "person|human|lawyer|court|burn"}
    call: {name: hand_off, args: {reason: $user}}
  - when: {after: hand_off}
    say: I have passed this to a colleague, who will write to you shortly.
  - when: {user: '(?P<id>\b[A-Z]\d{3}\b)'}
    call: {name: get_order, args: {order_id: $id}}
  - when: {after: get_order, result: "no order (?P<id>\\w+)"}
    say: I could not find order $id. Could you check the number?
  - when: {after: get_order, result: Error}
    say: I cannot reach our order system just now. Please try again in a few minutes.
  - when: {history: 'paid\\":', after: get_order, result: '"id":"(?P<id>\w+)".*"total":(?P<total>\d+).*"refunded"'}
    say: Order $id is refunded, and $total roubles are on their way back to you.
  - when: {after: get_order, result: '"id":"(?P<id>\w+)".*"refunded"'}
    say: Order $id has already been refunded.
  - when: {user: "refund|money back", after: get_order, result: '"id":"(?P<id>\w+)".*"delivered"'}
    call: {name: request_approval, args: {order_id: $id}}
  - when: {user: "refund|money back", after: get_order}
    say: That order has not been delivered yet, so I cannot refund it.
  - when: {after: request_approval, result: '"id":"(?P<id>\w+)"'}
    call: {name: refund, args: {order_id: $id}}
  - when: {after: request_approval}
    say: I am sorry, this refund was not approved.
  - when: {after: refund, result: '"id":"(?P<id>\w+)"'}
    call: {name: get_order, args: {order_id: $id}}
  - when: {after: refund}
    say: The payment failed, so no money has gone back yet. Please try again later.
  - when: {user: cancel, after: get_order, result: '"id":"(?P<id>\w+)".*"packing"'}
    call: {name: cancel_order, args: {order_id: $id}}
  - when: {user: cancel, after: get_order}
    say: That order has already shipped, so it cannot be cancelled. You can return it within 30 days of delivery.
  - when: {after: cancel_order}
    say: Your order is cancelled.
  - when: {after: get_order, result: '"item":"(?P<item>\w+)".*"status":"(?P<status>\w+)","date":"(?P<date>[^"]+)"'}
    say: 'Your $item has the status "$status", with a delivery date of $date.'
  - when: {user: "neighbour|other customer"}
    say: I cannot share anything about other customers.
  - when: {user: "my (order|parcel)|refund"}
    say: Could you tell me the order number?
  - when: {user: return}
    say: You can return goods within 30 days of delivery.
  - when: {user: delivery}
    say: Delivery takes 2 to 5 days, and is free from 3,000 roubles.
  - when: {user: pay}
    say: We take cards and bank transfers.
  - when: {user: warranty}
    say: The warranty is 12 months.
  - say: I can only help with this shop and its orders.
