name: Chase unpaid invoices
description: Each weekday, sends a reminder for each invoice that has just fallen due, then gives it seven days to be paid.
title: "Invoices due on {{ today | format_date('%-d %b %Y') }}"
nodes:
  weekdays:
    type: trigger.schedule
    label: Each weekday
    with: {cron: "0 9 * * 1-5"}
    next: ledger

  by_hand:
    type: trigger.manual
    label: Or now
    next: ledger

  # For real invoices, make this an `http` node that asks your accounting system.
  ledger:
    type: set
    label: List the invoices
    with:
      values:
        invoices:
          - {number: INV-2041, customer: Alder Bakery, email: accounts@alder.example, amount: 480.00}
          - {number: INV-2042, customer: Brightwater Hotels, email: payables@brightwater.example, amount: 12400.00}
          - {number: INV-2043, customer: Cobalt Cycles, email: office@cobalt.example, amount: 1265.50}
          - {number: INV-2044, customer: Dunmore Dental, email: billing@dunmore.example, amount: 89.90}
    next: invoices

  invoices:
    type: loop
    label: For each invoice
    with:
      # A run started by hand can bring more of its own.
      items: data.ledger.invoices + trigger.input.invoices | default([])
    next: {each: draft, done: report}

  draft:
    type: set
    label: Draft the reminder
    with:
      values:
        text: >-
          Dear {{ item.customer }}, invoice {{ item.number }} for {{ item.amount | money('EUR') }}
          is now due. Please pay it within seven days.
    next: large

  large:
    type: if
    label: Large?
    with: {condition: item.amount >= 5000}
    next: {true: sign_off, false: remind}

  sign_off:
    type: approval
    label: Ask before chasing
    with:
      title: "Chase {{ item.customer }} for {{ item.amount | money('EUR') }}?"
      details: {Invoice: "{{ item.number }}", To: "{{ item.email }}"}
      fields:
        - {name: text, type: long_text, label: Reminder, required: true, default: "{{ data.draft.text }}"}
      expires: 3d
    next: {approved: remind}

  remind:
    type: call
    label: Send the reminder
    with:
      workflow: send-a-reminder
      input:
        invoice: "{{ item }}"
        text: "{{ data.sign_off.fields.text | default(data.draft.text) }}"
    next: grace

  grace:
    type: wait
    label: Wait for payment
    with: {for: 7d, signal: "paid:{{ item.number }}"}
    next: {signal: paid, elapsed: overdue}

  paid:
    type: set
    label: Note the payment
    with:
      values: {summary: "{{ item.customer }} paid {{ item.number }}."}

  overdue:
    type: set
    label: Hand over to collections
    with:
      values: {summary: "{{ item.number }} is still unpaid after seven days."}

  report:
    type: set
    label: Sum up
    with:
      values: {summary: "Went through {{ data.invoices.count }} invoices."}
