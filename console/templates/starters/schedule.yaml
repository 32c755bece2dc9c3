nodes:
  morning:
    type: trigger.schedule
    label: Each weekday morning
    with:
      cron: "0 9 * * 1-5"
    next: note

  note:
    type: set
    label: Note the time
    with:
      values:
        summary: "Planned for {{ trigger.planned_at }}."
