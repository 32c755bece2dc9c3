name: Contact
number_prefix: CT-
fields:
  - {name: name, required: true}
  - {name: email, type: email}
  - {name: city}
