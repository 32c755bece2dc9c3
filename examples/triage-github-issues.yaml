name: Triage GitHub issues
description: Sorts each new issue by its labels and its author, and writes a note for the team.
title: "#{{ trigger.body.issue.number }} {{ trigger.body.issue.title }}"
nodes:
  github:
    type: trigger.webhook
    label: GitHub event
    # To check signatures, add a secret connection and name it: {provider: github, connection: …}
    with:
      condition: trigger.body.issue is defined and trigger.body.action == 'opened'
    next: issue

  issue:
    type: set
    label: Read the issue
    with:
      values:
        author: "{{ trigger.body.issue.user.login }}"
        labels: "{{ trigger.body.issue.labels | default([]) | map(attribute='name') | list }}"
        repository: "{{ trigger.body.repository.full_name }}"
    next: kind

  kind:
    type: switch
    label: What kind?
    with:
      cases:
        - {port: security, condition: "'security' in data.issue.labels"}
        - {port: bug, condition: "'bug' in data.issue.labels"}
    next: {security: on_call, bug: engineering, other: note}

  on_call:
    type: set
    label: Page whoever is on call
    with:
      values: {team: on-call, due: "{{ now | add_duration('2h') }}"}
    next: note

  engineering:
    type: set
    label: Queue for engineering
    with:
      values: {team: engineering, due: "{{ now | add_working_days(2) | at('09:00') }}"}
    next: note

  note:
    type: set
    label: Write the note
    with:
      values:
        summary: >-
          {{ data.issue.author }} opened an issue in {{ data.issue.repository }},
          for {{ data.on_call.team | default(data.engineering.team | default('support')) }}.
