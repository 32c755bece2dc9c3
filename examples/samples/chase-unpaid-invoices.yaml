- input:
    invoices: [{number: INV-2045, customer: Elm Street Garage, amount: 310.00}]
