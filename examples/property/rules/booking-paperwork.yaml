name: "New booking: start the paperwork (system)"
description: Tells Accounts and Legal, and asks the least busy member of Legal for the agreement.
title: "{{ trigger.record.number }} for {{ trigger.record.contact.name }}"
rule:
  record: booking
  when: created
  priority: 10
  actions:
    - id: tell
      type: notify
      label: Tell Accounts and Legal
      with:
        users: [accounts, legal]
        message: "{{ record.contact.name }} has booked {{ record.unit.name }} ({{ record.number }})."
    - id: agreement
      type: task
      label: Ask for the agreement
      with: {title: "Draft the agreement for {{ record.number }}", assign: legal, due: 7d}
