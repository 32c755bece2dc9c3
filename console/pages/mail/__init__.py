"""The pages for mail: mailboxes, what is in them, and the outgoing queue."""
