name: Unit
number_prefix: UN-
fields:
  - {name: name, required: true}
  - {name: layout, type: choice, options: [2 bedrooms, 3 bedrooms, Villa]}
  - {name: area, type: number, label: Area (sq ft)}
  - {name: list_price, type: money, currency: INR}
