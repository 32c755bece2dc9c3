# Tamarind Homes, an invented property developer. Every name and figure is made up.
projects:
  tamarind-court: Tamarind Court
  heron-lake: Heron Lake Villas

# Each role has the permissions of `member`, and those listed here.
roles:
  Sales: []
  Accounts: []
  Legal: []
  Finance: [bookings.cancel]

members:
  nandini@tamarind.example.com: {name: Nandini Rao, role: sales}
  farhan@tamarind.example.com: {name: Farhan Qureshi, role: accounts}
  leela@tamarind.example.com: {name: Leela Thomas, role: accounts}
  devika@tamarind.example.com: {name: Devika Sen, role: legal}
  ishaan@tamarind.example.com: {name: Ishaan Bhatt, role: finance}
  zarina@tamarind.example.com: {name: Zarina Mistry, role: finance}

templates:
  allotment-letter: Allotment letter
  booking-confirmation: Booking confirmation

# Sandboxes, so their mail stays inside Runwell.
mailboxes:
  tamarind-sales: {address: sales@tamarind.example.com, name: Tamarind Homes}

# In an order in which each links only to those before it.
types: [contact, unit, booking, payment]

system_rules: [booking-paperwork, booking-welcome]
switched_off: [booking-welcome]

entered_by: nandini@tamarind.example.com

# A link is a record's number, and a date is a count of days from today.
records:
  contact:
    - {name: Anjali Deshmukh, email: anjali.deshmukh@example.com, city: Pune}
    - {name: Joseph Pinto, email: joseph.pinto@example.com, city: Mangaluru}
    # She has no address, so her booking's confirmation fails until someone adds one and retries.
    - {name: Chloé Fernandes, city: Panaji}
    - {name: Harpreet Gill, email: harpreet.gill@example.com, city: Pune}
  unit:
    - {project: tamarind-court, name: TC-402, layout: 2 bedrooms, area: 910, list_price: 8650000}
    - {project: tamarind-court, name: TC-905, layout: 3 bedrooms, area: 1340, list_price: 12900000}
    - {project: heron-lake, name: Villa 3, layout: Villa, area: 2480, list_price: 19200000}
    - {project: heron-lake, name: Villa 8, layout: Villa, area: 2750, list_price: 21800000}
    - {project: tamarind-court, name: TC-1101, layout: 3 bedrooms, area: 1620, list_price: 16400000}
  booking:
    - {project: tamarind-court, contact: CT-00001, unit: UN-00001, amount: 8400000, deposit: 200000, booked_on: -48}
    - {project: tamarind-court, contact: CT-00002, unit: UN-00002, amount: 12650000, deposit: 300000, booked_on: -16}
    - {project: heron-lake, contact: CT-00003, unit: UN-00003, amount: 18750000, deposit: 750000, booked_on: 0}
  payment:
    - {project: tamarind-court, stage: On booking, booking: BK-00001, amount: 840000, due_on: -41, status: paid, paid_on: -43}
    - {project: tamarind-court, stage: Foundation, booking: BK-00001, amount: 1680000, due_on: -9}
    - {project: tamarind-court, stage: On booking, booking: BK-00002, amount: 1265000, due_on: -9, status: paid, paid_on: -10}
    - {project: tamarind-court, stage: Foundation, booking: BK-00002, amount: 2530000, due_on: 24}
    - {project: heron-lake, stage: On booking, booking: BK-00003, amount: 1875000, due_on: 7}
    - {project: heron-lake, stage: Foundation, booking: BK-00003, amount: 3750000, due_on: 75}

# Buttons that have been pressed, each on one record.
pressed:
  allotment-letter: BK-00003
