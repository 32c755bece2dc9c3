name: Capture leads from a website form
description: Keeps one Airtable record for each person who fills in your form, and announces the new ones in Slack.
title: "{{ trigger.body.email }}"
nodes:
  form:
    type: trigger.webhook
    label: The form is sent
    # Have your form post `name`, `email` and `message` to this webhook's address.
    with:
      condition: "'@' in trigger.body.email | default('')"
    # A sample for tests. Live runs ignore it.
    pinned:
      data:
        body: {name: Ann Lee, email: ann@customer.example, message: Please call me about prices.}
    next: keep

  keep:
    type: airtable.upsert
    label: Keep the lead
    with:
      connection: airtable  # Yours: Airtable
      base: appXXXXXXXXXXXXXX  # Yours: Base. Its id, from its address.
      table: Leads  # Yours: Table. With the fields Name, Email and Message.
      match: [Email]
      fields:
        Email: "{{ trigger.body.email | trim | lower }}"
        Name: "{{ trigger.body.name | default('') }}"
        Message: "{{ trigger.body.message | default('') }}"
    next: announce

  announce:
    type: slack.post
    label: Announce a new one
    only_when: data.keep.created
    with:
      connection: slack  # Yours: Slack
      channel: "#sales"  # Yours: Channel. Leave it empty with a Slack webhook, which has its own.
      text: |
        New lead: {{ trigger.body.name | default('') }} ({{ trigger.body.email }})
        {{ trigger.body.message | default('') | truncate(500) }}
