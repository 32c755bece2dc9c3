name: Chase failed Stripe payments
description: Emails the customer a link to pay, and hands the case to a person if it is still unpaid after three days.
title: "{{ trigger.body.data.object.number }}: {{ trigger.body.type }}"
nodes:
  stripe:
    type: trigger.webhook
    label: Stripe event
    with:
      provider: stripe
      connection: stripe-signing  # Yours: Stripe signing secret. Of an endpoint that is sent invoice.payment_failed and invoice.paid.
      # An invoice may fail several times, and its customer should hear from us only once.
      delivery_id: "{{ trigger.body.type }}:{{ trigger.body.data.object.id | default }}"
      condition: trigger.body.type in ['invoice.payment_failed', 'invoice.paid']
    # A sample for tests. Live runs ignore it.
    pinned:
      data:
        body:
          type: invoice.payment_failed
          data:
            object:
              id: in_1042
              number: INV-1042
              customer_email: ann@customer.example
              hosted_invoice_url: https://pay.example.com/in_1042
    next: paid

  paid:
    type: if
    label: Paid?
    with: {condition: trigger.body.type == 'invoice.paid'}
    next: {true: stop_chasing, false: ask}

  stop_chasing:
    type: signal
    label: Stop chasing it
    with: {key: "stripe-paid:{{ trigger.body.data.object.id }}"}

  ask:
    type: email.send
    label: Ask the customer
    with:
      mailbox: billing  # Yours: Mailbox. The customer's email comes from it.
      to: "{{ trigger.body.data.object.customer_email }}"
      subject: "Your payment of invoice {{ trigger.body.data.object.number }} did not go through"
      text: |
        Hello,

        We could not collect your payment. You can pay, or change your card, here:
        {{ trigger.body.data.object.hosted_invoice_url }}
    next: grace

  grace:
    type: wait
    label: Wait for payment
    with: {for: 3d, signal: "stripe-paid:{{ trigger.body.data.object.id }}"}
    next: {elapsed: call}

  call:
    type: task
    label: Have someone call
    with:
      title: "Call {{ trigger.body.data.object.customer_email }} about {{ trigger.body.data.object.number }}"
      assign: admin
      due: 1d
