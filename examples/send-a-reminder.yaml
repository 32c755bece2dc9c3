name: Send a reminder
description: Called for each unpaid invoice. As an example, it only notes what it would send.
title: "{{ trigger.input.invoice.number }} to {{ trigger.input.invoice.customer }}"
nodes:
  called:
    type: trigger.called
    label: Invoice and text
    next: reachable

  reachable:
    type: if
    label: Has an address?
    with: {condition: trigger.input.invoice.email is defined}
    next: {true: send, false: no_address}

  # To really send it, make this an `http` node that calls your mail service.
  send:
    type: set
    label: Send it
    with:
      values:
        to: "{{ trigger.input.invoice.email }}"
        text: "{{ trigger.input.text }}"
        summary: "A reminder would go to {{ trigger.input.invoice.email }}."

  no_address:
    type: fail
    label: Nowhere to send it
    with: {message: "{{ trigger.input.invoice.customer }} has no email address."}
