nodes:
  arrived:
    type: trigger.email
    label: Email received
    with:
      mailbox: "inbox"
      condition: not trigger.email.automatic
    next: note

  note:
    type: set
    label: Note who wrote
    with:
      values:
        summary: "{{ trigger.email.from }} wrote about {{ trigger.email.subject }}."
