name: Answer suppliers' invoices
description: Confirms each invoice in its thread, after an approval if it is large, and asks for one that is not attached.
title: "{{ trigger.email.subject }}"
nodes:
  invoice:
    type: trigger.email
    label: An invoice arrives
    with:
      mailbox: demo-invoices
      # An answer belongs to the run that is waiting for it.
      condition: >-
        'invoice' in trigger.email.subject | lower
        and not trigger.email.subject | lower | startswith('re:')
    next: attached

  attached:
    type: if
    label: Is it attached?
    with: {condition: trigger.email.attachments | length > 0}
    next: {true: total, false: ask}

  total:
    type: set
    label: Read the total from the subject
    with:
      values:
        euros: "{{ trigger.email.subject | split('EUR') | last | trim | number(0) }}"
    next: small

  small:
    type: if
    label: Known to be under €5,000?
    with: {condition: data.total.euros > 0 and data.total.euros < 5000}
    next: {true: confirm, false: sign_off}

  sign_off:
    type: approval
    label: Approve the invoice
    with:
      title: "Accept “{{ trigger.email.subject }}”?"
      details: {From: "{{ trigger.email.from }}", Message: "{{ trigger.email.text | truncate(2000) }}"}
    next: {approved: confirm}

  confirm:
    type: email.reply
    label: Confirm it
    with:
      text: Thank you. We have accepted your invoice, and will pay it by {{ today | add_days(30) | format_date('%-d %b %Y') }}.

  ask:
    type: email.reply
    label: Ask for the file
    with:
      text: Your message came with no attachment. Could you reply with the invoice?
    next: asked

  asked:
    type: if
    label: Did it go to a person?
    with: {condition: data.ask.to | length > 0}
    next: {true: answer}

  answer:
    type: wait
    label: Wait for their answer
    with: {for: 3d, reply: true}
    next: {reply: review, elapsed: remind}

  review:
    type: task
    label: Have the answer read
    with: {title: "Read the answer from {{ data.answer.payload.from }}", assign: admin, due: 2d}

  remind:
    type: email.reply
    label: Remind them
    with:
      text: We still need the invoice itself before we can pay it. Could you reply with it?
