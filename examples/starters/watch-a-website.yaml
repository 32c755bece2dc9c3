name: Watch a website
description: Calls an address every five minutes, and tells the admins once an hour for as long as it is down.
keep_runs: 7d
nodes:
  clock:
    type: trigger.schedule
    label: Every five minutes
    # While a run waits out its quiet hour, no other starts.
    with: {every: 5m, overlap: skip}
    next: visit

  visit:
    type: http
    label: Call it
    with:
      url: https://example.com/health  # Yours: Address to watch
    attempts: 3
    timeout: 15s
    on_error: branch
    next: {error: tell}

  tell:
    type: notify
    label: Tell the admins
    with:
      users: [admin]
      message: "The website is down. {{ data.visit.error.message }}"
    next: quiet

  quiet:
    type: wait
    label: Keep quiet for an hour
    with: {for: 1h}
