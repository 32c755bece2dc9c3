name: Log Shopify orders in a sheet
description: Adds one row to a Google sheet for each new order, however often Shopify sends it.
title: "Order {{ trigger.body.name }}"
nodes:
  order:
    type: trigger.webhook
    label: An order is placed
    with:
      provider: shopify
      connection: shopify-signing  # Yours: Shopify signing secret. Of a webhook for the topic orders/create.
      condition: trigger.headers['x-shopify-topic'] == 'orders/create'
    # A sample for tests. Live runs ignore it.
    pinned:
      data:
        headers: {x-shopify-topic: orders/create}
        body:
          name: "#1001"
          created_at: "2027-03-04T10:00:00-05:00"
          email: ann@customer.example
          total_price: "403.50"
          currency: USD
    next: log

  log:
    type: sheets.append
    label: Add its row
    with:
      connection: google-sheets  # Yours: Google Sheets
      spreadsheet: https://docs.google.com/spreadsheets/d/XXXXXXXXXXXX  # Yours: Spreadsheet. Its address.
      sheet: Orders  # Yours: Tab. With the headers Order, Day, Customer, Total and Currency.
      deduplication_column: Order
      values:
        Order: "{{ trigger.body.name }}"
        Day: "{{ trigger.body.created_at | date }}"
        Customer: "{{ trigger.body.email | default('') }}"
        Total: "{{ trigger.body.total_price | number }}"
        Currency: "{{ trigger.body.currency }}"
