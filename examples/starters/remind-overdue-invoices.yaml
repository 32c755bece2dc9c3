name: Remind customers of overdue invoices
description: Each Monday, reads the overdue invoices from your database and, once someone agrees, emails each customer.
title: "Overdue on {{ today | format_date('%-d %b %Y') }}"
nodes:
  monday:
    type: trigger.schedule
    label: Each Monday
    with: {cron: "0 9 * * 1", overlap: skip}
    next: overdue

  overdue:
    type: sql
    label: Find what is overdue
    with:
      connection: accounts-database  # Yours: PostgreSQL database. Fit the draft's query to your tables.
      query: |
        select number, email, amount, due_on
        from invoices
        where paid_on is null and due_on < $1
        order by due_on
      parameters: ["{{ today }}"]
    next: any

  any:
    type: if
    label: Any?
    with: {condition: data.overdue.count > 0}
    next: {true: agree}

  agree:
    type: approval
    label: Ask before sending
    with:
      title: "Send reminders for {{ data.overdue.rows | sum('amount') | money('EUR') }} of overdue invoices?"
      details: "{{ data.overdue.rows | join(', ', 'number') | truncate(2000) }}"
      # Much later, some of them will have been paid.
      expires: 8h
    next: {approved: invoices}

  invoices:
    type: loop
    label: For each invoice
    with: {items: data.overdue.rows}
    next: {each: remind}

  remind:
    type: email.send
    label: Remind the customer
    with:
      mailbox: billing  # Yours: Mailbox. The reminders come from it.
      to: "{{ item.email }}"
      subject: "Invoice {{ item.number }} is overdue"
      text: |
        Hello,

        Invoice {{ item.number }} for {{ item.amount | money('EUR') }} was due on {{ item.due_on | format_date('%-d %b %Y') }}.
        If you have paid it in the last few days, thank you, and please ignore this email.
