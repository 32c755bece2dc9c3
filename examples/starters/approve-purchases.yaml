name: Approve purchase requests
description: Takes a request by form, asks for sign-off from €500, then gives someone the task of ordering it.
title: "{{ trigger.input.what }} for {{ trigger.input.who }}"
nodes:
  request:
    type: trigger.manual
    label: Purchase request
    with:
      form:
        - {name: who, label: Who it is for, required: true}
        - {name: what, label: What to buy, required: true}
        - {name: amount, type: money, label: Price in euros, required: true}
        - {name: why, type: long_text, label: Why it is needed}
    next: large

  large:
    type: if
    label: €500 or more?
    with: {condition: trigger.input.amount >= 500}
    next: {true: sign_off, false: order}

  sign_off:
    type: approval
    label: Ask for sign-off
    with:
      title: "Buy {{ trigger.input.what }} for {{ trigger.input.amount | money('EUR') }}?"
      details: {For: "{{ trigger.input.who }}", Why: "{{ trigger.input.why }}"}
      expires: 5d
    next: {approved: order, rejected: explain, expired: explain}

  order:
    type: task
    label: Have it ordered
    with:
      title: "Order {{ trigger.input.what }} for {{ trigger.input.who }}"
      description: "Up to {{ trigger.input.amount | money('EUR') }}."
      assign: admin
      due: 2d

  explain:
    type: task
    label: Have them told
    with:
      title: "Tell {{ trigger.input.who }} that {{ trigger.input.what }} was not approved"
      description: "{{ data.sign_off.comment | default('No reason was given.', true) }}"
      assign: admin
      due: 1d
