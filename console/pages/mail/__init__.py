"""The pages for mail: mailboxes, what is in them, and the outgoing queue."""

from console.pages.mail import consent, frame, mailboxes, sandbox, sending, webmail, why

PAGES = (consent, frame, mailboxes, sandbox, sending, webmail, why)
