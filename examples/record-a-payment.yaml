name: Record a payment
description: Turns the bank's notice of a payment into the signal that ends that invoice's wait.
title: "Payment of {{ trigger.body.invoice }}"
nodes:
  bank:
    type: trigger.webhook
    label: Payment received
    with: {delivery_id: "{{ trigger.body.id }}"}
    next: paid

  paid:
    type: signal
    label: Stop chasing it
    with:
      key: "paid:{{ trigger.body.invoice }}"
      payload: "{{ trigger.body }}"
