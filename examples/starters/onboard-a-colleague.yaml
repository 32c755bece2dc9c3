name: Onboard a new colleague
description: Hands out the preparations, reminds the team on the first morning, and asks for a check-in after 30 days.
title: "{{ trigger.input.name }}, from {{ trigger.input.starts | format_date('%-d %b %Y') }}"
nodes:
  hired:
    type: trigger.manual
    label: Someone is hired
    with:
      form:
        - {name: name, required: true}
        - {name: job, label: Job title, required: true}
        - {name: starts, type: date, label: First day, required: true}
    next: [equipment, accounts, first_day]

  equipment:
    type: task
    label: Order equipment
    with:
      title: "Order a laptop for {{ trigger.input.name }}"
      assign: admin
      due: "{{ [today, trigger.input.starts | add_working_days(-5)] | max }}"

  accounts:
    type: task
    label: Create accounts
    with:
      title: "Create the accounts of {{ trigger.input.name }}"
      description: "Their job: {{ trigger.input.job }}."
      assign: admin
      due: "{{ [today, trigger.input.starts | add_working_days(-1)] | max }}"

  first_day:
    type: wait
    label: Until the first day
    with: {until: "{{ trigger.input.starts | at('08:00') }}"}
    next: welcome

  welcome:
    type: notify
    label: Tell the team
    with:
      users: [admin, builder, member]
      message: "{{ trigger.input.name }} joins us today as {{ trigger.input.job }}."
    next: settling_in

  settling_in:
    type: wait
    label: 30 days
    with: {for: 30d}
    next: check_in

  check_in:
    type: task
    label: Check in
    with:
      title: "Ask {{ trigger.input.name }} how the first month went"
      assign: admin
      due: 3d
