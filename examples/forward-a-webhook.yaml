name: Forward a webhook
description: Passes each request on to another server, and tries again while that server is down.
nodes:
  received:
    type: trigger.webhook
    label: Any request
    next: forward

  forward:
    type: http
    label: Pass it on
    # Change the address, then delete `disabled`.
    disabled: true
    with:
      url: https://example.com/inbox
      json: "{{ trigger.body }}"
    timeout: 2m
    attempts: 8
