name: "High-value booking: tell the admins"
description: Listens to the event that the sign-off rule emits.
title: "{{ trigger.record.number }}"
rule:
  record: booking
  when: event
  event: high_value_booking
  actions:
    - id: tell
      type: notify
      label: Tell the admins
      with:
        users: [admin]
        message: "{{ record.unit.name }} has gone for {{ record.amount | money('INR') }}. Finance is signing it off."
