name: Approve and answer invoices
description: Reads each emailed invoice, asks for approval if it is large, then confirms it and has it paid.
title: "{{ trigger.email.subject }}"
nodes:
  invoice:
    type: trigger.email
    label: An invoice arrives
    with:
      mailbox: invoices  # Yours: Mailbox. The one that suppliers send invoices to.
      condition: "'invoice' in trigger.email.subject | lower and trigger.email.attachments | length > 0"
    next: read

  read:
    type: extract
    label: Read it
    with:
      connection: language-model  # Yours: Language model. It is sent each invoice's text.
      text: "{{ trigger.email }}"
      files: "{{ trigger.email.attachments }}"
      fields:
        - {name: supplier, required: true, description: Who issued the invoice}
        - {name: number, required: true, description: The invoice's own number}
        - {name: total, type: money, required: true, description: "The amount to pay, with tax"}
        - {name: currency, required: true, description: "Its three-letter code, such as EUR"}
    on_error: branch
    next: {out: small, error: by_hand}

  by_hand:
    type: task
    label: Have someone read it
    with:
      title: "Read the invoice from {{ trigger.email.from }}"
      description: "{{ data.read.error.message }} {{ trigger.email.url }}"
      assign: admin
      due: 2d

  small:
    type: if
    label: Under €5,000?
    with: {condition: data.read.fields.currency == 'EUR' and data.read.fields.total < 5000}
    next: {true: [confirm, pay], false: sign_off}

  sign_off:
    type: approval
    label: Ask finance
    with:
      title: "Accept {{ data.read.fields.total | format_number(2) }} {{ data.read.fields.currency }} from {{ data.read.fields.supplier }}?"
      details: {Invoice: "{{ data.read.fields.number }}", From: "{{ trigger.email.from }}"}
    next: {approved: [confirm, pay]}

  confirm:
    type: email.reply
    label: Confirm it
    with:
      text: Thank you. We have received your invoice, and passed it on for payment.

  pay:
    type: task
    label: Have it paid
    with:
      title: "Check and pay invoice {{ data.read.fields.number }} from {{ data.read.fields.supplier }}"
      description: "A model read it as {{ data.read.fields.total | format_number(2) }} {{ data.read.fields.currency }}. {{ trigger.email.url }}"
      assign: admin
      due: 14d
