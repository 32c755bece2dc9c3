name: "New booking: welcome the buyer (system)"
description: Makes the allotment letter, and asks Sales to hand it over.
title: "{{ trigger.record.number }} for {{ trigger.record.contact.name }}"
rule:
  record: booking
  when: created
  priority: 30
  actions:
    - id: letter
      type: document
      label: Make the letter
      with: {template: allotment-letter, name: "Allotment {{ record.number }}"}
    - id: hand_over
      type: task
      label: Ask Sales to hand it over
      with: {title: "Give {{ record.contact.name }} the allotment letter", assign: sales, due: 2d}
