"""The editor: a draft on a canvas, with a panel for the open node."""
