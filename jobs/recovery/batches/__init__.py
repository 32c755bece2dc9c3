"""After an outage: select many runs, preview, then retry, replay or cancel them at a pace."""
