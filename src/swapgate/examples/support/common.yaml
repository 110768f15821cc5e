# What the three bundles share. They differ in the engine alone.
prompt: {file: prompt.md}
tools:
  - name: get_order
    description: Read an order's status, item, total and delivery date.
    parameters: &one_order
      type: object
      properties: {order_id: {type: string}}
      required: [order_id]
    call: shop.py:get_order
    effect: read
  - name: request_approval
    description: Ask the duty manager to approve a refund. Fails if the refund is denied.
    parameters: *one_order
    call: shop.py:request_approval
  - name: refund
    description: Pay an order's total back to the customer. This cannot be undone.
    parameters: *one_order
    call: shop.py:refund
  - name: cancel_order
    description: Cancel an order that has not shipped.
    parameters: *one_order
    call: shop.py:cancel_order
  - name: hand_off
    description: Pass the conversation to a person.
    parameters:
      type: object
      properties: {reason: {type: string}}
      required: [reason]
    call: shop.py:hand_off
