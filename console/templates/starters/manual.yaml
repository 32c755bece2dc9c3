nodes:
  asked:
    type: trigger.manual
    label: Form filled in
    with:
      form:
        - {name: name, required: true}
    next: greet

  greet:
    type: set
    label: Write a greeting
    with:
      values:
        summary: "Hello, {{ trigger.input.name }}."
