name: Post yesterday's figures
description: Each morning, counts yesterday's orders in your database and posts the total to Slack.
title: "Figures for {{ trigger.planned_at | add_days(-1) | date | format_date('%-d %b %Y') }}"
nodes:
  morning:
    type: trigger.schedule
    label: Each morning
    with: {cron: "0 8 * * *"}
    next: figures

  figures:
    type: sql
    label: Add up the orders
    with:
      connection: shop-database  # Yours: PostgreSQL database. Fit the draft's query to your tables.
      query: |
        select count(*) as orders, coalesce(sum(total), 0) as takings
        from orders
        where placed_at >= $1 and placed_at < $2
      # Midnight to midnight, in the owner's time zone.
      parameters:
        - "{{ trigger.planned_at | add_days(-1) | at('00:00') }}"
        - "{{ trigger.planned_at | at('00:00') }}"
    next: post

  post:
    type: slack.post
    label: Post them
    with:
      connection: slack  # Yours: Slack
      channel: "#sales"  # Yours: Channel. Leave it empty with a Slack webhook, which has its own.
      text: "Yesterday's orders: *{{ data.figures.row.orders }}*, for *{{ data.figures.row.takings | money('EUR') }}*."
