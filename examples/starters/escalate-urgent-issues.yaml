name: Escalate urgent GitHub issues
description: Posts an issue to Slack when it is labelled urgent, and again if it is still open four hours later.
title: "#{{ trigger.body.issue.number }} {{ trigger.body.issue.title }}"
nodes:
  github:
    type: trigger.webhook
    label: GitHub event
    with:
      provider: github
      connection: github-signing  # Yours: GitHub signing secret. Of a webhook that is sent Issues events as JSON.
      condition: >-
        trigger.body.issue is defined and (trigger.body.action == 'closed'
        or trigger.body.action == 'labeled' and trigger.body.label.name | default('') | lower == 'urgent')
    # A sample for tests. Live runs ignore it.
    pinned:
      data:
        body:
          action: labeled
          label: {name: urgent}
          issue: {id: 9412, number: 412, title: Checkout is down, html_url: "https://code.example.com/issues/412"}
    next: closed

  closed:
    type: if
    label: Closed?
    with: {condition: trigger.body.action == 'closed'}
    next: {true: stand_down, false: announce}

  stand_down:
    type: signal
    label: Stop watching it
    with: {key: "issue-closed:{{ trigger.body.issue.id }}"}

  announce:
    type: slack.post
    label: Announce it
    with:
      connection: slack  # Yours: Slack
      channel: "#on-call"  # Yours: Channel. Leave it empty with a Slack webhook, which has its own.
      text: "Urgent: <{{ trigger.body.issue.html_url }}|{{ trigger.body.issue.title }}>"
    next: watch

  watch:
    type: wait
    label: Wait for it to close
    with: {for: 4h, signal: "issue-closed:{{ trigger.body.issue.id }}"}
    next: {elapsed: escalate}

  escalate:
    type: slack.post
    label: Call everyone
    with:
      connection: slack  # Yours: Slack
      channel: "#on-call"  # Yours: Channel
      text: "<!here> Still open after four hours: <{{ trigger.body.issue.html_url }}|{{ trigger.body.issue.title }}>"
