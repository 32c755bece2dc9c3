name: Make the allotment letter
description: A button in each booking's Workflows menu. The PDF is kept with the run.
title: "Letter for {{ trigger.record.number }}"
rule:
  record: booking
  when: manual
  condition: record.status == 'confirmed'
  form:
    - {name: note, type: long_text, label: A line for the buyer}
  actions:
    - id: payments
      type: record.find
      label: Find its payments
      with: {record: payment, where: {booking: "{{ record.id }}"}, sort: due_on}
    - id: letter
      type: document
      label: Make the letter
      with: {template: allotment-letter, name: "Allotment {{ record.number }}"}
