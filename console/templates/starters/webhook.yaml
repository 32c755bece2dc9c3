nodes:
  received:
    type: trigger.webhook
    label: Request received
    next: greet

  greet:
    type: set
    label: Write a greeting
    with:
      values:
        summary: "Hello, {{ trigger.body.name | default('world') }}."
