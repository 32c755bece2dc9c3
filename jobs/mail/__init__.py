"""Mail: parsing, threads, mailboxes and the outgoing queue."""
