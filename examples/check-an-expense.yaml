name: Check an expense claim
description: Checks a claim against the policy, then works out its tax and its payment day side by side.
title: "{{ trigger.input.claimant }}: {{ trigger.input.amount | money('EUR') }} for {{ trigger.input.category }}"
nodes:
  claim:
    type: trigger.manual
    label: Expense claim
    with:
      form:
        - {name: claimant, required: true}
        - {name: amount, type: money, label: Amount in euros, required: true}
        - {name: category, type: choice, options: [travel, meals, equipment], required: true}
        - {name: receipt, type: boolean, label: I have the receipt, default: false}
    next: policy

  policy:
    type: if
    label: Small, or has a receipt?
    with:
      condition: trigger.input.amount <= 25 or trigger.input.receipt
    next: {true: [tax, payday], false: refuse}

  refuse:
    type: fail
    label: Refuse the claim
    with:
      message: "A claim of {{ trigger.input.amount | money('EUR') }} needs a receipt."

  tax:
    type: set
    label: Work out the tax
    with:
      values:
        vat: "{{ (trigger.input.amount - trigger.input.amount / 1.2) | round(2) }}"
    next: payment

  payday:
    type: set
    label: Pick the payment day
    with:
      values:
        day: "{{ today | add_working_days(3) }}"
    next: payment

  payment:
    type: set
    label: Write the payment order
    with:
      values:
        summary: >-
          Pay {{ trigger.input.claimant }} {{ trigger.input.amount | money('EUR') }},
          of which {{ data.tax.vat | money('EUR') }} is tax,
          on {{ data.payday.day | format_date('%-d %b %Y') }}.
