name: Payment
number_prefix: PAY-
fields:
  - {name: booking, type: link, required: true}
  - {name: stage, required: true}
  - {name: amount, type: money, currency: INR, required: true}
  - {name: due_on, type: date, required: true}
  - {name: status, type: choice, options: [open, paid], default: open}
  - {name: paid_on, type: date}
operations:
  - name: mark_paid
    label: Mark as paid
    precondition: record.status == 'open'
    refusal: It has been paid already.
    changes: {status: paid, paid_on: "{{ today }}"}
    event: payment_received
checks:
  - {event: payment_due, field: due_on, when: due, days: 7, condition: "record.status == 'open'"}
  - {event: payment_overdue, field: due_on, when: overdue, days: [1, 15, 30], condition: "record.status == 'open'"}
