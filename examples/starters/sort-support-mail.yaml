name: Sort support mail
description: Has a model sort each email. An outage goes straight to Slack, and the rest become tasks with due dates.
title: "{{ trigger.email.subject }}"
nodes:
  arrived:
    type: trigger.email
    label: A person writes
    with:
      mailbox: support  # Yours: Mailbox. The one that customers write to.
      condition: not trigger.email.automatic
    next: kind

  kind:
    type: categorize
    label: What is it about?
    with:
      connection: language-model  # Yours: Language model. It is sent each email's text.
      text: "{{ trigger.email }}"
      categories:
        - {port: outage, description: "Something is broken, and the customer cannot work"}
        - {port: billing, description: "Invoices, payments and refunds"}
    # If the model is away, someone still has to answer.
    on_error: branch
    next: {outage: raise, billing: billing, other: answer, error: answer}

  raise:
    type: slack.post
    label: Raise it at once
    with:
      connection: slack  # Yours: Slack
      channel: "#support"  # Yours: Channel. Leave it empty with a Slack webhook, which has its own.
      text: "<!here> {{ trigger.email.from }} reports an outage: <{{ trigger.email.url }}|{{ trigger.email.subject }}>"

  billing:
    type: task
    label: Pass it to billing
    with:
      title: "Billing: {{ trigger.email.subject | truncate(150) }}"
      description: "{{ trigger.email.url }}"
      assign: admin
      due: 1d

  answer:
    type: task
    label: Have it answered
    with:
      title: "Answer: {{ trigger.email.subject | truncate(150) }}"
      description: "{{ trigger.email.url }}"
      assign: admin
      due: 2d
