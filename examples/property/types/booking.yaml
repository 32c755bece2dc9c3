name: Booking
number_prefix: BK-
fields:
  - {name: contact, type: link, required: true}
  - {name: unit, type: link, required: true}
  - {name: amount, type: money, currency: INR, required: true}
  - {name: deposit, type: money, currency: INR}
  - {name: booked_on, type: date}
  - {name: status, type: choice, options: [confirmed, cancelled], default: confirmed}
  - {name: cancellation_reason}
operations:
  - name: cancel
    label: Cancel the booking
    precondition: record.status == 'confirmed'
    refusal: Only a confirmed booking can be cancelled.
    form:
      - {name: reason, required: true}
    changes: {status: cancelled, cancellation_reason: "{{ input.reason }}"}
    permission: bookings.cancel
    event: booking_cancelled
