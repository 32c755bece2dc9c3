name: "High-value booking: sign-off"
description: Finance signs off each booking of ₹1,50,00,000 or more, and the buyer gets a confirmation.
title: "{{ trigger.record.number }} for {{ trigger.record.amount | money('INR') }}"
owner: ishaan@tamarind.example.com
rule:
  record: booking
  when: created
  condition: record.amount >= 15000000
  priority: 20
  actions:
    - id: tell
      type: notify
      label: Tell Finance
      with:
        users: [finance]
        message: "{{ record.number }} is for {{ record.amount | money('INR') }}, and needs a sign-off."
    - id: sign_off
      type: task
      label: Ask for the sign-off
      only_when: actions.0.count > 0
      with: {title: "Sign off {{ record.number }}", assign: finance, due: 3d}
    - id: confirm
      type: email.send
      label: Confirm it to the buyer
      with: {mailbox: tamarind-sales, to: "{{ record.contact.email }}", template: booking-confirmation}
  emits: high_value_booking
