name: Welcome customers won in Airtable
description: When a record's Status becomes Won, emails the customer and notes the day on the record.
title: "{{ trigger.item.fields.Name }}"
nodes:
  won:
    type: trigger.airtable
    label: A deal is won
    with:
      connection: airtable  # Yours: Airtable
      base: appXXXXXXXXXXXXXX  # Yours: Base. Its id, from its address.
      table: Deals  # Yours: Table. With the fields Name, Email, Status and Welcomed, which is a date.
      every: 5m
      condition: >-
        'Status' in trigger.changed and trigger.item.fields.Status | default('') == 'Won'
        and trigger.item.fields.Welcomed is undefined
    next: welcome

  welcome:
    type: email.send
    label: Welcome them
    with:
      mailbox: sales  # Yours: Mailbox. The welcome comes from it.
      to: "{{ trigger.item.fields.Email }}"
      subject: Welcome aboard
      text: |
        Hello {{ trigger.item.fields.Name }},

        Thank you for choosing us. We will be in touch within two working days to get you started.
    next: note

  note:
    type: airtable.upsert
    label: Note the day
    with:
      connection: airtable  # Yours: Airtable
      base: appXXXXXXXXXXXXXX  # Yours: Base
      table: Deals  # Yours: Table
      id: "{{ trigger.item.id }}"
      fields: {Welcomed: "{{ today }}"}
