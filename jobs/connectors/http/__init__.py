"""The guarded HTTP client: `client.send` makes a call, and `statuses` judges its answer."""
