name: Chase an overdue payment
description: The daily check raises its event 1, 15 and 30 days after an open payment was due.
title: "{{ trigger.record.number }}, overdue since {{ trigger.details.date | format_date('%-d %b %Y') }}"
rule:
  record: payment
  when: event
  event: payment_overdue
  actions:
    - id: tell
      type: notify
      label: Tell Accounts
      with:
        users: [accounts, admin]
        message: "{{ record.amount | money('INR') }} on {{ record.booking.number }} was due on {{ record.due_on | format_date('%-d %b %Y') }}."
    - id: call
      type: task
      label: Ask an admin to call
      with:
        title: "Call the buyer of {{ record.booking.number }} about {{ record.number }}"
        description: "Days overdue: {{ trigger.details.days_overdue }}."
        assign: admin
        due: 2d
