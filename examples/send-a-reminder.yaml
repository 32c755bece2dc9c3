name: Send a reminder
description: Called for each unpaid invoice. As an example, it only notes what it would send.
title: "{{ trigger.input.invoice.number }} to {{ trigger.input.invoice.customer }}"
nodes:
  called:
    type: trigger.called
    label: Invoice and text
    next: send

  # An invoice with no address fails here. To mend it, write `email | default('…')` in both places,
  # publish, and retry the run on the newest version.
  # To really send it, make this an `http` node that calls your mail service.
  send:
    type: set
    label: Send it
    with:
      values:
        to: "{{ trigger.input.invoice.email }}"
        text: "{{ trigger.input.text }}"
        summary: "A reminder would go to {{ trigger.input.invoice.email }}."
